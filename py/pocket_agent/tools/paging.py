"""Keeps tool results from flooding the model's context."""

from collections.abc import Iterable

PAGE = 16_000
"""Characters. A tool that has more to say stops here, and says how to get the rest."""


def page(items: Iterable[str], limit: int = PAGE) -> list[str]:
    """The first items that fit together, and always at least one."""
    kept: list[str] = []
    for item in items:
        limit -= len(item) + 1
        if limit < 0 and kept:
            break
        kept.append(item)
    return kept
