"""Keeps tool results from flooding the model's context."""

from collections.abc import Iterable

from pocket_agent.core.tool import Outcome
from pocket_agent.json_text import JsonObject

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


def listing(lines: list[tuple[str, str]], remarks: list[str], data: JsonObject) -> Outcome:
    """Each line is what is shown of the project, and a remark on what is not."""
    text = "\n".join([*map("".join, lines), *remarks])
    return Outcome(text, data=data, facts=[shown for shown, _ in lines])
