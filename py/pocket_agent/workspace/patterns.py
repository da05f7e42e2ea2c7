"""Gitignore-style patterns on normalised paths."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, islice, product
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_READINGS = 64
COMMA = re.compile(r" ?[,;](?![^{}]{0,200}}) *")
# What editors, file managers and people add to a name: at its start, before a dot, or at its end.
_COPY_MARKS = re.compile(
    r"^(copy of |#|\.(?=.*\.(sw[a-p]|un~)$))"
    r"|(( -)?[ ._-](copy|ba?k|backup|old|orig|save|tmp|sw[a-p]|un~)[\d_-]*| ?\([^()]*\)| \d+)(?=[. ~/]|$)"
    r"|(\.?[~#]|[._-]\d)[~#\d._-]*$",
    re.IGNORECASE,
)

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


class LoosePatterns(Patterns):
    """Also as people mean them, in a rule where to match too little would expose a file.

    That is in any case, with commas between patterns, with `{a,b}`, and with `[id]` as a folder's name.
    """

    @cached_property
    def readings(self) -> Patterns:
        found = []
        for pattern in self:
            parts = COMMA.split(pattern.lower())
            for reading in dict.fromkeys([pattern.lower(), *chain(*map(_without_braces, parts))]):
                for each in dict.fromkeys([reading, re.sub(r"(?<!\\)[][]", r"\\\g<0>", reading)]):
                    with suppress(ValueError, re.error):  # A reading need not be a pattern.
                        found += [each] if each == pattern or compiled((each,)) else []
        return Patterns(found)

    def match(self, path: str) -> bool:
        is_plain = self == self.readings and path.islower()
        return matches(self, path) or (not is_plain and matches(self.readings, path.lower()))


def _without_braces(pattern: str) -> list[str]:
    parts = re.split(r"{([^{}]*)}", pattern)
    choices = [re.split(", *", part) if at % 2 else [part] for at, part in enumerate(parts)]
    return ["".join(each) for each in islice(product(*choices), _MAX_READINGS)]


def from_root(pattern: str, folder: str, paths: Collection[str]) -> str:
    """Without the way to the project's folder, if that stands in front and makes it match nothing."""
    if len(several := COMMA.split(pattern)) > 1:
        fitted = [from_root(each, folder, paths) for each in several]
        return pattern if fitted == several else ", ".join(fitted)
    sign, parts = "!" * pattern.startswith("!"), pattern.removeprefix("!").split("/")
    rests = ["/".join(parts[at + 1 :]) for at, part in enumerate(parts) if part.lower() == folder.lower()]
    if not rests or matches_any(pattern, paths):
        return pattern
    fitting = [f"{sign}/{rest}" for rest in rests[:8] if rest and matches_any(f"/{rest}", paths)]
    return fitting[0] if len(fitting) == 1 else pattern


def matches_any(pattern: str, paths: Iterable[str]) -> bool:
    return any(map(LoosePatterns([pattern.removeprefix("!")]).match, paths))


@lru_cache(maxsize=8192)
def original_of(path: str) -> str:
    """The file or folder that this would be a copy or a backup of: `.env` for `.env~` or `..env.swp`."""
    start = path.rfind("/", 0, -1) + 1
    return path[:start] + (_COPY_MARKS.sub("", path[start:][:255]) or path[start:])


def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    return (patterns if isinstance(patterns, Patterns) else Patterns(patterns)).spec


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return compiled(patterns).match_file(unicodedata.normalize("NFC", path))
