"""Keeps tool results from flooding the model's context."""

from collections.abc import Iterable

RESULT_LIMIT = 20_000
"""Characters in any one result. Tools stay below it by themselves, and say how to get the rest."""

PAGE = 16_000


def clip(text: str, limit: int = RESULT_LIMIT) -> str:
    """Keep the start and the end: an error's cause is in one or the other."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[... {len(text) - head - tail:,} characters left out ...]\n{text[-tail:]}"


def page(items: Iterable[str], limit: int = PAGE) -> list[str]:
    """The first items that fit together, and always at least one."""
    kept: list[str] = []
    for item in items:
        limit -= len(item) + 1
        if limit < 0 and kept:
            break
        kept.append(item)
    return kept
