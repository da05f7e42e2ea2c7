"""The three columns, which show the live run or a past moment of any run."""

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.verdict.run import verification
from pocket_agent.web.browser import focus
from pocket_agent.web.browser.actions import act_on
from pocket_agent.web.browser.dom import Element, Memo, button, by_id, fill, h, set_value
from pocket_agent.web.panels.files import FilesPanel
from pocket_agent.web.panels.gauges import CHECKING, Gauges
from pocket_agent.web.panels.notices import announce
from pocket_agent.web.panels.review_card import ReviewCard, recorded_card
from pocket_agent.web.panels.steps import Steps
from pocket_agent.web.panels.summary_card import check_card, summary_card
from pocket_agent.web.panels.test_list import TestList
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.modes import Race, Replay
from pocket_agent.web.state.run.session import Session


class Columns:
    def __init__(self, page: PageState) -> None:
        self._page, self._is_new = page, Memo()
        self.files, self._steps = FilesPanel(page), Steps(by_id("steps"))
        self._gauges, self._tests = Gauges(by_id("gauges")), TestList(by_id("test-list"))
        self._review, self._message = ReviewCard(by_id("review")), by_id("message")
        self._seen = 0
        act_on(self._message, "input", lambda _: setattr(page.session.drafts, "message", self._message.value))

    def show(self) -> None:
        page, log, is_new = self._page, self._page.shown, self._is_new
        if is_new("hidden", is_hidden := isinstance(page.mode, Race)):
            by_id("columns").hidden = is_hidden
        if is_hidden:
            return
        replay = page.mode if isinstance(page.mode, Replay) else None
        session = None if replay else page.session
        self.files.show()
        if is_new("masked", page.masked):
            by_id("columns").toggleAttribute("data-masked", page.masked)
        self._steps.show(replay.record if replay else log, len(log.events), session)
        self._gauges.show(log, session)
        tests = session.tests if session else log.tests
        self._tests.show(None if page.masked else tests, log, page.shown_original)
        self._tests.allow_changes("project" in page.controls)
        self._review.show(session)
        if is_new("recorded", replay and log):
            fill(by_id("recorded"), replay and recorded_card(replay))
        self._show_verdict(log, session)
        if is_new("grants", log.policy.grants, not session):
            fill(by_id("grants"), *(_grant(path, can_revoke=bool(session)) for path in log.policy.grants))
        if is_new("primer", has_run := bool(log.agent or replay)):
            by_id("primer").hidden = has_run
        if is_new("message", page.session.drafts.message):
            set_value(self._message, page.session.drafts.message)
        if is_new("send", page.session.running):
            by_id("send").textContent = "Send" if page.session.running else "Continue"
        if is_new("queued", queued := " ".join(session.drafts.queued) if session else ""):
            fill(by_id("queued"), f"For the next step: {queued}")
            by_id("queued").hidden = not queued
        if is_new("checking", checking := page.session.checking) and checking:
            announce(CHECKING)
        self._announce_events(page.log)

    def _show_verdict(self, log: Log, session: Session | None) -> None:
        judge, is_own = self._page.judge, not self._page.project.is_exercise
        ended = log.ended and (log, log.ended, log.files, log.tests, log.tests_are_current)
        if not self._is_new("summary", judge or ended, log.accepted):
            return
        if judge:  # What a student accepts would not count with the teacher.
            found = judge.accepting(log.accepted if is_own else ()).report()
            fill(by_id("summary"), check_card(found, is_own=is_own))
            by_id("summary").parentElement.scrollTop = 0
            announce(f"{found.verdict}.")
        else:
            fill(by_id("summary"), ended and summary_card(log, recorded=not session))

    def _announce_events(self, log: Log) -> None:
        news = [] if self._is_new("news", log) else log.events[self._seen :]
        self._seen = len(log.events)
        for event in news:
            if isinstance(event, ev.TestsRan | ev.FinalCheck) and log.tests:
                announce(f"{log.tests.passing} of {len(log.tests.results)} tests pass.")
            elif isinstance(event, ev.AgentStarted):
                focus.bring_into_view(by_id("trace"))
            elif isinstance(event, ev.RunEnded):
                by_id("summary").parentElement.scrollTop = 0
                focus.bring_into_view(by_id("results"))
                if not focus.is_in_use() and (card := by_id("summary").firstChild):
                    focus.place(card)
                announce(f"The run has ended. {verification(log).verdict}.")


def _grant(path: str, *, can_revoke: bool) -> Element:
    revoke = can_revoke and button("Revoke", "revoke", path, aria_label=f"Revoke {path}")
    return h("div.row", h("span", "Always allowed: edits to ", h("code", path)), h("span.actions", revoke))
