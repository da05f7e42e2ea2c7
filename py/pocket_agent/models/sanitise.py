"""Lets a reply into the log only in a form that JSON gives back unchanged.

A trace must load again, and the next request must be sendable, whatever the model sent.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pocket_agent.core.limits import MAX_COUNT
from pocket_agent.core.log import Log
from pocket_agent.core.messages import (
    Fragment,
    Opaque,
    Prompt,
    Reply,
    Text,
    ToolSpec,
    ToolUse,
    Usage,
    size_of,
)
from pocket_agent.core.ports import Model, OnFragment
from pocket_agent.json_text import plain_object
from pocket_agent.models.http.wire_json import as_dollars

_MAX_ARGUMENT_DEPTH = 50
_MAX_PAYLOAD_DEPTH = 80
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class SanitisedModel:
    """Any model, with replies that the log can hold, and an estimate where it reports no usage."""

    model: Model
    log: Log

    @property
    def name(self) -> str:
        return self.model.name

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        def pass_on(fragment: Fragment) -> None:
            on_fragment(replace(fragment, usage=_usage(fragment.usage)) if fragment.usage else fragment)

        reply = sanitise_reply(await self.model.reply(prompt, pass_on))
        return replace(reply, usage=reply.usage or _estimate(self.log, reply))


def sanitise_reply(reply: Reply) -> Reply:
    blocks = tuple(block if isinstance(block, Text) else _call(block) for block in reply.blocks)
    return Reply(blocks, reply.thinking, _usage(reply.usage), _opaque(reply.opaque))


def _call(call: ToolUse) -> ToolUse:
    if (arguments := plain_object(call.arguments, _MAX_ARGUMENT_DEPTH)) is None:
        problem = (
            "They must be a JSON object with finite numbers and valid Unicode, "
            f"at most {_MAX_ARGUMENT_DEPTH} levels deep."
        )
        return replace(call, arguments={}, malformed=problem)
    return replace(call, arguments=arguments)


def _opaque(opaque: Opaque | None) -> Opaque | None:
    payload = plain_object(opaque.payload, _MAX_PAYLOAD_DEPTH) if opaque else None
    return Opaque(opaque.provider, payload) if opaque and payload is not None else None


def _usage(usage: Usage | None) -> Usage | None:
    counts = (usage.input, usage.output, usage.cached, usage.cache_written) if usage else ()
    if usage and all(type(count) is int and 0 <= count <= MAX_COUNT for count in counts):
        return replace(usage, cost=as_dollars(usage.cost))
    return None


def size_of_tools(tools: Sequence[ToolSpec]) -> int:
    return sum(len(tool.description) + len(json.dumps(tool.schema)) for tool in tools)


def _estimate(log: Log, reply: Reply) -> Usage:
    sent = len(log.start.system) + size_of_tools(log.tools) + log.conversation.characters
    received = size_of(reply.blocks) + len(reply.thinking)
    return Usage(sent // CHARACTERS_PER_TOKEN, received // CHARACTERS_PER_TOKEN, estimated=True)
