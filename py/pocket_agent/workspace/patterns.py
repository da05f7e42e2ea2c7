"""Gitignore-style patterns on normalised paths."""

import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@lru_cache(maxsize=256)
def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(unicodedata.normalize("NFC", pattern) for pattern in patterns)


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return compiled(patterns).match_file(unicodedata.normalize("NFC", path))
