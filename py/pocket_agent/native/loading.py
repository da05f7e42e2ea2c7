"""A project from a path on disk or a demo's name, for the library and the command."""

import os
import stat
from collections.abc import Collection, Coroutine, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from pocket_agent.errors import InputError
from pocket_agent.native.git import ask_git
from pocket_agent.projects.entries import Entry, File, Folder, Link, Unusable
from pocket_agent.projects.exercise import exercise_file, import_exercise
from pocket_agent.projects.importing import Imported, import_archive, import_tree
from pocket_agent.projects.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES
from pocket_agent.projects.skipping import PEEK_BYTES, Reason, printable
from pocket_agent.projects.task import as_task
from pocket_agent.workspace.environment import checked_env
from pocket_agent.workspace.project import Project, find_set_aside, find_tests

_Result = TypeVar("_Result")
_FORMS = "Give a folder, a .zip, a .tar.gz or an exercise file, or demo:python or demo:javascript."


def load_project(
    source: str | Path,
    *,
    seed: int | None = None,
    test_paths: Sequence[str] = (),
    all_tests: bool = False,
    set_aside: Sequence[str] = (),
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    include: Collection[str] = (),
) -> Project:
    """Load a folder, an archive, an exercise file or a demo. `seed` picks a demo's bugs."""
    project = load_task(source, seed=seed, include=include).project
    given = replace(project, test_paths=test_paths, set_aside=set_aside)  # type: ignore[arg-type]
    return replace(
        project,
        test_paths=tuple(find_tests(project.files, entry) for entry in given.test_paths)
        or project.test_paths,
        all_tests=bool(all_tests or project.all_tests),
        set_aside=(*project.set_aside, *(find_set_aside(project.files, entry) for entry in given.set_aside)),
        timeout=project.timeout if timeout is None else timeout,
        env={**project.env, **checked_env(env or {})},
    )


def load_task(source: str | Path, *, seed: int | None = None, include: Collection[str] = ()) -> Imported:
    """As `load_project`, with the task, what was skipped, and where changes can be written back."""
    return as_task(load_files(source, seed=seed, include=include))


def load_files(source: str | Path, *, seed: int | None = None, include: Collection[str] = ()) -> Imported:
    """A folder's or an archive's files as they are, with any `task.toml` and hidden tests among them."""
    if isinstance(source, str) and source.startswith("demo:"):
        from pocket_agent.demos import load_demo

        return Imported(load_demo(source.removeprefix("demo:"), seed))
    if source == "" or "\0" in str(source):
        raise InputError(f"{str(source)!r} is not a path. {_FORMS}")
    shown = printable(str(source))
    try:
        path = Path(os.path.realpath(os.path.expanduser(source)))  # noqa: PTH111 (Path's raises for ~name)
        return run_without_loop(_import_path(path, include))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{shown} does not exist. {_FORMS}") from None
    except OSError as error:
        raise InputError(f"{shown} could not be read: {error.strerror}. {_FORMS}") from error


async def _import_path(path: Path, include: Collection[str]) -> Imported:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        imported = await import_tree(
            await _list(path),
            name=path.name,
            include=include,
            is_root=True,
            ask_git=lambda to: ask_git(path / to),
        )
        return replace(imported, folder=path / imported.wrapper)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{printable(str(path))} is neither a folder nor a regular file. {_FORMS}")
    if path.suffix in (".py", ".js", ".mjs"):
        imported = await import_tree([_entry(path)], name=path.stem, include=include)
        git = ask_git(path.parent, prefix_only=True)
        return replace(imported, folder=path.parent, git_prefix=git.prefix if git else "")
    read = partial(_read, path)
    file = File(
        path.name, status.st_size, partial(read, MAX_ARCHIVE_BYTES + 1), peek=partial(read, PEEK_BYTES)
    )
    if document := await exercise_file([file]):
        return await import_exercise(document, include=include)
    return await import_archive(file, include=include)


async def _list(folder: Path) -> Sequence[Entry]:
    return [_entry(path) for path in folder.iterdir()]


def _entry(path: Path) -> Entry:
    try:
        status = path.lstat()
    except OSError:
        return Unusable(path.name, Reason.UNREADABLE)
    # Windows reports a junction as a folder, with this tag.
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == 0xA0000003:
        try:
            # The disk knows best where it ends: an absolute target too may lie inside the project.
            target = os.path.relpath(os.path.realpath(path), path.parent)
        except (OSError, ValueError, RecursionError):  # Such as on another drive.
            return Unusable(path.name, Reason.LINK_OUTSIDE)
        return Link(path.name, target.replace(os.sep, "/"))
    if stat.S_ISDIR(status.st_mode):
        return Folder(path.name, partial(_list, path))
    if stat.S_ISREG(status.st_mode):
        read = partial(_read, path)
        return File(
            path.name, status.st_size, partial(read, MAX_FILE_BYTES + 1), peek=partial(read, PEEK_BYTES)
        )
    return Unusable(path.name, Reason.SPECIAL)


async def _read(path: Path, most: int) -> bytes:
    # The file may have become a link or a pipe, or have grown, since it was listed.
    guards = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | guards)) as file:
        return file.read(min(os.fstat(file.fileno()).st_size, most))


def run_without_loop(importing: Coroutine[object, None, _Result]) -> _Result:
    """Run an import without an event loop, so that it also works inside one: a disk never makes it wait."""
    try:
        while True:
            importing.send(None)
    except StopIteration as done:
        return cast(_Result, done.value)
