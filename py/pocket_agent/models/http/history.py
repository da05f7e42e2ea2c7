"""Earlier turns, made fit to send. They may come from another model, or from a trace that anyone wrote."""

import hashlib
import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from pocket_agent.core.messages import Message, Text, ToolResult, ToolUse
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.wire_json import as_object, as_text, storable

COMMON_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def new_id(taken: Collection[str]) -> str:
    """Nine letters or digits, which every provider accepts. The same history always gives the same id."""
    ids = (hashlib.sha256(str(n).encode()).hexdigest()[:9] for n in itertools.count(len(taken)))
    return next(candidate for candidate in ids if candidate not in taken)


def conform(messages: Sequence[Message], id_form: Callable[[Message], re.Pattern[str]]) -> list[Message]:
    """With unique ids of the form that the provider takes, valid tool names, and nothing blank.

    A turn's outcome depends only on the turns before it, so caches and signatures stay valid.
    """
    taken: set[str] = set()
    awaited: dict[str, list[str]] = {}
    conformed = []
    for message in messages:
        blocks: list[Text | ToolUse | ToolResult] = []
        for block in message.blocks:
            if isinstance(block, ToolUse):
                fits = id_form(message).fullmatch(block.id) and block.id not in taken
                call_id = block.id if fits else new_id(taken)
                taken.add(call_id)
                awaited.setdefault(block.id, []).append(call_id)
                name = re.sub(r"[^A-Za-z0-9_-]", "_", block.name)[:64] or "unnamed"
                blocks.append(ToolUse(call_id, name, {} if block.malformed else storable(block.arguments)))
            elif isinstance(block, ToolResult):
                call_id = (awaited.get(block.call_id) or [block.call_id]).pop(0)
                content = block.content if block.content.strip() else "(no output)"
                blocks.append(ToolResult(call_id, content, block.is_error))
            elif block.text.strip():
                blocks.append(block)
        if blocks:
            conformed.append(replace(message, blocks=tuple(blocks)))
    return conformed


def own_payload(message: Message, provider: str) -> JsonObject | None:
    """The turn's opaque payload, if this very provider made it."""
    if message.opaque is None or message.opaque.provider != provider:
        return None
    return storable(message.opaque.payload)


def result_text(result: ToolResult) -> str:
    """For the protocols whose tool results have no error flag."""
    return f"Error: {result.content}" if result.is_error else result.content


def restore(
    layout: object,
    plain: list[JsonObject],
    is_reasoning: Callable[[JsonObject], bool],
    marks: Mapping[str, tuple[str, ...]],
) -> list[JsonObject]:
    """The turn in its original order, or just `plain` if the layout does not fit it.

    A layout lists the turn's reasoning in full, and for each other block only its type and the fields
    that `marks` names. So a payload can never add text or a call that the trace does not show.
    """
    restored = []
    waiting = list(plain)
    for entry in map(as_object, layout if isinstance(layout, list) else []):
        if is_reasoning(entry):
            restored.append(entry)
        elif waiting and entry.get("type") == waiting[0]["type"]:
            names = marks.get(entry["type"], ())
            restored.append(
                waiting.pop(0) | {name: entry[name] for name in names if as_text(entry.get(name))}
            )
        else:
            return plain
    return plain if waiting else restored
