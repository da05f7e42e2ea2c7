"""The trace: each event of the log appends to it, and nothing is redrawn."""

import json

from js import requestAnimationFrame
from pyodide.ffi import create_proxy

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, ToolUse
from pocket_agent.verdict.summary import ENDINGS
from pocket_agent.web.actions import listen
from pocket_agent.web.dom import Element, fill, h
from pocket_agent.workspace.text import clip, reveal

_SPEAKERS = {
    "person": "You",
    "nudge": "Nudge to the model",
    "warning": "Warning to the model",
    "undo": "Undo",
}
_ANSWERERS = {"person": "the reviewer", "auto-approve": "Auto-approve", "grant": "a grant", "policy": ""}
_LONGEST = 30_000


class TraceView:
    def __init__(self, host: Element) -> None:
        self._host = host
        host.tabIndex = 0
        self._drawn: list[tuple[int, Element]] = []
        self._open_calls: list[Element] = []
        self._draft: Element = None
        self._position = self._steps = 0
        self._following, self._scroll_is_due, self._scrolled_to = True, False, 0
        self._scroll = create_proxy(self._scroll_to_end)
        listen(host, "scroll", self._note_scroll)

    def show(self, log: Log) -> None:
        fill(self._host)
        self._drawn, self._open_calls, self._draft = [], [], None
        self._position = self._steps = self._scrolled_to = 0
        self._following = True
        for event in log.events:
            self.follow(event)

    def reveal_up_to(self, position: int) -> None:
        """Hide what happened after the first `position` events."""
        for at, element in self._drawn:
            if min(position, self._position) < at <= max(position, self._position):
                element.hidden = at > position
        self._position, self._following = position, True
        self._keep_end_in_view()

    def follow(self, event: ev.Event) -> None:
        self._position += 1
        match event:
            case ev.AgentStarted(model, missing_tools=missing):
                self._aside("", f"{'Continued' if self._steps else 'Started'} with {model}.")
                if missing:
                    self._aside(
                        "warning", f"These custom tools are not available here: {', '.join(missing)}."
                    )
            case ev.ModelReplied():
                self._drop_draft()
                self._add_step(event)
            case ev.Noticed(kind, text):
                self._aside(kind, text)
            case ev.MessageSent(kind, text):
                self._aside(kind, f"{_SPEAKERS[kind]}: {text}")
            case ev.Decided() if self._open_calls and (decision := describe(event)):
                self._add(h("div.decision", _shown(decision)), self._open_calls[0])
            case ev.ToolReturned(result, seconds):
                gist = result.content.strip().partition("\n")[0][:100]
                if (more := result.content.strip().count("\n")) and not result.is_error:
                    gist += f" … {more + 1} lines"
                summary = h(
                    "summary",
                    h("span.elapsed", f"{seconds * 1000:,.0f} ms"),
                    h("span.error", "✗ ", gist) if result.is_error else gist,
                )
                self._add(h("details", summary, h("pre", _shown(result.content))), self._open_calls.pop(0))
            case ev.RunEnded(status, error):
                self._drop_draft()
                self._aside("failure" if error else "", error.message if error else ENDINGS[status])

    def stream(self, fragment: Fragment) -> None:
        """Show a reply as it arrives. The draft gives way to the logged reply."""
        if fragment.kind == "retry":
            self._drop_draft()
        elif fragment.kind != "warning":
            if self._draft is None:
                title = h("div.step-title", h("b", f"Step {self._steps + 1}"), "writing…")
                self._draft = h("div", title, h("p.thinking"), h("p"))
                self._host.append(self._draft)
            self._draft.children[1 if fragment.kind == "thinking" else 2].append(fragment.text)
            self._keep_end_in_view()

    def _add_step(self, event: ev.ModelReplied) -> None:
        self._steps += 1
        reply, cost = event.reply, f"{event.seconds * 1000:,.0f} ms"
        if usage := reply.usage:
            cached = f" ({usage.cached:,} cached)" if usage.cached else ""
            cost = f"{'about ' if usage.estimated else ''}{usage.total:,} tokens{cached} · {cost}"
        self._open_calls = [_call_card(call) for call in reply.calls]
        thinking = reply.thinking and h(
            "details.thinking", h("summary", "Thinking"), h("p", _shown(reply.thinking)), open=True
        )
        title = h("div.step-title", h("b", f"Step {self._steps}"), h("span", cost))
        self._add(h("div", title, thinking, reply.text and h("p", _shown(reply.text)), *self._open_calls))

    def _aside(self, kind: str, text: str) -> None:
        self._add(h(f"div.aside.{kind}", _shown(text)))

    def _add(self, element: Element, parent: Element = None) -> None:
        (parent or self._host).append(element)
        self._drawn.append((self._position, element))
        self._keep_end_in_view()

    def _drop_draft(self) -> None:
        if self._draft is not None:
            self._draft.remove()
            self._draft = None

    def _keep_end_in_view(self) -> None:
        # Measuring forces a layout, so it is done once a frame and not once an event.
        if self._following and not self._scroll_is_due:
            self._scroll_is_due = True
            requestAnimationFrame(self._scroll)

    def _scroll_to_end(self, _time: float) -> None:
        self._scroll_is_due = False
        self._host.scrollTop = self._host.scrollHeight
        self._scrolled_to = self._host.scrollTop

    def _note_scroll(self, _event: object) -> None:
        """Someone who scrolls up to read is left there, until they return to the end."""
        host = self._host
        at_end = host.scrollHeight - host.scrollTop - host.clientHeight < 40
        self._following = at_end or (self._following and host.scrollTop >= self._scrolled_to)


def _call_card(call: ToolUse) -> Element:
    arguments = call.arguments and h("pre", pretty(call.arguments))
    return h("div.call", h("code.name", _shown(call.name)), arguments, data_tool=call.name)


def pretty(value: object) -> str:
    return _shown(json.dumps(value, indent=2, ensure_ascii=False))


def _shown(text: str) -> str:
    return reveal(clip(text.strip("\n"), _LONGEST))


def describe(decided: ev.Decided) -> str:
    """What became of a call, where that is worth a line in the trace."""
    who = _ANSWERERS[decided.by]
    match decided.status:
        case "denied":
            return f"Denied by {decided.rule}"
        case "rejected":
            # The policy stands in for a reviewer where there is nobody to ask.
            return f"Rejected by {who}" if who else f"Rejected. {decided.note}"
        case "ok" if who:
            return f"{'Amended and approved' if decided.amended else 'Approved'} by {who}"
        case "ok" if decided.is_edit:
            return f"Allowed by {decided.rule}"
    return ""
