"""Tool calls that come back as text, because the server did not recognise them."""

import re
from collections.abc import Collection, Sequence

from pocket_agent.core.messages import Reply, ToolSpec
from pocket_agent.models.http.wire_json import as_object, as_text, parse_or_none

_WRAPPERS = (("<tool_call>", "</tool_call>"), ("```", "```"))

# What opens a call for Qwen and Hermes, Llama, Mistral, DeepSeek, MiniMax and gpt-oss, or else bare JSON.
_OPENING = (
    r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|tool\u2581call\u2581begin|invoke name="
    r'|to=functions\.|(?:^|</think>)[\s\[]{0,20}\{\s{0,20}"(?:name|type)"'
)


def whole_call(text: str, offered: Collection[str]) -> tuple[str, object] | None:
    """The name and arguments, if the whole text is one call to an offered tool, as small models write."""
    text = text.strip()
    for opening, closing in _WRAPPERS * 2:
        if text.startswith(opening) and text.endswith(closing):
            text = re.sub(r"^[a-z_]*", "", text[len(opening) : -len(closing)]).strip()
    call = as_object(parse_or_none(text))
    name = as_text(call.get("name"))
    if name not in offered or not set(call) <= {"name", "arguments", "parameters", "type", "id"}:
        return None
    return name, call.get("arguments", call.get("parameters"))


def has_call_as_text(reply: Reply, tools: Sequence[ToolSpec]) -> bool:
    """This only leads to advice. Such a call is never run, since it may be no more than a quotation."""
    if reply.calls or not tools:
        return False
    names = "|".join(re.escape(tool.name) for tool in tools)
    pattern = rf"(?:{_OPENING}).{{0,60}}?\b(?:{names})\b"
    return bool(re.search(pattern, reply.text.strip() or reply.thinking, re.DOTALL | re.MULTILINE))
