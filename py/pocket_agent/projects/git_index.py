"""Which files git tracks, and which of them are symbolic links, as a checkout's `.git/index` has it."""

import hashlib
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pocket_agent.workspace.links import relative_target


def blob_hash(data: bytes) -> str:
    """The id that git gives a file with this content."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def find_target(link: str, blob_id: str, paths: Iterable[str]) -> str | None:
    """Which of these paths a link points to, given the hash of its target."""
    for path in paths:
        target = relative_target(link, path)
        if any(blob_hash(text.encode()) == blob_id for text in (target, f"{target}/", f"./{target}")):
            return path
    return None


@dataclass(frozen=True)
class GitIndex:
    paths: set[str] = field(default_factory=set)
    """The files, and their folders with a slash: .gitignore does not apply to what git tracks."""
    links: dict[str, str] = field(default_factory=dict)
    """Each with the hash of its target. The index does not hold the target itself."""
    ignored: set[str] = field(default_factory=set)
    """Known only where git itself can be asked, as is `prefix`."""
    prefix: str = ""
    """The way from the top of the repository to the project, such as `backend/`."""

    def add(self, path: str) -> None:
        self.paths.add(path)
        while (path := path.rpartition("/")[0]) and f"{path}/" not in self.paths:
            self.paths.add(f"{path}/")


def read_index(data: bytes) -> GitIndex:
    """This reads versions 2 and 3 of the format (`git help format-index`), which are git's default."""
    index = GitIndex()
    with suppress(struct.error, ValueError):
        signature, version, count = struct.unpack_from(">4sII", data)
        start = 12
        for _ in range(count if signature == b"DIRC" and version in (2, 3) else 0):
            mode, blob_id, flags = struct.unpack_from(">24xI12x20sH", data, start)
            name = start + (64 if flags & 0x4000 else 62)
            end = data.index(b"\0", name, name + 4096)
            path = data[name:end].decode(errors="replace")
            if stat.S_ISLNK(mode & 0xFFFF) and {"", ".", ".."}.isdisjoint(path.split("/")):
                index.links[path] = blob_id.hex()
            index.add(path)
            start += (end - start + 8) // 8 * 8
    return index
