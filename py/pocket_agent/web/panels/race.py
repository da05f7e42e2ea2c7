"""A race: the scores, and a lane for each side."""

from collections.abc import Callable

from pocket_agent.core.log import Log
from pocket_agent.traces.race import compare_runs
from pocket_agent.traces.timeline import curve
from pocket_agent.verdict.run import verification
from pocket_agent.web.browser import focus
from pocket_agent.web.browser.actions import Handler, act_on, route
from pocket_agent.web.browser.dom import Child, Memo, button, by_id, fill, h, set_value, table
from pocket_agent.web.panels.chart import chart
from pocket_agent.web.panels.gauges import CHECKING, Gauges
from pocket_agent.web.panels.notices import announce
from pocket_agent.web.panels.review_card import ReviewCard
from pocket_agent.web.panels.steps import Steps
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.modes import Race
from pocket_agent.web.state.run.review import PendingReview
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.settings.stored import KEYLESS

OpenPrompt = Callable[[Log, int], None]


class _Lane:
    def __init__(self, side: str, open_prompt: OpenPrompt) -> None:
        self._side, self._is_new = side, Memo()
        self._title, self._verdict, self._auto_approve = h("h2"), h("span"), h("input", type="checkbox")
        steps, gauges = h("div.steps", role="group", aria_label=f"Steps of {side}"), h("div.gauges")
        review = h("div.review-place")
        self._steps, self._gauges, self.review = Steps(steps, side), Gauges(gauges), ReviewCard(review, side)
        self._mask = h("div.mask")
        self._unmasked: PendingReview | None = None
        self._message = h("input", aria_label="Message for the agent", placeholder="Message (optional)")
        self._resume = button("Continue", "resume", side, data_once=True)
        downloads = (
            button("Export trace", "export_trace", side),
            button("Download patch", "download_patch", side),
        )
        header = h(
            "header",
            self._title,
            h("label", self._auto_approve, "Auto-approve"),
            h("span.actions", *downloads),
        )
        self._tray = h("div.tray", self._verdict, self._message, self._resume)
        self.element = h(
            "section.panel.lane",
            header,
            gauges,
            steps,
            self._mask,
            review,
            self._tray,
            aria_label=f"Agent {side}",
        )
        handlers: dict[str, Handler] = {
            "prompt": lambda step: open_prompt(self._session.log, int(step)),
            "unmask": lambda: setattr(self, "_unmasked", self._session.pending),
        }
        route(self.element, handlers)
        act_on(
            self._auto_approve, "change", lambda event: self._session.set_auto_approve(event.target.checked)
        )
        act_on(
            self._message, "input", lambda _: setattr(self._session.drafts, "message", self._message.value)
        )

    def show(self, session: Session, race: Race) -> None:
        self._session, log = session, session.log
        masked, checking = race.masks(session), session.checking
        hides_review = masked and session.pending not in (None, self._unmasked)
        self._steps.show(log, len(log.events), session, masked=masked)
        self._gauges.show(log, session)
        self.review.show(None if hides_review else session)
        if self._is_new("mask", masked, hides_review):
            self._mask.hidden = not masked
            fill(self._mask, *(_mask(hides_review=hides_review) if masked else ()))
        if self._is_new("title", session, log.agent):
            choice = session.saving.heading.choice
            name = log.agent.model if log.agent else choice.get("model") or choice.get("provider", "")
            effort = choice.get("provider") not in KEYLESS and choice.get("effort")
            fill(self._title, f"{self._side}: {name[:60]}", effort and f", {effort} effort")
        if self._is_new("fields", session.auto_approve, session.drafts.message):
            self._auto_approve.checked = session.auto_approve
            set_value(self._message, session.drafts.message)
        if self._is_new("tray", session, log.ended, session.running, checking, race.waits_for_turn):
            self._tray.hidden = session.running and not checking
            self._message.hidden = self._resume.hidden = checking or race.waits_for_turn or bool(log.checked)
            state = CHECKING if checking else "Unfinished." if log.agent else "Not started."
            fill(self._verdict, h("b", verification(log).verdict) if log.ended else h("span.muted", state))


def _mask(*, hides_review: bool) -> list[Child]:
    waits = "It waits for a review. Tick its Auto-approve to let it continue unseen."
    return [
        h("p", "Its steps would give the answer away, so they are hidden until your side ends."),
        *([h("p", waits), button("Show its review", "unmask")] if hides_review else []),
    ]


class RaceView:
    def __init__(self, page: PageState, open_prompt: OpenPrompt) -> None:
        self._page, self._host, self._is_new = page, by_id("race"), Memo()
        self._lanes = {side: _Lane(side, open_prompt) for side in "AB"}
        self._table, self._chart = h("div"), h("div")
        header = h(
            "header",
            h("h2", "Race"),
            h("span.muted", "A is the solid line, and B the dashed one."),
            h("span.actions", button("Close race", "close_mode", data_once=True)),
        )
        self._board = h("div.panel.scoreboard", header, h("div.scores", self._table, self._chart))

    def show(self) -> None:
        race = self._page.mode if isinstance(self._page.mode, Race) else None
        if is_other := self._is_new("race", race):
            for lane in self._lanes.values():
                lane.review.show(None)
            fill(
                self._host, *([self._board, *(lane.element for lane in self._lanes.values())] if race else [])
            )
            self._host.hidden = not race
        if not race:
            return
        for side, session in race.sides.items():
            self._lanes[side].show(session, race)
        a, b = (session.log for session in race.sides.values())
        if self._is_new("scores", race, len(a.events), len(b.events)):
            self._draw_scores(a, b)
        if self._is_new("chart", race, a.steps, a.tests, b.steps, b.tests):
            fill(self._chart, chart([curve(a), curve(b)]))
        if self._is_new("running", race.running) and not race.running and not is_other:
            focus.bring_into_view(self._board)
            announce(f"The race has ended. A: {verification(a).verdict}. B: {verification(b).verdict}.")

    def _draw_scores(self, a: Log, b: Log) -> None:
        rows, over = compare_runs(a, b), a.ended and b.ended
        cells = [
            [side, *(h("b.good", r.values[n], " ✓") if over and r.better == n else r.values[n] for r in rows)]
            for n, side in enumerate(self._lanes)
        ]
        fill(self._table, table("Result", ["Agent", *(row.label for row in rows)], cells))
