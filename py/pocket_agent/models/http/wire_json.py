"""JSON from a server or a loaded trace, where any field may hold anything."""

import json
import math
import re
from itertools import accumulate
from typing import Any

from pocket_agent.core.messages import JsonObject

MAX_DEPTH = 64

_SURROGATE = re.compile("[\ud800-\udfff]")


def nests_deeper_than(text: str, levels: int) -> bool:
    """Ask before parsing: the parser recurses, and running out of stack can kill the browser's Python."""
    if text.count("[") + text.count("{") <= levels:
        return False
    outside_strings = text.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    brackets = re.findall(r"[][{}]", "".join(outside_strings))
    return any(depth > levels for depth in accumulate(1 if each in "[{" else -1 for each in brackets))


def parse(text: str) -> Any:
    """Raises `ValueError`."""
    if nests_deeper_than(text, MAX_DEPTH):
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    return json.loads(text)


def parse_or_none(text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        return None


def is_storable(value: object, max_depth: int = 32) -> bool:
    """Whether it can be written as standard JSON in UTF-8, and so kept in a trace and sent back."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return max_depth > 0 and all(is_storable(item, max_depth - 1) for item in value)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    return value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in two fragments, and replace lone ones, which UTF-8 cannot hold."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: object) -> bytes:
    return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def as_object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 10**9 else None
