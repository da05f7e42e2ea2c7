"""What the model saw: the whole request of one step."""

from pocket_agent.core.log import Log
from pocket_agent.core.messages import Text, ToolResult, ToolSpec, ToolUse
from pocket_agent.traces.timeline import prompt_at
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import Element, h, plural
from pocket_agent.web.trace_view import pretty
from pocket_agent.workspace.text import reveal


class PromptDialog:
    def __init__(self) -> None:
        self._dialog = Dialog(wide=True)

    def open(self, record: Log, step: int) -> None:
        step = max(step, 1)
        prompt = prompt_at(record, step) if record.steps else record.prompt
        messages = (
            h(f"div.message.{message.role}", h("b", message.role), *map(_block, message.blocks))
            for message in prompt.messages
        )
        self._dialog.open(
            f"What the model saw at step {step}",
            h(
                "p.muted",
                "A model remembers nothing. All of this is sent again at every step, and nothing else is.",
            ),
            h("details", h("summary", "System prompt"), h("pre.plain", reveal(prompt.system))),
            h(
                "details",
                h("summary", plural(len(prompt.tools), "tool definition")),
                *map(_tool, prompt.tools),
            ),
            h("h3", plural(len(prompt.messages), "message")),
            *messages,
        )


def _tool(tool: ToolSpec) -> Element:
    return h("pre.plain", pretty({"name": tool.name, "description": tool.description, "schema": tool.schema}))


def _block(block: Text | ToolUse | ToolResult) -> Element:
    match block:
        case Text(text):
            kind, content = "text", reveal(text)
        case ToolUse(id, name, arguments):
            kind, content = f"tool_use {id}", f"{reveal(name)} {pretty(arguments)}"
        case ToolResult(call_id, text, is_error):
            kind, content = f"tool_result for {call_id}{', an error' if is_error else ''}", reveal(text)
    return h("div", h("p.hint", reveal(kind)), h("pre.plain", content))
