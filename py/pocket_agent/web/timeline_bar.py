"""Replay: steps through a finished or loaded run, as a debugger does."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from js import document

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import CallStatus
from pocket_agent.traces.timeline import curve, fork, positions
from pocket_agent.web import downloads
from pocket_agent.web.actions import listen, route, spawn
from pocket_agent.web.chart import chart
from pocket_agent.web.columns import Columns
from pocket_agent.web.dom import button, by_id, fill, h
from pocket_agent.web.prompt_dialog import PromptDialog
from pocket_agent.web.session import Session
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import reveal

_SECONDS_PER_POSITION = 0.7
_ANSWERS: dict[CallStatus, str] = {
    "ok": "the call is answered",
    "error": "the call is answered with an error",
    "denied": "the call is denied",
    "rejected": "the call is rejected",
    "interrupted": "the call is not carried out",
}


class TimelineBar:
    """Borrows the session's views while it is open. It runs nothing until Verify is pressed."""

    record: Log

    def __init__(
        self,
        session: Session,
        columns: Columns,
        on_fork: Callable[[Log], Awaitable[None]],
        on_close: Callable[[], object],
    ) -> None:
        self._session, self._columns, self._host = session, columns, by_id("timeline")
        self._prompt = PromptDialog()
        self._playing: asyncio.Task[None] | None = None
        self._verifying: asyncio.Task[None] | None = None
        self._scrubber = h("input", type="range", min=0, aria_label="Position")
        self._play, self._where = button("Play", "play"), h("p", aria_live="polite")
        self._verdict, self._chart = h("p", role="status"), h("div")
        moves = (
            button("First", "first"),
            button("Back", "back"),
            self._play,
            button("Forward", "forward"),
            button("Last", "last"),
        )
        tools = (
            button("What the model saw", "prompt"),
            button("Verify", "verify"),
            button("Fork from here", "fork"),
            button("Export ATIF", "atif"),
            button("Close replay", "close"),
        )
        controls = h("div.stack", h("div.row", *moves, h("span.actions", *tools)), self._scrubber)
        fill(self._host, h("div", controls, self._where, self._verdict), self._chart)
        handlers: dict[str, Callable[..., object]] = {
            "first": lambda: self._jump(0),
            "back": lambda: self._jump(self._index - 1),
            "play": self._toggle_play,
            "forward": lambda: self._jump(self._index + 1),
            "last": lambda: self._jump(len(self._positions)),
            "go_to_step": lambda step: self._jump(
                sum(each.step <= int(step) for each in self._positions) - 1
            ),
            "prompt": lambda: self._prompt.open(self.record, self._positions[self._index].step),
            "verify": self._start_verifying,
            "fork": lambda: on_fork(fork(self.record, self._positions[self._index])),
            "atif": lambda: downloads.export_atif(self.record),
            "close": on_close,
        }
        route(self._host, handlers)
        listen(self._scrubber, "input", lambda _: self._jump(int(self._scrubber.value)))
        listen(document, "keydown", self._press)

    @property
    def is_open(self) -> bool:
        return not self._host.hidden

    def open(self, record: Log, original: Workspace, *, loaded: bool) -> None:
        self.close()
        self.record, self.original, self.loaded = record, original, loaded
        self._positions, self._curve = positions(record), curve(record)
        self._scrubber.max = len(self._positions) - 1
        self._host.hidden = False
        fill(self._verdict)
        self._session.trace.show(record)
        self._go(len(self._positions))
        self._scrubber.focus()

    def close(self) -> None:
        self._pause()
        if self._verifying:
            self._verifying.cancel()
        if self.is_open:
            self._session.review.show_recorded("", ())
        self._host.hidden = True

    def _jump(self, index: int) -> None:
        self._pause()
        self._go(index)

    def _go(self, index: int) -> None:
        self._index = index = min(max(index, 0), len(self._positions) - 1)
        position = self._positions[index]
        past = Log(self.record.events[: position.events])
        latest = past.events[self._positions[index - 1].events :] if index else []
        self._columns.show(past, self.original, recorded=True)
        self._session.trace.reveal_up_to(position.events)
        self._show_diff(past, latest)
        where = f"Step {position.step} of {self.record.steps}: {_what_happened(past)}"
        self._scrubber.value = index
        self._scrubber.setAttribute("aria-valuetext", where)
        fill(self._where, where)
        fill(self._chart, chart([self._curve], cursor=position.step))

    def _show_diff(self, past: Log, latest: list[ev.Event]) -> None:
        change = next((event for event in latest if isinstance(event, ev.FilesChanged)), None)
        edits = past.pending.edits if past.pending else change.edits if change else ()
        self._session.review.show_recorded("Proposed for" if past.pending else "Applied to", edits)
        decided = [file for event in latest if isinstance(event, ev.Decided) for file in event.files]
        for path in [edit.path for edit in edits] or [file.path for file in decided]:
            self._columns.files.select(path)

    def _press(self, event: Any) -> None:
        move = {"ArrowLeft": -1, "ArrowRight": 1}.get(getattr(event, "key", ""))
        modified = move and (event.altKey or event.metaKey or event.ctrlKey)
        if (
            move
            and not modified
            and self.is_open
            and not event.target.closest("input, select, textarea, dialog")
        ):
            event.preventDefault()
            self._jump(self._index + move)

    def _toggle_play(self) -> None:
        if self._playing:
            self._pause()
        else:
            self._playing, self._play.textContent = spawn(self._play_on()), "Pause"

    async def _play_on(self) -> None:
        last = len(self._positions) - 1
        self._go(0 if self._index == last else self._index + 1)
        while self._index < last:
            await asyncio.sleep(_SECONDS_PER_POSITION)
            self._go(self._index + 1)
        self._pause()

    def _pause(self) -> None:
        if self._playing:
            self._playing.cancel()
        self._playing, self._play.textContent = None, "Play"

    def _start_verifying(self) -> None:
        if not self._verifying or self._verifying.done():
            self._verifying = spawn(self._verify())

    async def _verify(self) -> None:
        from pocket_agent.traces.replay import replay

        def progress(step: int) -> None:
            fill(self._verdict, f"Running the recorded calls again: step {step} of {self.record.steps}…")

        progress(0)
        try:
            report = await replay(self.record, self._session.runner, progress)
        finally:
            fill(self._verdict)
        caveat = report.caveat and h("span", f" {reveal(report.caveat)}")
        if difference := report.difference:
            self._jump(sum(each.events <= difference.event for each in self._positions))
            fill(
                self._verdict,
                h("span.error", f"✗ The replay differs at step {difference.step}. {reveal(difference.text)}"),
                caveat,
            )
        else:
            fill(
                self._verdict,
                h("span.good", "✓ The replay matches the record: the same files and the same outcomes."),
                caveat,
            )


def _what_happened(past: Log) -> str:
    match past.events[-1]:
        case ev.RunStarted():
            return "the project as the run began"
        case ev.ModelReplied(reply):
            return f"the model asks for {', '.join(call.name[:40] for call in reply.calls[:5])}"
        case ev.ReviewAsked():
            return "waiting for review. Fork from here to give another verdict."
        case ev.ToolReturned(result):
            return _ANSWERS[result.status]
        case ev.TestsRan():
            return "the tests have run"
        case ev.PolicyChanged():
            return "the policy has changed"
        case ev.RunEnded():
            return "the run has ended"
    return "the model is sent a message"
