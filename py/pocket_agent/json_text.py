"""JSON and text from outside: from a model, a worker or a trace."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import is_
from typing import Any, TypeVar

JsonObject = dict[str, Any]
_Value = TypeVar("_Value")

_SLICE = 2**20
_STEPS = {"[": 1, "{": 1, ",": 0, "]": -1, "}": -1}


def outline(text: str) -> Iterator[tuple[str, int]]:
    """The brackets and commas outside strings, each with the depth after it. It takes little memory."""
    text, in_string, depth = text.replace("\\\\", "").replace('\\"', ""), False, 0
    for start in range(0, len(text), _SLICE):
        parts = text[start : start + _SLICE].split('"')
        for mark in re.findall(r"[][{},]", "".join(parts[in_string::2])):
            depth += _STEPS[mark]
            yield mark, depth
        in_string ^= len(parts) % 2 == 0


def parse(text: str, levels: int = 64) -> Any:
    """Raises `ValueError`. The parser recurses, and running out of stack can kill the browser's Python."""
    if text.count("[") + text.count("{") > levels and any(depth > levels for _, depth in outline(text)):
        raise ValueError(f"nested more than {levels} levels deep")
    return json.loads(text)


def plain_object(value: object, levels: int) -> JsonObject | None:
    """A copy as standard JSON in UTF-8 gives it back, or None if it is no object that this can hold."""
    try:
        copy = parse(json.dumps(value, allow_nan=False), levels)
    except (TypeError, ValueError, RecursionError):
        return None
    return copy if isinstance(copy, dict) and well_formed(copy) is copy else None


def well_formed(value: _Value) -> _Value:
    """With text that UTF-8 can hold: halves of a surrogate pair are joined, and a lone one becomes U+FFFD."""

    def mend(each: object) -> object:
        if not isinstance(each, str) or each.isascii() or not re.search("[\ud800-\udfff]", each):
            return each
        return each.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    return transform(value, mend)


def transform(value: _Value, change: Callable[[Any], Any]) -> _Value:
    """Pass all that a value is made of through `change`, from the inside out. What stays is not copied."""
    found: Any = value
    if (kind := type(value)) in (tuple, list, dict):
        old = [*found.items()] if kind is dict else found
        new = [transform(each, change) for each in old]
        found = found if all(map(is_, old, new)) else kind(new)  # type: ignore[call-arg]
    elif names := getattr(kind, "__dataclass_fields__", None):
        parts = ((name, getattr(value, name)) for name in names)
        changed = {name: now for name, part in parts if (now := transform(part, change)) is not part}
        found = replace(found, **changed) if changed else found
    result: _Value = change(found)
    return result
