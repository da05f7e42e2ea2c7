"""What the model saw: the whole request of one step."""

from pocket_agent.briefing.context import describe_trim
from pocket_agent.core.events import ContextTrimmed
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Text, ToolResult, ToolSpec, ToolUse
from pocket_agent.web.browser.dom import Element, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.panels.trace import pretty
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.request import SentMessage, request_at
from pocket_agent.workspace.text import plural, reveal


class PromptDialog:
    def __init__(self, _page: PageState) -> None:
        self._dialog = Dialog(wide=True)

    def open(self, log: Log, step: int) -> None:
        request = request_at(log, step := max(step, 1))
        prompt, new = request.prompt, [each for each in request.messages if each.is_new]
        stubs = request.stubs
        counted = request.counted and f" The provider counted {request.counted:,} in all."
        self._dialog.open(
            f"What the model saw at step {step}",
            h(
                "p.muted",
                "A model remembers nothing, so all of this is sent again at every step, in the provider's "
                "own format. Tokens are estimated here from the length of the text.",
                counted,
            ),
            request.trims and h("p.aside", _trimmed(request.trims)),
            h(
                "details",
                h("summary", "System prompt", _tokens(request.system_tokens)),
                h("pre.plain", reveal(prompt.system)),
            ),
            h(
                "details",
                h("summary", plural(len(prompt.tools), "tool definition"), _tokens(request.tool_tokens)),
                *map(_tool, prompt.tools),
            ),
            h(
                "h3",
                f"{plural(len(request.messages), 'message')}, {len(new)} of them new",
                _tokens(sum(each.tokens for each in new), " new"),
            ),
            *(_message(each, stubs) for each in request.messages),
        )
        if step > 1 and (first := self._dialog.body.querySelector(".message.new")):
            first.scrollIntoView(block="center")


def _trimmed(trims: list[ContextTrimmed]) -> str:
    lead = "This conversation has been trimmed"
    lead += " once." if len(trims) == 1 else f" {len(trims):,} times. This was the last:"
    return f"{lead} {describe_trim(trims[-1])} The trace still has it all."


def _tokens(count: int, kind: str = "") -> Element:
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
        h("p.row", h("b", role), sent.is_new and h("span.chip", "new"), _tokens(sent.tokens)),
        reasoning,
        *(_block(block, stubs) for block in sent.message.blocks),
    )


def _block(block: Text | ToolUse | ToolResult, stubs: set[str]) -> Element:
    match block:
        case Text(text):
            kind, content = "text", reveal(text)
        case ToolUse(id, name, arguments):
            kind, content = f"tool_use {id}", f"{reveal(name)} {pretty(arguments)}"
        case ToolResult(call_id, text, is_error):
            kind, content = f"tool_result for {call_id}{', an error' if is_error else ''}", reveal(text)
            kind += ", trimmed to a stub" if text in stubs else ""
    return h("div", h("p.hint", reveal(kind)), h("pre.plain", content))
