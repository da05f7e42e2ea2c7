"""JSON and text from outside: from a model, a worker or a trace."""

import json
import re
from itertools import accumulate
from typing import Any, Literal

JsonObject = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


def nests_deeper_than(text: str, levels: int) -> bool:
    """Ask before parsing: the parser recurses, and running out of stack can kill the browser's Python."""
    if text.count("[") + text.count("{") <= levels:
        return False
    outside_strings = text.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    brackets = re.findall(r"[][{}]", "".join(outside_strings))
    return any(depth > levels for depth in accumulate(1 if each in "[{" else -1 for each in brackets))


def parse(text: str, levels: int = 64) -> Any:
    """Raises `ValueError`."""
    if nests_deeper_than(text, levels):
        raise ValueError(f"nested more than {levels} levels deep")
    return json.loads(text)


def plain_object(value: object, levels: int) -> JsonObject | None:
    """A copy as standard JSON gives it back, or None if it is no object that JSON can hold."""
    try:
        copy = parse(json.dumps(value, allow_nan=False), levels)
    except (TypeError, ValueError, RecursionError):
        return None
    return copy if isinstance(copy, dict) else None


def well_formed(text: str, lone: Literal["replace", "strict", "surrogatepass"] = "replace") -> str:
    """Join surrogate pairs that a stream delivered apart. `lone` is the error handler for the others."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", lone)
