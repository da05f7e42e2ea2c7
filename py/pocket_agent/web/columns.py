"""Draws a log in the three columns: the live one, or a past moment of any run."""

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.verdict.verification import verification
from pocket_agent.web import focus, notices
from pocket_agent.web.dom import button, by_id, fill, h
from pocket_agent.web.files_panel import FilesPanel
from pocket_agent.web.gauges import Gauges
from pocket_agent.web.summary_card import summary_card
from pocket_agent.web.test_list import TestList
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import reveal


class Columns:
    def __init__(self, gauges: Gauges) -> None:
        self._gauges = gauges
        self.files = FilesPanel()
        self._tests = TestList(by_id("test-list"))

    def show(self, log: Log, original: Workspace, *, recorded: bool = False) -> None:
        self.log, self.original, self._recorded = log, original, recorded
        project = log.start.project
        name = project.name if project.seed is None else f"{project.name}, seed {project.seed}"
        by_id("project-name").textContent = reveal(name[:60])
        self.files.show(log.files, original)
        self._gauges.show(log)
        self._tests.show(self._gauges.tests)
        self._draw_summary()
        self._draw_grants()

    def follow(self, event: ev.Event) -> None:
        log = self.log
        match event:
            case ev.Decided(allowed=True, is_edit=False, files=[file, *_]):
                self.files.select(file.path)
            case ev.ReviewAsked(review) if review.edits:
                self.files.select(review.edits[0].path)
            case ev.FilesChanged(edits):
                self.files.show_edit(min(edits, key=lambda edit: edit.after is None), log.files)
                self._draw_summary()
            case ev.TestsRan() | ev.FinalCheck() if log.tests:
                self._tests.show(log.tests)
                self._draw_summary()
                notices.announce(f"{log.tests.passing} of {len(log.tests.results)} tests pass.")
            case ev.PolicyChanged():
                self._draw_grants()
            case ev.AgentStarted():
                self._draw_summary()
                self._draw_grants()
            case ev.RunEnded():
                self._draw_summary()
                by_id("summary").parentElement.scrollTop = 0
                focus.bring_into_view(by_id("results"))
                notices.announce(f"The run has ended. {verification(log).headline}.")

    def _draw_summary(self) -> None:
        fill(by_id("summary"), self.log.ended and summary_card(self.log, recorded=self._recorded))

    def _draw_grants(self) -> None:
        def grant(path: str) -> object:
            revoke = not self._recorded and button("Revoke", "revoke", path, aria_label=f"Revoke {path}")
            return h(
                "div.row",
                h("span", "Always allowed: edits to ", h("code", reveal(path))),
                h("span.actions", revoke),
            )

        fill(by_id("grants"), *map(grant, self.log.policy.grants))
