"""Lets a reply into the log only in a form that JSON gives back unchanged.

A trace must load again, and the next request must be sendable, whatever the model sent.
"""

import json
from dataclasses import replace
from typing import Any

from pocket_agent.core.limits import MOST
from pocket_agent.core.messages import JsonObject, Opaque, Reply, Text, ToolUse, Usage

_DEEPEST_ARGUMENTS = 50
_DEEPEST_PAYLOAD = 80


def sanitise_reply(reply: Reply) -> Reply:
    blocks = tuple(Text(_joined(b.text)) if isinstance(b, Text) else _call(b) for b in reply.blocks)
    return Reply(blocks, _joined(reply.thinking), _usage(reply.usage), _opaque(reply.opaque))


def _call(call: ToolUse) -> ToolUse:
    call = replace(call, id=_joined(call.id), name=_joined(call.name), malformed=_joined(call.malformed))
    if (arguments := _plain(call.arguments, _DEEPEST_ARGUMENTS)) is None:
        problem = f"They must be a JSON object with finite numbers, at most {_DEEPEST_ARGUMENTS} levels deep."
        return replace(call, arguments={}, malformed=problem)
    return replace(call, arguments=arguments)


def _opaque(opaque: Opaque | None) -> Opaque | None:
    payload = _plain(opaque.payload, _DEEPEST_PAYLOAD) if opaque else None
    return Opaque(opaque.provider, payload) if opaque and payload is not None else None


def _usage(usage: Usage | None) -> Usage | None:
    counts = (usage.input, usage.output, usage.cached) if usage else ()
    return usage if all(type(count) is int and 0 <= count <= MOST for count in counts) else None


def _plain(value: Any, deepest: int) -> JsonObject | None:
    level = [value]
    for _ in range(deepest):
        groups = (each.values() if isinstance(each, dict) else each for each in level if _nests(each))
        level = [item for group in groups for item in group]
    if not isinstance(value, dict) or any(map(_nests, level)):
        return None
    try:
        return dict(json.loads(json.dumps(value, allow_nan=False)))
    except (TypeError, ValueError):
        return None


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list | tuple)


def _joined(text: str) -> str:
    """A stream can deliver the two halves of an emoji apart."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
