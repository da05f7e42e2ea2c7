"""The project's files, in memory. No path leads out of them."""

import difflib
import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from pocket_agent.errors import InputError, ToolError
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.links import Links, places
from pocket_agent.workspace.replace import replace_text
from pocket_agent.workspace.text import TextFile, plain_text


def normalise(path: str) -> str:
    """The one spelling of a path inside the project. Policy rules are matched against this."""
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", path):
        raise ToolError(f"The path {path!a} holds a control character. Use a path from list_files.")
    outside = ToolError(f"{path} is outside the project. Use a path relative to its root, like src/app.py.")
    slashed = path.replace("\\", "/")
    parts: list[str] = []
    for part in slashed.split("/"):
        if part == "..":
            if not parts:
                raise outside
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    if slashed.startswith("/") or (parts and re.match(r"[A-Za-z]:", parts[0])):
        raise outside
    if not parts:
        raise ToolError(f"The path {path!r} names no file. Use a path from list_files.")
    return "/".join(parts)


def draft_name() -> str:
    """For a file on disk until it is complete. Import skips one that a killed process has left."""
    return f".pocket-agent-{os.urandom(8).hex()}"


def overlap(path: str, other: str) -> bool:
    """Whether one is the other or lies inside it, on a disk that ignores case."""
    path, other = f"{path.lower()}/", f"{other.lower().rstrip('/')}/"
    return path.startswith(other) or other.startswith(path)


class Workspace(Mapping[str, bytes]):
    """Normalised paths mapped to bytes. A change makes a new version that shares the other files.

    A file that links lead to is here by each of its names. A change by any of them is one to the real file.
    """

    def __init__(
        self, files: Mapping[str, bytes | str] | None = None, *, links: Mapping[str, str] | None = None
    ) -> None:
        self._files = {
            normalise(path): data.encode() if isinstance(data, str) else data
            for path, data in (files or {}).items()
        }
        if isinstance(files, Workspace) and links is None:
            self._files, links = files._files, files.links
        self.links: Links = Links(links)
        for path in (*self.links, *self.links.values()):
            if normalise(path) != path:
                raise InputError(f"The path {path[:200]!a} is not in its normal form.")
        if self.links:
            self.links.check(self._files)

    def __getitem__(self, path: str) -> bytes:
        return self._by_every_name[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def __len__(self) -> int:
        return len(self._by_every_name)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Workspace):
            return self is other or (self._files == other._files and self.links == other.links)
        return self._by_every_name == other

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached: a hash holds only in the process that computed it."""
        return {"_files": self._files, "links": self.links}

    def __repr__(self) -> str:
        return f"<Workspace of {len(self)} files>"

    @property
    def real(self) -> "Workspace":
        """Without the links, so each file once."""
        return _of(self._files, Links()) if self.links else self

    def inside(self, folder: str) -> Sequence[str]:
        """The paths below a folder, found without a look at each."""
        first, last = (bisect_left(self._sorted, folder + end) for end in "/0")  # "0" follows "/".
        return self._sorted[first:last]

    def locate(self, path: str) -> str:
        """The real path of the file that a path names, or would name."""
        return self._resolve(self.spell(path))

    def spell(self, path: str) -> str:
        """The normal form of a path, spelled as the project spells it: `é` is one character or two."""
        path = normalise(path)
        if path in self or path.isascii():
            return path
        spelled = ""
        for part in path.split("/"):
            inside = (known.removeprefix(spelled) for known in self if known.startswith(spelled))
            names = {rest.partition("/")[0] for rest in inside}
            twins = (name for name in sorted(names) if _composed(name) == _composed(part))
            spelled += f"{part if part in names else next(twins, part)}/"
        return spelled[:-1]

    def read(self, path: str) -> bytes:
        path = self.locate(path)
        if path in self._files:
            return self._files[path]
        if any(known.startswith(f"{path}/") for known in self):
            raise ToolError(f"{path} is a folder. Use list_files to see what it holds.")
        similar = difflib.get_close_matches(path, self._by_every_name, n=3)
        hint = f"Did you mean {' or '.join(similar)}?" if similar else "Use list_files to see what there is."
        raise ToolError(f"There is no file {path}. {hint}")

    def text(self, path: str) -> str:
        """For reading: in the encoding that the file declares, and with `\\n` for every line ending."""
        return plain_text(path, self.read(path))

    def str_replace(self, path: str, find: str, replace: str, *, replace_all: bool = False) -> "Workspace":
        """Replace the one occurrence of `find`, or each, and keep every other byte of the file."""
        file = TextFile.decode(self.locate(path), self.read(path))
        return self.write(path, file.encode(replace_text(file, find, replace, replace_all=replace_all)))

    def write(self, path: str, data: bytes | str) -> "Workspace":
        return self.apply(Edit(self.locate(path), None, data.encode() if isinstance(data, str) else data))

    def delete(self, path: str) -> "Workspace":
        return self.apply(Edit(self.locate(path), self.read(path), None))

    def move(self, path: str, to: str) -> "Workspace":
        if self.locate(to) in self._files:
            raise ToolError(f"{to} exists already. Choose another path, or delete that file first.")
        data = self.read(path)
        return self.apply(Edit(self.locate(path), data, None), Edit(self.locate(to), None, data))

    def apply(self, *edits: Edit, undo: bool = False) -> "Workspace":
        """Deletions come first, so that one file can take the place of another."""
        links = self.links
        deleted = {self._resolve(edit.path) for edit in edits if edit.after is None}
        files = _of(self.real.only(lambda path: path not in deleted)._files, links) if deleted else self
        for edit in edits:
            if edit.after is not None:
                # What an undo puts back was there before, so its name cannot clash.
                if (path := self._resolve(normalise(edit.path))) not in files and not undo:
                    files._check_room_for(path)
                files = _of(files._files | {path: edit.after}, links)
        if deleted and not undo and (broken := sorted(files._dangling() - self._dangling())):
            raise ToolError(
                f"{broken[0]} is a link to {links[broken[0]]}, and would lead to nothing. Links cannot be "
                "changed here, so that file has to stay. It can be edited by either name."
            )
        return files

    def only(self, keep: Callable[[str], bool]) -> "Workspace":
        """The files whose real paths are kept, with the links that still lead to any."""
        files = {path: data for path, data in self._files.items() if keep(path)}
        gone = _of(files, self.links)._dangling()
        return _of(files, Links({link: target for link, target in self.links.items() if link not in gone}))

    def overlaid(self, other: "Workspace") -> "Workspace":
        links = self.links or other.links
        files = (*self._files.items(), *other._files.items())
        return _of({links.resolve(path): data for path, data in files}, links)

    def changes_since(self, earlier: "Workspace") -> list[Edit]:
        paths = sorted(self._files.keys() | earlier._files.keys())
        edits = (Edit(path, earlier._files.get(path), self._files.get(path)) for path in paths)
        return [edit for edit in edits if edit.before != edit.after]

    def _resolve(self, path: str) -> str:
        return self.links.resolve(path) if self.links else path

    def _check_room_for(self, path: str) -> None:
        """A new file must also be able to exist on a disk, and many disks ignore case."""
        if "/.git/" in f"/{path.lower()}/":
            raise ToolError(f"{path} would be inside git's own folder. Choose another path.")
        if any(overlap(path, known) for known in self._by_every_name):
            raise ToolError(f"{path} clashes with an existing file or folder. Choose another path.")

    def _dangling(self) -> set[str]:
        there = {place for path in self._files for place in places(path)} if self.links else set()
        return {link for link, target in self.links.items() if target not in there}

    @cached_property
    def _by_every_name(self) -> dict[str, bytes]:
        if not self.links:
            return self._files
        return {name: data for path, data in self._files.items() for name in self.links.names(path)}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._by_every_name)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self._files.items()))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _of(files: dict[str, bytes], links: Links) -> Workspace:
    """A workspace of paths that are known to be normal."""
    workspace = object.__new__(Workspace)
    workspace._files, workspace.links = files, links
    return workspace
