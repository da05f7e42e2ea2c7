"""JSON text: written so that any file or database can hold it, and read without trusting it."""

import json
import math
import re
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.json_text import nests_deeper_than

DEEPEST = 100

# UTF-8 cannot hold a lone surrogate. Editors and terminals act on the others.
_FRAGILE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def write_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def read_json(text: str) -> Any:
    """Raises an `InputError` that goes on from "The trace"."""
    if nests_deeper_than(text, DEEPEST):
        raise InputError(f"is nested more than {DEEPEST} levels deep.")
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        in_last_token = not re.search(r'[][{}",]', text[error.pos :])
        if error.msg.startswith("Unterminated string") or (in_last_token and error.msg != "Extra data"):
            raise InputError("is cut off: it ends in the middle.") from None
        raise InputError(f"is not valid JSON at line {error.lineno}, column {error.colno}.") from None
    except ValueError:
        raise InputError("holds a number that is too large, or not a number.") from None


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(literal)
    return number
