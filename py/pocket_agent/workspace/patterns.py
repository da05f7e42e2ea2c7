"""Gitignore-style patterns on normalised paths."""

import unicodedata
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# A trace repeats the rules with each grant.
_IN_USE: "WeakValueDictionary[tuple[str, ...], GitIgnoreSpec]" = WeakValueDictionary()


class Patterns(tuple[str, ...]):
    """They stay compiled for as long as they live. Any cache of a fixed size is too small for some policy."""

    @cached_property
    def spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        lines = tuple(unicodedata.normalize("NFC", pattern) for pattern in self)
        if (spec := _IN_USE.get(lines)) is None:
            spec = _IN_USE[lines] = GitIgnoreSpec.from_lines(lines)
        return spec


def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    return (patterns if isinstance(patterns, Patterns) else Patterns(patterns)).spec


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return compiled(patterns).match_file(unicodedata.normalize("NFC", path))
