"""The project's files, in memory. No path leads out of them."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from pocket_agent.errors import ToolError
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.replace import replace_text
from pocket_agent.workspace.text import TextFile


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


class Workspace(Mapping[str, bytes]):
    """Normalised paths mapped to bytes. A change makes a new version that shares the other files."""

    def __init__(self, files: Mapping[str, bytes | str] | None = None) -> None:
        self._files = {
            normalise(path): data.encode() if isinstance(data, str) else data
            for path, data in (files or {}).items()
        }

    def __getitem__(self, path: str) -> bytes:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def __len__(self) -> int:
        return len(self._files)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self._files == (other._files if isinstance(other, Workspace) else other)

    def __repr__(self) -> str:
        return f"<Workspace of {len(self)} files>"

    def locate(self, path: str) -> str:
        """The normal form of a path, spelled as the project spells it: `é` is one character or two."""
        path = normalise(path)
        if path in self._files or path.isascii():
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
        if any(known.startswith(f"{path}/") for known in self._files):
            raise ToolError(f"{path} is a folder. Use list_files to see what it holds.")
        similar = difflib.get_close_matches(path, self._files, n=3)
        hint = f"Did you mean {' or '.join(similar)}?" if similar else "Use list_files to see what there is."
        raise ToolError(f"There is no file {path}. {hint}")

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
        return self.delete(path).write(to, self.read(path))

    def apply(self, *edits: Edit, undo: bool = False) -> "Workspace":
        """Deletions come first, so that one file can take the place of another."""
        deleted = {edit.path for edit in edits if edit.after is None}
        files = self.only(lambda path: path not in deleted) if deleted else self
        for edit in edits:
            if edit.after is not None:
                # What an undo puts back was there before, so it has room whatever its name.
                if (path := normalise(edit.path)) not in files and not undo:
                    files._check_room_for(path)
                files = _of(files._files | {path: edit.after})
        return files

    def only(self, keep: Callable[[str], bool]) -> "Workspace":
        return _of({path: data for path, data in self._files.items() if keep(path)})

    def overlaid(self, other: "Workspace") -> "Workspace":
        return _of(self._files | other._files)

    def changes_since(self, earlier: "Workspace") -> list[Edit]:
        paths = sorted(self._files.keys() | earlier._files.keys())
        edits = (Edit(path, earlier._files.get(path), self._files.get(path)) for path in paths)
        return [edit for edit in edits if edit.before != edit.after]

    def _check_room_for(self, path: str) -> None:
        """A new file must also be able to exist on a disk, and many disks ignore case."""
        new = f"{path.lower()}/"
        if "/.git/" in f"/{new}":
            raise ToolError(f"{path} would be inside git's own folder. Choose another path.")
        for known in self._files:
            old = f"{known.lower()}/"
            if new.startswith(old) or old.startswith(new):
                raise ToolError(f"{path} clashes with an existing file or folder. Choose another path.")

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._files)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self._files.items()))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _of(files: dict[str, bytes]) -> Workspace:
    """A workspace of paths that are known to be normal."""
    workspace = Workspace()
    workspace._files = files
    return workspace
