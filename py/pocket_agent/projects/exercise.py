"""A project and its task as one JSON document, for a link or a file. docs/teachers.md gives the format.

Links that have been handed out must open for ever, so version 1 can gain optional fields and nothing else.
"""

import base64
import json
import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.modes import TaskMode
from pocket_agent.projects.documents import (
    begins_as,
    field,
    file_fields,
    files_in,
    heading,
    read_document,
    texts,
)
from pocket_agent.projects.entries import Entry, File, Link, as_tree
from pocket_agent.projects.importing import Imported, import_root
from pocket_agent.projects.limits import MAX_ARCHIVE_BYTES, MB
from pocket_agent.projects.skipping import printable
from pocket_agent.projects.task import as_task, hiding
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project, find_tests
from pocket_agent.workspace.text import reveal

KIND, SUFFIX = "exercise", ".exercise.json"
MAX_LINK_LENGTH = 32_000
MAX_LINK_BYTES = MB
"""What a link may unpack to."""
MAX_TASK_LENGTH = 4_000
_MAX_TESTS_NAMED = 1_000
_MAX_TIMEOUT = 3600


async def import_again(files: Workspace) -> Imported:
    """Without the secrets that import skips: one may have been included, or typed in, since then."""
    return await import_root(
        await as_tree(_entries_of(files)), name="files", published=True, keeps_litter=True
    )


def make_exercise(project: Project, task: str, mode: TaskMode) -> Imported:
    """A task.toml that has been written since the import may hide further tests."""
    shown = as_task(Imported(project)).project
    return Imported(
        replace(project, files=shown.files, hidden_tests=shown.hidden_tests), task=_task(task), mode=mode
    )


def dump_exercise(exercise: Imported) -> bytes:
    """Never with the hidden tests: whoever has the exercise can read all of it."""
    project = exercise.project
    document = {
        **heading(KIND),
        "name": project.name,
        "task": exercise.task,
        "mode": exercise.mode,
        "language": project.language,
        "test_paths": project.test_paths,
        "set_aside": project.set_aside,
        "all_tests": project.all_tests,
        **({"requirements": project.requirements} if project.requirements else {}),
        **({"env": project.env} if project.env else {}),
        "timeout": min(project.timeout, _MAX_TIMEOUT),
        **file_fields(project.files.real),
        "symlinks": {link: project.files.links.relative(link) for link in project.files.links},
    }
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def pack(document: bytes) -> str:
    """The document as text for a link. Empty if it is too large for one."""
    if len(document) > MAX_LINK_BYTES:
        return ""
    data = zlib.compress(document, 9)
    # Zeros make it end in a letter. Chat programs leave a last "=", "-" or "_" out of a link.
    packed = base64.urlsafe_b64encode(data + bytes(3 - len(data) % 3)).decode()
    return packed if len(packed) <= MAX_LINK_LENGTH else ""


def unpack(packed: str) -> bytes:
    """Line breaks and punctuation that a mail program has added do no harm. The checksum finds the rest."""
    text, inflater = re.sub(r"[^A-Za-z0-9_-]", "", packed), zlib.decompressobj()
    with suppress(zlib.error):
        data = base64.urlsafe_b64decode(text + "A" * (-len(text) % 4))
        document = inflater.decompress(data, MAX_LINK_BYTES + 1)
        if len(document) > MAX_LINK_BYTES:
            raise InputError(
                f"The exercise in this link unpacks to more than the {MAX_LINK_BYTES // MB} MB that a link "
                "may hold. Ask for it as a file."
            )
        if inflater.eof:
            return document
    raise InputError(
        "The link to this exercise was cut short or changed on its way, as mail and chat programs sometimes "
        "do. Copy the whole link into the address bar, or ask for the exercise as a file."
    )


async def exercise_file(entries: Sequence[Entry]) -> bytes | None:
    """The document, if what was picked is one exercise file. It is known by its name or by its start."""
    match entries:
        case [File(path=path, size=size, read=read, peek=peek)] if peek and size <= MAX_ARCHIVE_BYTES:
            with suppress(OSError):
                if begins_as("hand-in", start := await peek()):
                    raise InputError(
                        f"{printable(path)} is a hand-in. Give it to `pocket-agent grade` after the task, "
                        "or see its runs on the page with Load trace."
                    )
                return await read() if path.lower().endswith(SUFFIX) or begins_as(KIND, start) else None
    return None


async def import_exercise(data: bytes, *, include: Collection[str] = ()) -> Imported:
    """Only the fields named here are read, and the files pass the same checks as an archive's."""
    try:
        document = read_document(KIND, data)
        name, entries = field(document, "name", "")[:100] or "exercise", _entries_in(document)
        task, mode = _task(field(document, "task", "")), _choice(document, "mode", get_args(TaskMode))
        language = _choice(document, "language", get_args(LanguageName))
        test_paths, set_aside = (texts(document, each, []) for each in ("test_paths", "set_aside"))
        if len(test_paths) + len(set_aside) > _MAX_TESTS_NAMED:
            raise ValueError(f"it names over {_MAX_TESTS_NAMED:,} test paths and tests to set aside")
        all_tests, requirements = field(document, "all_tests", False), texts(document, "requirements", [])
        env = texts(document, "env", {})
        # The names of some of the files, as in task.toml, or further files with their text.
        hidden = texts(document, "hidden_tests", {} if isinstance(document.get("hidden_tests"), dict) else [])
        if isinstance(hidden, dict):
            hidden = {path: hidden[path] for path in hidden.keys() - {entry.path for entry in entries}}
            entries += (_file(path, text.encode()) for path, text in hidden.items())
        if not 0 < (timeout := field(document, "timeout", 10.0)) <= _MAX_TIMEOUT:
            raise ValueError(f"its timeout is not between 0 and {_MAX_TIMEOUT} seconds")
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"This exercise is damaged ({printable(str(error))}). Ask for it again.") from None
    imported = await import_root(
        await as_tree(entries), name=name, include=include, published=True, keeps_litter=True
    )
    with suppress(InputError):  # A link must open, even with some other program's task.toml in it.
        imported = as_task(imported)
    project = hiding(imported.project, hidden)
    project = replace(
        project,
        language=language or project.language,
        requirements=tuple(requirements) or project.requirements,
        env=env or project.env,
        accept=(),
        test_paths=_found(project.files, test_paths),
        set_aside=tuple(set_aside),
        all_tests=all_tests if "all_tests" in document else None,
        timeout=float(timeout),
    )
    return replace(imported, project=project, task=task or imported.task, mode=mode or imported.mode or "fix")


def _task(text: str) -> str:
    """One line with nothing invisible in it, so that the Task field shows all that a model would be sent."""
    if len(task := reveal(" ".join(text.split()))) > MAX_TASK_LENGTH:
        raise InputError(
            f"The task has {len(task):,} characters, and that of an exercise may have {MAX_TASK_LENGTH:,}. "
            "Put the details in a README file."
        )
    return task


def _choice(document: JsonObject, name: str, choices: Sequence[str]) -> Any:
    if (value := field(document, name, "")) not in ("", *choices):
        raise ValueError(f"its {name} is not one of {', '.join(choices)}")
    return value


def _found(files: Workspace, test_paths: Sequence[str]) -> tuple[str, ...]:
    """One may have been deleted, or left out as a secret, before the project was shared."""
    found = []
    for entry in test_paths:
        with suppress(InputError):
            found.append(find_tests(files, entry))
    return tuple(found)


def _entries_in(document: JsonObject) -> list[Entry]:
    links = (Link(path, target) for path, target in texts(document, "symlinks", {}).items())
    return [*(_file(path, data) for path, data in files_in(document)), *links]


def _entries_of(files: Workspace) -> list[Entry]:
    links = (Link(link, files.links.relative(link)) for link in files.links)
    return [*(_file(path, data) for path, data in files.real.items()), *links]


def _file(path: str, data: bytes) -> File:
    return File(path, len(data), partial(_ready, data))


async def _ready(data: bytes) -> bytes:
    return data
