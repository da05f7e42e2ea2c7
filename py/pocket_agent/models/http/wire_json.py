"""JSON from a server, where any field may hold anything."""

import json
from typing import Any

from pocket_agent.json_text import JsonObject, parse, plain_object

MAX_DEPTH = 32


def parse_or_none(text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        return None


def storable(value: JsonObject) -> JsonObject:
    """Empty unless it can be written as standard JSON in UTF-8, and so kept in a trace and sent back."""
    return plain_object(value, MAX_DEPTH) or {}


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def as_object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 10**9 else None


def as_dollars(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 10**9 else None
