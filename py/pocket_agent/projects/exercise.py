"""A project and its task as one JSON document, for a link or a file. docs/sharing.md gives the format.

Links that have been handed out must open for ever, so version 1 can gain optional fields and nothing else.
"""

import base64
import json
import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject, parse
from pocket_agent.modes import TaskMode
from pocket_agent.projects.entries import Entry, File, Link, as_tree
from pocket_agent.projects.importing import Imported, import_root
from pocket_agent.projects.limits import MAX_ARCHIVE_BYTES, MB
from pocket_agent.projects.skipping import printable
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project, find_tests
from pocket_agent.workspace.text import decode_text, reveal

FORMAT, VERSION = "pocket-agent-exercise", 1
SUFFIX = ".exercise.json"
MAX_LINK_LENGTH = 32_000
MAX_LINK_BYTES = MB
"""What a link may unpack to."""
MAX_TASK_LENGTH = 4_000
_MAX_TESTS_NAMED = 1_000
_MAX_TIMEOUT = 3600

_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"format":\s*"%s"' % FORMAT.encode())


@dataclass(frozen=True)
class Exercise(Imported):
    task: str = ""
    mode: TaskMode = "fix"


async def make_exercise(project: Project, task: str, mode: TaskMode) -> Exercise:
    """Without the secrets that import skips: one may have been included, or typed in, since then."""
    kept = await import_root(await as_tree(_entries_of(project.files)), name=project.name, published=True)
    return Exercise(project.with_files(kept.project.files), kept.skipped, task=_task(task), mode=mode)


def dump_exercise(exercise: Exercise) -> bytes:
    project, texts, binary = exercise.project, {}, {}
    for path, data in project.files.real.items():
        try:
            texts[path] = data.decode()
        except UnicodeDecodeError:
            binary[path] = base64.b64encode(data).decode()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": project.name,
        "task": exercise.task,
        "mode": exercise.mode,
        "language": project.language,
        "test_paths": project.test_paths,
        "set_aside": project.set_aside,
        "all_tests": project.all_tests,
        "timeout": min(project.timeout, _MAX_TIMEOUT),
        "files": texts,
        "binary_files": binary,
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
                return await read() if path.lower().endswith(SUFFIX) or _START.match(await peek()) else None
    return None


async def import_exercise(data: bytes, *, include: Collection[str] = ()) -> Exercise:
    """Only the fields named here are read, and the files pass the same checks as an archive's."""
    try:
        document = parse(decode_text(data, "The exercise"), levels=8)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"its format is not {FORMAT}")
        if (version := _field(document, "version", 0)) > VERSION:
            raise InputError(
                "This exercise was made by a newer version of this page. Press Update if the bottom of the "
                "page offers it, or ask where the exercise was made."
            )
        if version != VERSION:
            raise ValueError("it has no version")
        name, entries = _field(document, "name", "")[:100] or "exercise", _entries_in(document)
        task, mode = _task(_field(document, "task", "")), _choice(document, "mode", get_args(TaskMode))
        language = _choice(document, "language", get_args(LanguageName))
        test_paths, set_aside = (_texts(document, each, []) for each in ("test_paths", "set_aside"))
        if len(test_paths) + len(set_aside) > _MAX_TESTS_NAMED:
            raise ValueError(f"it names over {_MAX_TESTS_NAMED:,} test paths and tests to set aside")
        all_tests = _field(document, "all_tests", False)
        if not 0 < (timeout := _field(document, "timeout", 10.0)) <= _MAX_TIMEOUT:
            raise ValueError(f"its timeout is not between 0 and {_MAX_TIMEOUT} seconds")
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"This exercise is damaged ({printable(str(error))}). Ask for it again.") from None
    imported = await import_root(await as_tree(entries), name=name, include=include, published=True)
    project = replace(
        imported.project,
        language=language or imported.project.language,
        test_paths=_found(imported.project.files, test_paths),
        set_aside=tuple(set_aside),
        all_tests=all_tests if "all_tests" in document else None,
        timeout=float(timeout),
    )
    return Exercise(project, imported.skipped, task=task, mode=mode or "fix")


def _task(text: str) -> str:
    """One line with nothing invisible in it, so that the Task field shows all that a model would be sent."""
    if len(task := reveal(" ".join(text.split()))) > MAX_TASK_LENGTH:
        raise InputError(
            f"The task has {len(task):,} characters, and that of an exercise may have {MAX_TASK_LENGTH:,}. "
            "Put the details in a README file."
        )
    return task


def _field(document: JsonObject, name: str, default: Any) -> Any:
    value = document.get(name, default)
    if type(value) is not type(default) and (type(value), type(default)) != (int, float):
        raise ValueError(f"its {name} has the wrong type")
    return value


def _choice(document: JsonObject, name: str, choices: Sequence[str]) -> Any:
    if (value := _field(document, name, "")) not in ("", *choices):
        raise ValueError(f"its {name} is not one of {', '.join(choices)}")
    return value


def _texts(document: JsonObject, name: str, default: Any) -> Any:
    """A list of strings, or an object of them."""
    value = _field(document, name, default)
    for text in value.values() if isinstance(value, dict) else value:
        if not isinstance(text, str):
            raise ValueError(f"something in its {name} is not text")
        text.encode()  # Half of a surrogate pair could not be saved.
    return value


def _found(files: Workspace, test_paths: Sequence[str]) -> tuple[str, ...]:
    """One may have been deleted, or left out as a secret, before the project was shared."""
    found = []
    for entry in test_paths:
        with suppress(InputError):
            found.append(find_tests(files, entry))
    return tuple(found)


def _entries_in(document: JsonObject) -> list[Entry]:
    texts, binary, links = (_texts(document, name, {}) for name in ("files", "binary_files", "symlinks"))
    return [
        *(_file(path, text.encode()) for path, text in texts.items()),
        *(_file(path, base64.b64decode(text, validate=True)) for path, text in binary.items()),
        *(Link(path, target) for path, target in links.items()),
    ]


def _entries_of(files: Workspace) -> list[Entry]:
    links = (Link(link, files.links.relative(link)) for link in files.links)
    return [*(_file(path, data) for path, data in files.real.items()), *links]


def _file(path: str, data: bytes) -> File:
    return File(path, len(data), partial(_ready, data))


async def _ready(data: bytes) -> bytes:
    return data
