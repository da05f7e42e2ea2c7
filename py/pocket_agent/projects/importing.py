"""From what a person opens to a project: find its root, select its files, then read them."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pocket_agent.errors import InputError
from pocket_agent.languages import recognise_language
from pocket_agent.modes import TaskMode
from pocket_agent.projects.entries import Entry, File, as_tree
from pocket_agent.projects.git_index import GitIndex
from pocket_agent.projects.limits import MAX_ARCHIVE_BYTES, MAX_PROJECT_BYTES, MB, Pacer, SizeLimit
from pocket_agent.projects.linking import keep_links
from pocket_agent.projects.selection import FileSelection, as_included, unwrap
from pocket_agent.projects.skipping import Reason, Skipped, describe_skipped, printable, reason_by_content
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.links import places
from pocket_agent.workspace.project import Project

_ARCHIVE_SUFFIX = re.compile(r"(\.tar)?\.(zip|gz|tgz|tar|bz2|xz|zst|7z|rar)$", re.IGNORECASE)
_SDIST = re.compile(r"(\./)?[^/]+-\d[^/]*/PKG-INFO")


@dataclass(frozen=True)
class Imported:
    project: Project
    skipped: tuple[Skipped, ...] = ()
    wrapper: str = ""
    """The folders that were taken off the front of each path, such as `shop-main`."""
    folder: Path | None = None
    """The project's root, if it came from a folder on disk. Changes can be written back there."""
    git_prefix: str = ""
    """The way to that folder from the top of its repository."""
    task: str = ""
    mode: TaskMode | None = None
    """Only a task folder or an exercise has one."""
    included: tuple[str, ...] = ()
    """What was asked for by its path. A patch may create it, though it is named as clutter is."""

    def why_not_included(self, given: str) -> str:
        """Why the project lacks a path that `include` named. Empty if it has it."""
        files = self.project.files
        path = files.links.resolve(as_included(given))
        if any(f"{known}/".startswith(f"{path}/") for known in files):
            return ""
        way, inside = places(printable(path)), f"{printable(path)}/"
        for item in self.skipped:
            if item.path.rstrip("/") in way or item.path.startswith(inside):
                advice = " Include it by that path." if item.can_include else ""
                if item.reason is Reason.LINK_TO_SKIPPED:
                    advice = " Include what it leads to, if that can be."
                return f"{item.path} is skipped ({item.reason}).{advice}"
        return "the project has no such file or folder. Write paths from its root."


async def import_project(entries: Sequence[Entry], *, include: Collection[str] = ()) -> Imported:
    """Import what was picked or dropped: one archive, or any files and folders.

    `include` names skipped paths to import anyway: see `Skipped.can_include`.
    """
    if file := lone_archive(entries):
        return await import_archive(file, include=include)
    return await import_tree(await as_tree(entries), name="project", include=include, from_browser=True)


async def import_additions(entries: Sequence[Entry], *, include: Collection[str] = ()) -> Imported:
    """Files for a project that is open already. A folder keeps its name, and all may be skipped."""
    if file := lone_archive(entries):
        imported = await import_archive(file, include=include)
        files, skipped = imported.project.files, imported.skipped
    else:
        pacer = Pacer()
        files, skipped = await _read(await as_tree(entries), FileSelection(include, pacer), pacer)
    links = (Skipped(printable(link), Reason.LINK) for link in files.links)  # No edit can make one.
    return Imported(Project(files.real), (*skipped, *links))


async def import_archive(file: File, *, include: Collection[str] = ()) -> Imported:
    from pocket_agent.projects.archives import open_archive

    name = printable(file.path)
    if file.size > MAX_ARCHIVE_BYTES:
        raise InputError(
            f"{name} is too large ({file.size // MB:,} MB): a project may have {MAX_PROJECT_BYTES // MB} MB "
            "unpacked. Pack it without installed packages and large data, or open the folder."
        )
    try:
        data = await file.read()
    except OSError as error:
        raise InputError(f"{name} could not be read: {error.strerror or error}.") from error
    archive = await open_archive(name, data)
    top = await as_tree(archive.entries)
    stem = _ARCHIVE_SUFFIX.sub("", name) or "project"
    paths = {entry.path for entry in archive.entries}
    is_sdist = any(map(_SDIST.fullmatch, paths)) and not any("/.git/" in path for path in paths)
    return await import_tree(top, name=stem, include=include, published=archive.from_git or is_sdist)


async def import_tree(
    top: Sequence[Entry],
    *,
    name: str,
    include: Collection[str] = (),
    is_root: bool = False,
    published: bool = False,
    from_browser: bool = False,
    ask_git: Callable[[str], GitIndex | None] = lambda wrapper: None,
) -> Imported:
    """`top` is a folder's listing, so each of its paths is a bare name. It may wrap the project's root."""
    try:
        wrappers, root = await unwrap(top, is_root=is_root)
    except OSError as error:
        raise InputError(f"The project's folder could not be read: {error.strerror or error}.") from error
    name, wrapper = wrappers[-1] if wrappers else name, "/".join(wrappers)
    git = ask_git(wrapper)
    imported = await import_root(
        root, name=name, include=include, published=published, from_browser=from_browser, git=git
    )
    return replace(imported, wrapper=wrapper, git_prefix=git.prefix if git else "")


async def select_files(top: Sequence[Entry], include: Collection[str]) -> list[File]:
    """The files that `import_tree` would read of a published tree. It checks the limits, and reads none."""
    selection = FileSelection(include, Pacer())
    await selection.walk((await unwrap(top, is_root=False))[1], published=True)
    return selection.files


async def import_root(
    root: Sequence[Entry],
    *,
    name: str,
    include: Collection[str] = (),
    published: bool = False,
    from_browser: bool = False,
    git: GitIndex | None = None,
    keeps_litter: bool = False,
) -> Imported:
    """Every import ends here. In files that have been imported before, litter is there on purpose."""
    pacer = Pacer()
    selection = FileSelection(include, pacer, from_browser=from_browser, git=git, keeps_litter=keeps_litter)
    files, skipped = await _read(root, selection, pacer, published=published)
    if not files:
        why = f" Skipped: {'; '.join(describe_skipped(skipped))}." if skipped else ""
        is_trace = [item.reason for item in skipped] == [Reason.TRACE]
        advice = "To see its run, use Load trace." if is_trace else "Open a folder with code and tests."
        raise InputError(f"The project is empty: it has no files to import.{why} {advice}")
    await pacer.pause()
    language = recognise_language(files)
    await pacer.pause()
    project = Project(
        files,
        name=printable(name),
        language=language,
        skipped=tuple((item.path, item.reason) for item in skipped),
    )
    await pacer.pause()
    return Imported(project, skipped, included=tuple(map(as_included, include)))


async def _read(
    root: Sequence[Entry], selection: FileSelection, pacer: Pacer, *, published: bool = False
) -> tuple[Workspace, tuple[Skipped, ...]]:
    await selection.walk(root, published=published)
    files = {}
    # Counted again, since a file may have grown after it was listed.
    size_limit = SizeLimit()
    for file in sorted(selection.files, key=lambda file: file.position):
        try:
            data = await file.read()
        except OSError:
            selection.skip(file.path, Reason.UNREADABLE)
            continue
        size_limit.add(printable(file.path), len(data))
        if (reason := reason_by_content(data)) and not selection.includes(file.path):
            selection.skip(file.path, reason)
        else:
            files[file.path] = data
        await pacer.pause()
    links, left_out = keep_links(selection.links, files, selection.skipped)
    for link, why in left_out.items():
        selection.skip(link, why)
    await pacer.pause()
    return Workspace(files, links=links), tuple(sorted(selection.skipped, key=lambda item: item.path))


def lone_archive(entries: Sequence[Entry]) -> File | None:
    match entries:
        case [File(path) as file] if "/" not in path and _ARCHIVE_SUFFIX.search(path):
            return file
    return None
