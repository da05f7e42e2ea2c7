"""The trace: each event of the log appends to it, and nothing is redrawn."""

import asyncio
import json
import time
from collections.abc import Sequence

from js import requestAnimationFrame
from pyodide.ffi import create_proxy

from pocket_agent.briefing.context import describe_trim
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.verdict.cost import describe_usage, dollars
from pocket_agent.verdict.summary import ending
from pocket_agent.web.browser.actions import listen, route, spawn
from pocket_agent.web.browser.dom import Element, Memo, button, fill, h
from pocket_agent.web.panels.code import short_diff
from pocket_agent.web.panels.notices import warning
from pocket_agent.web.state.run.session import Session
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import GAPS
from pocket_agent.workspace.text import clip, listed, reveal

_SPEAKERS = {
    "person": "You",
    "nudge": "Nudge to the model",
    "warning": "Warning to the model",
    "undo": "Undo",
    "hand_edit": "To the model",
    "limit": "To the model",
    "policy": "To the model",
    "context": "To the model",
}
_REVIEWERS = {"person": "the reviewer", "auto-approve": "Auto-approve", "grant": "a grant", "policy": ""}
_MAX_TEXT_LENGTH = 30_000
_MAX_EAGER_DIFF_BYTES = 100_000
"""Bytes. To compare larger files would hold up the run."""


class TraceView:
    def __init__(self, host: Element) -> None:
        self._host, self._is_new = host, Memo()
        host.tabIndex = 0
        self._position: int = 0
        self._awaited, self._search = _AwaitedStep(), SearchStatus()
        self._following, self._scroll_is_due, self._scrolled_to = True, False, 0
        self._scroll = create_proxy(self._scroll_to_end)
        listen(host, "scroll", self._note_scroll)
        route(host, {"diff": self._draw_diff})

    def show(self, log: Log, position: int, session: Session | None) -> None:
        """What happened after the first `position` events is hidden."""
        if self._is_new("log", log):
            self._start_again()
        for event in log.events[self._count :]:
            self._follow(event)
        if position != self._position:
            for at, element in self._drawn:
                if min(position, self._position) < at <= max(position, self._position):
                    element.hidden = at > position
            self._position, self._following = position, True
            self._keep_end_in_view()
        # A card or a tray that comes up below takes some of the room.
        has_moved = self._is_new("room", session and (session.pending, session.running))
        has_moved |= self._search.show(self._open_calls[0] if self._open_calls else self._host, session)
        if self._awaited.show(self._host, session) or has_moved:
            self._keep_end_in_view()

    def clear(self) -> None:
        if self._is_new("log", None):
            self._awaited.show(self._host, None)
            self._search.show(self._host, None)
            self._start_again()

    def _start_again(self) -> None:
        fill(self._host)
        self._drawn: list[tuple[int, Element]] = []
        self._open_calls: list[Element] = []
        self._undrawn: list[tuple[Element, Sequence[Edit]]] = []
        self._proposed: Sequence[Edit] = ()
        self._count = self._position = self._steps = self._scrolled_to = 0
        self._following = True

    def _follow(self, event: ev.Event) -> None:
        self._count = self._position = self._count + 1
        match event:
            case ev.RunStarted(project, task, opened=opened):
                self._task = task
                if opened and (edits := project.files.changes_since(opened)):
                    self._add(h("div.aside", self._diff("Changed before this run", edits, is_open=False)))
            case ev.AgentStarted(model, missing_tools=missing, added_tools=added):
                if self._task != DEFAULT_TASK and not self._steps:
                    self._aside("person", f"Task: {self._task}")
                brings = f", which adds {listed([tool.name for tool in added])} to the tools" if added else ""
                self._aside("", f"{'Continued' if self._steps else 'Started'} with {model}{brings}.")
                if missing:
                    self._aside(
                        "warning", f"These custom tools are not available here: {', '.join(missing)}."
                    )
            case ev.LimitsChanged(steps, budget, cost):
                limits = [f"{n:,} {unit}" for n, unit in ((steps, "steps"), (budget, "tokens")) if n]
                limits += [dollars(cost)] if cost else []
                self._aside("", f"The run may now take {' and '.join(limits) or 'what it needs'} in all.")
            case ev.ModelReplied():
                self._add_step(event)
            case ev.Noticed(kind, text, usage):
                self._aside(kind, f"{text} It used {describe_usage(usage)}." if usage else text)
            case ev.ContextTrimmed():
                self._aside("", describe_trim(event))
            case ev.MessageSent("opening" | "instructions" as kind, text, paths):
                what = paths[0] if paths else "the files' names and the first test results"
                title = h("summary", f"Sent with the task: {what[:100]}")
                self._add(
                    h(
                        "details.opening",
                        title,
                        h("pre", _shown(text), tabindex=0),
                        open=kind == "instructions",
                    )
                )
            case ev.MessageSent(kind, text) if self._steps or kind != "hand_edit":
                self._aside(kind, f"{_SPEAKERS[kind]}: {text}")
            case ev.ReviewAsked(review):
                self._proposed = review.edits
            case ev.Decided() if self._open_calls:
                if self._proposed and not event.allowed:
                    self._add(self._diff("Not applied", self._proposed), self._open_calls[0])
                for text in event.warnings:
                    self._add(warning(text), self._open_calls[0])
                if decision := describe(event):
                    self._add(h("div.decision", _shown(decision)), self._open_calls[0])
                self._proposed = ()
            case ev.FilesChanged(edits, "hand_edit"):
                self._add(h("div.aside.person", self._diff("You changed", edits)))
            case ev.FilesChanged(edits, "edit" | "new_test") if self._open_calls:
                self._add(self._diff("Applied", edits), self._open_calls[0])
            case ev.ToolReturned():
                self._add(_result(event), self._open_calls.pop(0))
            case ev.GapAccepted(kind):
                self._aside("person", f"You accepted that {GAPS[kind]}.")
            case ev.RunEnded(error=error):
                self._aside("failure" if error else "", error.message if error else ending(event))

    def _add_step(self, event: ev.ModelReplied) -> None:
        self._steps += 1
        reply, cost = event.reply, f"{event.seconds * 1000:,.0f} ms"
        if reply.usage:
            cost = f"{describe_usage(reply.usage)} · {cost}"
        self._open_calls = [_call_card(call) for call in reply.calls]
        thinking = reply.thinking and h(
            "details.thinking", h("summary", "Thinking"), h("p", _shown(reply.thinking)), open=True
        )
        title = _step_title(self._steps, h("span", cost))
        self._add(h("div", title, thinking, reply.text and h("p", _shown(reply.text)), *self._open_calls))

    def _diff(self, what: str, edits: Sequence[Edit], *, is_open: bool = True) -> Element:
        title = f"{what}: {listed([edit.path for edit in edits])}"
        if (
            is_open
            and not edits[10:]
            and sum(len(e.before or b"") + len(e.after or b"") for e in edits) < _MAX_EAGER_DIFF_BYTES
        ):
            return h("details.change", h("summary", title), *short_diff(edits), open=True)
        details = h("details.change", h("summary", title, data_action="diff", data_value=len(self._undrawn)))
        self._undrawn.append((details, edits))
        return details

    def _draw_diff(self, index: str) -> None:
        details, edits = self._undrawn[int(index)]
        if details.childElementCount == 1:
            details.append(*short_diff(edits))

    def _aside(self, kind: str, text: str) -> None:
        self._add(h(f"div.aside.{kind}", _shown(text)))

    def _add(self, element: Element, parent: Element = None) -> None:
        (parent or self._host).append(element)
        self._drawn.append((self._count, element))
        self._keep_end_in_view()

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


class _AwaitedStep:
    """A reply as it arrives, under a timer. It gives way to the logged reply."""

    def __init__(self) -> None:
        self._element, self._is_new = h("div"), Memo()
        self._ticking: asyncio.Task[None] | None = None

    def show(self, host: Element, session: Session | None) -> bool:
        """Whether anything was drawn."""
        asked_at = session.asked_at if session else None
        # A retry is logged as an event, and begins the reply again.
        if is_new := self._is_new("step", session and asked_at and (asked_at, len(session.log.events))):
            self._element.remove()
            if self._ticking:
                self._ticking.cancel()
            if session and asked_at is not None:
                timer, self._fragments = h("span", role="timer"), 0
                fill(self._element, _step_title(session.log.steps + 1, timer), h("p.thinking"), h("p"))
                host.append(self._element)
                self._ticking = spawn(self._tick(timer, asked_at), eager_start=True)
        if not (session and asked_at is not None and (news := session.fragments[self._fragments :])):
            return is_new
        for fragment in news:
            self._element.children[1 if fragment.kind == "thinking" else 2].append(reveal(fragment.text))
        self._fragments += len(news)
        return True

    async def _tick(self, timer: Element, since: float) -> None:
        while True:
            seconds = time.monotonic() - since
            timer.textContent = (
                f"{'Writing' if self._fragments else 'Waiting for the model'}… {int(seconds)} s"
            )
            await asyncio.sleep(1 - seconds % 1)


class SearchStatus:
    """How far `search_fixes` has come. It gives way to the result."""

    def __init__(self) -> None:
        self._bar, self._text, self._is_new = h("progress", aria_label="Search"), h("span"), Memo()
        self._element = h("div.search", self._bar, self._text)

    def show(self, host: Element, session: Session | None) -> bool:
        """Whether it has just appeared."""
        if not (session and (progress := session.search)):
            if self._is_new("shown", False):
                self._element.remove()
            return False
        if self._is_new("progress", progress):
            fill(self._text, progress.text)
            if progress.total:
                self._bar.max, self._bar.value = progress.total, progress.done
            else:
                self._bar.removeAttribute("value")
        if has_appeared := self._is_new("shown", True, session.log):
            host.append(self._element)
        return has_appeared


def _step_title(step: int, detail: Element) -> Element:
    saw = button("What the model saw", "prompt", step, aria_label=f"What the model saw at step {step}")
    return h("div.step-title", h("b", f"Step {step}"), saw, detail)


def _result(event: ev.ToolReturned) -> Element:
    result = event.result
    gist = result.content.strip().partition("\n")[0][:100]
    if (more := result.content.strip().count("\n")) and not result.is_error:
        gist += f" … {more + 1} lines"
    elapsed = h("span.elapsed", f"{event.seconds * 1000:,.0f} ms")
    summary = h("summary", elapsed, h("span.error", "✗ ", gist) if result.is_error else gist)
    return h("details", summary, h("pre", _shown(result.content)))


def _call_card(call: ToolUse) -> Element:
    arguments = call.arguments and h("pre", pretty(call.arguments))
    return h("div.call", h("code.name", _shown(call.name)), arguments, data_tool=call.name)


def pretty(value: object) -> str:
    return _shown(json.dumps(value, indent=2, ensure_ascii=False))


def _shown(text: str) -> str:
    return clip(text.strip("\n"), _MAX_TEXT_LENGTH)


def describe(decided: ev.Decided) -> str:
    """What became of a call, where that is worth a line in the trace."""
    who = _REVIEWERS[decided.by]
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
