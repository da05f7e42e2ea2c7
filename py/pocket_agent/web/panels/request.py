"""A request to the model as elements: all that it is sent, and nothing that it is not."""

from pocket_agent.core.messages import Text, ToolResult, ToolSpec, ToolUse
from pocket_agent.web.browser.dom import Element, h
from pocket_agent.web.panels.trace import pretty
from pocket_agent.web.state.run.request import Request, SentMessage
from pocket_agent.workspace.text import plural


def system_and_tools(request: Request) -> list[Element]:
    prompt = request.prompt
    return [
        h(
            "details",
            h("summary", "System prompt", token_count(request.system_tokens)),
            h("pre.plain", prompt.system),
        ),
        h(
            "details",
            h("summary", plural(len(prompt.tools), "tool definition"), token_count(request.tool_tokens)),
            *map(_tool, prompt.tools),
        ),
    ]


def messages(request: Request) -> list[Element]:
    stubs = request.stubs
    return [_message(each, stubs) for each in request.messages]


def token_count(count: int, kind: str = "") -> Element:
    return h("span.hint", f" about {count:,}{kind} tokens")


def _tool(tool: ToolSpec) -> Element:
    return h("pre.plain", pretty({"name": tool.name, "description": tool.description, "schema": tool.schema}))


def _message(sent: SentMessage, stubs: set[str]) -> Element:
    role = sent.message.role
    reasoning = sent.reasoning and h(
        "div",
        h("p.hint", "reasoning, sent back as the provider gave it"),
        h("pre.plain", pretty(sent.reasoning)),
    )
    return h(
        f"div.message.{role}{'.new' if sent.is_new else ''}",
        h("p.row", h("b", role), sent.is_new and h("span.chip", "new"), token_count(sent.tokens)),
        reasoning,
        *(_block(block, stubs) for block in sent.message.blocks),
    )


def _block(block: Text | ToolUse | ToolResult, stubs: set[str]) -> Element:
    match block:
        case Text(text):
            kind, content = "text", text
        case ToolUse(id, name, arguments):
            kind, content = f"tool_use {id}", f"{name} {pretty(arguments)}"
        case ToolResult(call_id, text, is_error):
            kind, content = f"tool_result for {call_id}{', an error' if is_error else ''}", text
            kind += ", trimmed to a stub" if text in stubs else ""
    return h("div", h("p.hint", kind), h("pre.plain", content))
