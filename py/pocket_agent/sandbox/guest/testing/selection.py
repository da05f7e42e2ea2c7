"""Which tests were asked for. A selection can come from a model, so pytest never sees it as written."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..channel import ROOT


@dataclass(frozen=True)
class _Entry:
    text: str
    path: str
    """Relative to the root. Empty for the root itself, and for a test's name on its own."""
    test: str
    exists: bool

    @classmethod
    def parse(cls, text: str) -> "_Entry":
        path, _, test = text.partition("::")
        full = Path(os.path.normpath(Path(ROOT, path.replace("\\", "/"))))
        if full.is_relative_to(ROOT) and os.path.exists(full):  # noqa: PTH110  (the name may be too long)
            return cls(text, "/".join(full.relative_to(ROOT).parts), test, exists=True)
        return cls(text, "", text, exists=False)

    def matches(self, name: str) -> bool:
        path, _, test = name.partition("::")
        if self.path and not f"{path}/".startswith(f"{self.path}/"):
            return False
        wanted = (f"::{self.test}::", f"::{self.test}[")
        if self.exists:
            return not self.test or f"::{test}::".startswith(wanted)
        return any(each in f"::{test}::" for each in wanted)


class Selection:
    def __init__(self, chosen: Sequence[str], test_paths: Sequence[str], set_aside: Sequence[str]) -> None:
        self._aside = [_Entry.parse(text) for text in set_aside]
        self.set_aside: list[str] = []
        """The tests that were selected, but are not to run."""
        self._entries = [_Entry.parse(text) for text in dict.fromkeys(chosen or test_paths)]
        self._defaults = [entry for entry in map(_Entry.parse, test_paths) if entry.exists]
        self.is_chosen = bool(chosen)
        self.is_everything = not self._entries
        self._matched: set[_Entry] = set()

    def arguments(self) -> list[str]:
        """Absolute paths, which pytest cannot take for options."""
        entries = [entry for entry in self._entries if entry.exists]
        if any(
            not entry.exists and not entry.text.partition("::")[0].endswith(".py") for entry in self._entries
        ):
            entries += self._defaults or ([_Entry.parse(".")] if entries else [])
        # pytest reads a bracket in a path as the start of a parameter, so start from the folder above.
        paths = (
            entry.path.partition("[")[0].rpartition("/")[0] if "[" in entry.path else entry.path
            for entry in entries
        )
        return [str(Path(ROOT, path)) for path in dict.fromkeys(paths)]

    def includes(self, name: str) -> bool:
        matching = [entry for entry in self._entries if entry.matches(name)]
        self._matched.update(matching)
        if self._entries and not matching:
            return False
        if is_aside := any(entry.matches(name) for entry in self._aside):
            self.set_aside.append(name)
        return not is_aside

    def unmatched(self, uncollected: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Entries that chose no test, each with whether it is simply a path that holds none."""
        broken = [f"{path}/" for path in uncollected]
        for entry in self._entries:
            folder = f"{entry.path}/".lstrip("/")
            excused = entry.exists and any(
                path.startswith(folder) or folder.startswith(path) for path in broken
            )
            if entry not in self._matched and not excused:
                yield entry.text, not entry.test
