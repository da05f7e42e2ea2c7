"""JSON text: written so that any file or database can hold it, and read without trusting it."""

import json
import math
import re
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.json_text import outline

DEEPEST = 100
MAX_EVENTS = 100_000

# Editors and terminals act on these.
_FRAGILE = re.compile("[\x7f-\x9f\u2028\u2029]")


def write_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def read_json(text: str) -> Any:
    """Raises an `InputError` that goes on from "The trace"."""
    _check_outline(text)
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        in_last_token = not re.search(r'[][{}",]', text[error.pos :])
        if error.msg.startswith("Unterminated string") or (in_last_token and error.msg != "Extra data"):
            raise InputError("is cut off: it ends in the middle.") from None
        raise InputError(f"is not valid JSON at line {error.lineno}, column {error.colno}.") from None
    except ValueError:
        raise InputError("holds a number that is too large, or not a number.") from None


def _check_outline(text: str) -> None:
    """Before parsing, which can take 30 times the memory of the text."""
    events, in_events = 1, False  # They are the only list at the top.
    room = 1_000_000 + len(text) // 40  # For objects and lists. A test's result has some 60 characters.
    for mark, depth in outline(text):
        if mark in "[{" and (room := room - 1) < 0:
            raise InputError("has far more objects and lists than a trace of its size could have.")
        if depth > DEEPEST:
            raise InputError(f"is nested more than {DEEPEST} levels deep.")
        if depth == 1:
            in_events = False
        elif depth == 2:
            in_events |= mark == "["
            if in_events and mark == "," and (events := events + 1) > MAX_EVENTS:
                raise InputError(f"has over {MAX_EVENTS:,} events, which is more than a trace may have.")


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(literal)
    return number
