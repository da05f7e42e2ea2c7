"""What a student has returned: a hand-in, a patch, an archive or a folder. Only its changed files count."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pocket_agent.errors import InputError, ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.native.loading import load_files
from pocket_agent.native.patching import Changed, DoesNotApply, apply_patch
from pocket_agent.projects.documents import begins_as
from pocket_agent.projects.hand_in import HandIn, fingerprints, read_hand_in
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.limits import MAX_PROJECT_BYTES, MB, SizeLimit
from pocket_agent.projects.skipping import is_clutter
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import TASK_FILE, Project
from pocket_agent.workspace.text import listed, same_but_for_newlines

_WHOLE_FILES = r"(?i)\.(exercise\.json|tar\.gz|zip|tgz|tar|py|m?js)$"
_SUFFIX = r"(?i)(\.(hand-in|exercise|tar))?\.\w+$"
_ANSWER = r"(?i)\.(hand-in.*json|patch|diff|zip)$"
_NO_ANSWER = r"(?i)^\.|\.csv(\.|$)"
"""In a folder of hand-ins. The table of an earlier grading may be there."""


@dataclass(frozen=True)
class Answer:
    path: Path
    name: str
    made_by: Sequence[str] = ()
    """By its own account."""
    problem: str = ""
    """In a word, such as `damaged` or `foreign`."""
    why: str = ""


class _Foreign(InputError):
    pass


def answers_in(path: Path, project: Project, given: Path | None = None) -> Iterator[Answer]:
    """A folder stands for all that is in it, unless it is a copy of the project."""
    if path.is_dir() and not _is_copy(path, project):
        for each in sorted(path.iterdir()):
            if not (re.search(_NO_ANSWER, each.name) or is_clutter(each.name) or each.is_symlink()):
                yield from answers_in(each, project, given or path)
    else:  # A course's site gives each student a folder, and in those the files are all named alike.
        name = path.relative_to(given).as_posix() if given else path.absolute().name
        yield Answer(path, name if path.is_dir() else re.sub(_SUFFIX, "", name) or name)


def _is_copy(folder: Path, project: Project) -> bool:
    if not any((folder / path).exists() for path in _code_in(project, project.files)):
        return False
    inside = (each.relative_to(folder).as_posix() for each in (*folder.glob("*"), *folder.glob("*/*")))
    return not any(re.search(_ANSWER, path) and path not in project.files for path in inside)


def read_answer(answer: Answer, task: Imported) -> tuple[Answer, Changed | None]:
    """Never fails: what cannot be used has a `problem`, and no files."""
    path = answer.path
    try:
        data = b"" if path.is_dir() else _read(path)
        if path.is_dir() or re.search(_WHOLE_FILES, path.name) or begins_as("exercise", data):
            return answer, _changed_by_copy(task.project, load_files(path).project)
        if path.suffix.lower() != ".json" and not re.match(rb"[\0\xef\xbb\xbf\xfe\xff\s]*\{", data):
            return answer, apply_patch(task, data)
        hand_in = read_hand_in(data)
        answer = replace(answer, name=hand_in.name or answer.name, made_by=hand_in.made_by)
        return answer, _changed_by_hand_in(task.project, hand_in)
    except (InputError, ToolError, OSError) as error:
        problem = "foreign" if isinstance(error, _Foreign | DoesNotApply) else "damaged"
        return replace(answer, problem=problem, why=getattr(error, "strerror", None) or str(error)), None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_PROJECT_BYTES or not path.is_file():
        raise InputError(f"It is not a file of at most {MAX_PROJECT_BYTES // MB} MB.")
    return path.read_bytes()


def _changed_by_hand_in(project: Project, hand_in: HandIn) -> Changed:
    """The teacher may have corrected a file since handing it out, so half of the code in common will do."""
    own, code = fingerprints(project.files), _code_in(project, hand_in.opened)
    if 2 * sum(own.get(path) == hand_in.opened[path] for path in code) < len(code):
        raise _Foreign(f"It is for another exercise: the files of {hand_in.exercise} are not this task's.")
    return _with(project, hand_in.changes)


def _changed_by_copy(project: Project, copy: Project) -> Changed:
    """A file that the copy lacks stays, since people pack only what they have worked on."""
    code = set(_code_in(project, project.files))
    cuts = ((path, at.end()) for path in copy.files for at in re.finditer("^|/", path))
    if not (roots := {path[:at] for path, at in cuts if path[at:] in code}):
        raise _Foreign("It has no file that is named as in this task. If it holds hand-ins, unpack it first.")
    if len(roots) > 1 and "" not in roots:
        raise InputError(f"It holds the project more than once: in {listed(sorted(roots))}. Unpack it first.")
    root = min(roots)
    files = {path.removeprefix(root): data for path, data in copy.files.real.items() if path.startswith(root)}
    given = project.files.overlaid(project.hidden_tests)
    changes = {
        path: data
        for path, data in files.items()
        if path != TASK_FILE and not (path in given and same_but_for_newlines(given[path], data))
    }
    return _with(project, dict(changes))


def _with(project: Project, changes: dict[str, bytes | None]) -> Changed:
    limit = SizeLimit()
    for path, data in changes.items():
        limit.add(path[:200], len(data or b""))
    return Changed(project.files.apply(*(Edit(path, None, data) for path, data in changes.items())))


def _code_in(project: Project, paths: Iterable[str]) -> list[str]:
    endings = LANGUAGES[project.language].source_endings
    return [path for path in paths if path.endswith(endings) and not path.endswith("__init__.py")]
