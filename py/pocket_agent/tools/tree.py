"""A compact listing of a project's paths: a folder's own files first, and big folders as counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.languages import LANGUAGES
from pocket_agent.tools.paging import page

BIG = 40
"""A folder with more entries, or with more files and no code, is listed only when it is asked for."""

_CODE = tuple(ending for language in LANGUAGES.values() for ending in language.source_endings)


@dataclass(frozen=True)
class Tree:
    lines: list[str]
    paths: list[str]
    """The files among the lines."""
    folders: dict[str, int]
    """The folders among the lines, each with how many files it stands for."""
    left_out: int
    """How many of the top folder's own entries found no room."""


def tree(paths: Sequence[str], top: str, room: int, skip: int = 0) -> Tree:
    """`top` is empty or ends in a slash. Folders are opened while there is room."""
    entries = list(_entries(paths, top).items())[skip:]
    shown = dict(entries[: len(page((_line(*entry) for entry in entries), room))])
    left_out = len(entries) - len(shown)
    room -= sum(len(_line(*entry)) + 1 for entry in shown.items())
    closed = [(*_rank(name, inside), name) for name, inside in shown.items() if inside]
    while closed:
        closed.sort(reverse=True)
        _, has_no_code, _, folder = closed.pop()
        inner = _entries(inside := shown[folder], folder)
        cost = sum(len(_line(*entry)) + 1 for entry in inner.items()) - len(_line(folder, inside)) - 1
        if cost <= room and len(inside if has_no_code else inner) <= BIG:
            room -= cost
            del shown[folder]
            shown |= inner
            closed += ((*_rank(name, paths), name) for name, paths in inner.items() if paths)
    ordered = sorted(shown, key=lambda name: name.rpartition("/")[0].split("/") if "/" in name else [])
    return Tree(
        [_line(name, shown[name]) for name in ordered],
        sorted(name for name in ordered if not shown[name]),
        {name: len(shown[name]) for name in ordered if shown[name]},
        left_out,
    )


def _rank(folder: str, inside: Sequence[str]) -> tuple[bool, bool, int]:
    """Which to open first: not the hidden ones, then those with code, and then the outer ones."""
    return "/." in f"/{folder}", not any(path.endswith(_CODE) for path in inside), folder.count("/")


def _entries(paths: Sequence[str], folder: str) -> dict[str, list[str]]:
    """Its files, and then its folders, each of those with the paths inside."""
    files: dict[str, list[str]] = {}
    folders: dict[str, list[str]] = {}
    for path in paths:
        name, slash, _ = path.removeprefix(folder).partition("/")
        if slash:
            folders.setdefault(f"{folder}{name}/", []).append(path)
        else:
            files[path] = []
    return files | folders


def _line(name: str, inside: list[str]) -> str:
    return f"{name} ({len(inside):,} file{'s' * (len(inside) > 1)})" if inside else name
