"""What import reads from. An archive, a disk and a drop on the page all become these entries.

Nothing is read or listed until import asks, so a folder such as node_modules is never opened.
A `read`, a `peek` or a `list` that fails raises OSError.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pocket_agent.errors import InputError
from pocket_agent.projects.limits import Pacer, check_entry_count
from pocket_agent.projects.skipping import Reason, printable


@dataclass(frozen=True)
class File:
    path: str
    size: int
    read: Callable[[], Awaitable[bytes]]
    position: int = 0
    """Files are read in this order, because a compressed tar cannot be read backwards."""
    peek: Callable[[], Awaitable[bytes]] | None = None
    """Reads only the first `PEEK_BYTES`, to tell what a large file is before it counts against a limit."""


@dataclass(frozen=True)
class Folder:
    path: str
    list: Callable[[], Awaitable[Sequence["Entry"]]]
    """Its direct children, each with its bare name as `path`."""


@dataclass(frozen=True)
class Link:
    path: str
    target: str
    """From the link's own folder, with slashes."""


@dataclass(frozen=True)
class Unusable:
    """A pipe, a device or the like. It is listed as skipped, and never opened."""

    path: str
    reason: Reason


Entry = File | Folder | Link | Unusable


async def as_tree(entries: Sequence[Entry]) -> Sequence[Entry]:
    """The top level of entries whose paths may hold folders, as an archive's or a folder picker's do."""
    check_entry_count(len(entries))
    pacer = Pacer()
    located = []
    for entry in entries:
        located.append((_inside(entry.path), entry))
        await pacer.pause()
    return await _level(located, 0, pacer)


def _inside(path: str) -> str:
    slashed = path.replace("\\", "/")
    parts = [part for part in slashed.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or slashed.startswith("/") or re.match(r"[A-Za-z]:", parts[0]):
        raise InputError(
            f'The path "{printable(path)}" points outside the project. '
            "Pack the project again from its own folder, with relative paths."
        )
    return "/".join(parts)


async def _level(located: list[tuple[str, Entry]], start: int, pacer: Pacer) -> Sequence[Entry]:
    """The children of one folder. `start` is where their names begin in each path."""
    children: dict[str, Entry] = {}
    folders: dict[str, list[tuple[str, Entry]]] = {}
    for path, entry in located:
        name, deeper, _ = path[start:].partition("/")
        if name in children or (name in folders and not deeper):
            raise InputError(
                f"There are duplicate entries for {printable(path[:start] + name)}, and no way to tell "
                "which is meant. Keep one, and open the project again."
            )
        if deeper:
            folders.setdefault(name, []).append((path, entry))
        else:
            children[name] = replace(entry, path=name)
        await pacer.pause()
    for name, inner in folders.items():
        children[name] = Folder(name, partial(_level, inner, start + len(name) + 1, pacer))
    return list(children.values())
