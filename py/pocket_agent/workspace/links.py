"""Symbolic links. They give a file more names, and stay as they are for as long as a project is open."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate, islice

from pocket_agent.errors import InputError

MAX_LINKS = 1_000
MAX_HOPS = 40
"""In one path, as on Linux."""
MAX_NAMES = 20_000
"""That links add. They multiply: twenty folders with two links each can give one file a million."""


class Links(dict[str, str]):
    """Each link's path, with the file or folder that it ends at. Both are from the project's root."""

    def __init__(self, targets: Mapping[str, str] | None = None) -> None:
        super().__init__(sorted((targets or {}).items()))
        self._by_target: dict[str, list[str]] = {}
        for link, target in self.items():
            self._by_target.setdefault(target, []).append(link)

    def resolve(self, path: str) -> str:
        """The real path: the one with no link in it."""
        real = ""
        for part in path.split("/"):
            real = f"{real}/{part}" if real else part
            real = self.get(real, real)
        return real

    def names(self, path: str) -> list[str]:
        """Every path that leads to the same place, the real one first. There need be no file there yet."""
        return list(self._names(self.resolve(path))) if self else [path]

    def relative(self, link: str) -> str:
        return relative_target(link, self[link])

    def loops(self, link: str) -> bool:
        """Whether it leads to a folder from which it can be reached again."""
        seen: set[str] = set()
        todo = [link]
        while todo and self[link] not in seen:
            for place in places(todo.pop()):
                if place not in seen:
                    seen.add(place)
                    todo += self._by_target.get(place, ())
        return self[link] in seen

    def check(self, files: Collection[str]) -> None:
        """Raises unless a disk could hold these links beside these files, and a walk of it would end."""
        if len(self) > MAX_LINKS:
            raise InputError(f"There are over {MAX_LINKS:,} links.")
        paths = [*files, *self]
        taken = {place for path in paths for place in places(path)[:-1]}.union(files)
        for link, target in self.items():
            if link in taken or any(place in files for place in places(link)):
                raise InputError(f"The link {link[:200]!a} clashes with a file or a folder.")
            if self.resolve(target) != target or self.loops(link):
                raise InputError(f"The link {link[:200]!a} loops, or ends at another link.")
        others = (name for path in paths for name in islice(self._names(path), 1, None))
        if any(islice(others, MAX_NAMES, None)):
            raise InputError(f"The links give the files over {MAX_NAMES:,} more names.")

    def _names(self, real: str, hops: int = 0) -> Iterator[str]:
        yield real
        for place in places(real) if hops < MAX_HOPS else ():
            for link in self._by_target.get(place, ()):
                yield from (name + real[len(place) :] for name in self._names(link, hops + 1))


def relative_target(link: str, target: str) -> str:
    """The target as a disk stores it. Both paths are from the project's root."""
    return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{link}"))


def places(path: str) -> list[str]:
    """The folders on the way to a path, and then the path."""
    return list(accumulate(path.split("/"), "{}/{}".format))
