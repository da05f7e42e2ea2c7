"""The bar that steps through a replay."""

from typing import Any

from js import document

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import CallStatus
from pocket_agent.web.browser.actions import Handler, act, act_on, listen, route
from pocket_agent.web.browser.dom import Child, Memo, button, by_id, fill, h
from pocket_agent.web.panels.chart import chart
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.modes import Replay
from pocket_agent.workspace.text import reveal

_ANSWERS: dict[CallStatus, str] = {
    "ok": "the call is answered",
    "error": "the call is answered with an error",
    "denied": "the call is denied",
    "rejected": "the call is rejected",
    "interrupted": "the call is not carried out",
}


class TimelineBar:
    def __init__(self, page: PageState) -> None:
        self._page, self._host, self._is_new = page, by_id("timeline"), Memo()
        self._scrubber = h("input", type="range", min=0, aria_label="Position")
        self._play, self._where = button("Play", "play"), h("p", aria_live="polite")
        self._report, self._chart = h("p", role="status"), h("div")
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
            button("Fork from here", "fork", data_once=True),
            button("Take over", "take_over", data_once=True, title="Fork here, with you as the model"),
            button("Export ATIF", "export_atif"),
            button("Close replay", "close_mode", data_once=True),
        )
        controls = h("div.stack", h("div.row", *moves, h("span.actions", *tools)), self._scrubber)
        fill(self._host, h("div", controls, self._where, self._report), self._chart)
        handlers: dict[str, Handler] = {
            "first": lambda: self._replay.jump(0),
            "back": lambda: self._move(-1),
            "play": lambda: self._replay.toggle_play(),
            "forward": lambda: self._move(1),
            "last": lambda: self._replay.jump(len(self._replay.positions)),
            "go_to_step": lambda step: self._replay.jump_to_step(int(step)),
            "verify": lambda: self._replay.verify(page.runner),
        }
        route(self._host, handlers)
        act_on(self._scrubber, "input", lambda _: self._replay.jump(int(self._scrubber.value)))
        listen(document, "keydown", self._press)

    @property
    def _replay(self) -> Replay:
        assert isinstance(self._page.mode, Replay)
        return self._page.mode

    def show(self) -> None:
        replay = self._page.mode if isinstance(self._page.mode, Replay) else None
        if self._is_new("replay", replay):
            self._host.hidden = not replay
            if replay:
                self._scrubber.max = len(replay.positions) - 1
                self._scrubber.focus()
        if not replay:
            return
        if self._is_new("position", replay.past):
            where = f"Step {replay.position.step} of {replay.record.steps}: {_what_happened(replay.past)}"
            self._scrubber.value = replay.index
            self._scrubber.setAttribute("aria-valuetext", reveal(where))
            fill(self._where, where)
            fill(self._chart, chart([replay.curve], cursor=replay.position.step))
        if self._is_new("playing", replay.playing):
            self._play.textContent = "Pause" if replay.playing else "Play"
        if self._is_new("report", replay.report, replay.verifying_step):
            fill(self._report, *_report(replay))

    def _move(self, by: int) -> None:
        self._replay.jump(self._replay.index + by)

    def _press(self, event: Any) -> object:
        by = {"ArrowLeft": -1, "ArrowRight": 1}.get(getattr(event, "key", ""))
        if (
            not by
            or not isinstance(self._page.mode, Replay)
            or event.altKey
            or event.metaKey
            or event.ctrlKey
        ):
            return None
        if event.target.closest("input, select, dialog, [role=separator]"):
            return None
        event.preventDefault()
        return act(self._move, by)


def _report(replay: Replay) -> list[Child]:
    if replay.verifying_step is not None:
        return [f"Running the recorded calls again: step {replay.verifying_step} of {replay.record.steps}…"]
    if not (report := replay.report):
        return []
    if found := report.difference:
        verdict = h("span.error", f"✗ The replay differs at step {found.step}. {found.text}")
    else:
        verdict = h("span.good", "✓ The replay matches the record: the same files and the same outcomes.")
    return [verdict, report.caveat and h("span", f" {report.caveat}")]


def _what_happened(past: Log) -> str:
    match past.events[-1]:
        case ev.RunStarted():
            return "the project as the run began"
        case ev.ModelReplied(reply):
            return f"the model asks for {', '.join(call.name[:40] for call in reply.calls[:5])}"
        case ev.ReviewAsked():
            return "waiting for review. Fork from here to decide differently."
        case ev.ToolReturned(result):
            return _ANSWERS[result.status]
        case ev.TestsRan():
            return "the tests have run"
        case ev.PolicyChanged():
            return "the policy has changed"
        case ev.RunEnded():
            return "the run has ended"
    return "the model is sent a message"
