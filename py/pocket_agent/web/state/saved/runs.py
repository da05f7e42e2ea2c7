"""A run, saved as it grows, in the trace format."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.demos.starters import starter
from pocket_agent.traces.pieces import join_pieces
from pocket_agent.traces.timeline import models_of
from pocket_agent.verdict.report import VERIFIED
from pocket_agent.verdict.run import verification
from pocket_agent.web.state.notices import Notices
from pocket_agent.web.state.ports import Browser
from pocket_agent.web.state.run.learner import Learner
from pocket_agent.web.state.saved.autosave import Autosave, contents_of, piece
from pocket_agent.web.state.saved.projects import ProjectAutosave
from pocket_agent.web.state.saved.records import RunHeading, read, shortened
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import listed, plural

RELEASED_DRAFTS = "drafts:"
"""In Web Storage, before the id of a run that was saved with no project."""


class RunAutosave(Autosave[RunHeading]):
    """Piece 0 is the project as it was opened, so that a run is whole by itself. The events follow."""

    def __init__(
        self, log: Log, original: Workspace, heading: RunHeading, browser: Browser, notices: Notices
    ) -> None:
        super().__init__(heading, browser, notices)
        self.log, self.original = log, original
        self.project: ProjectAutosave | None = None
        """The open one. A run that is only being renamed or read has none."""

    @classmethod
    async def restore(cls, id: str, browser: Browser, notices: Notices) -> "RunAutosave":
        from pocket_agent.traces.file import load_trace

        record = await read(browser, id)
        heading, contents = RunHeading(**record.heading), contents_of(record.pieces)
        opening, *events = (each[0] for _, each in sorted(record.pieces.items()))
        log = load_trace(join_pieces(events, contents, heading.version))
        original = load_trace(join_pieces([opening], contents, heading.version)).files
        if not heading.revision:  # Saved by a release with no projects. The next save writes it anew.
            if original not in (log.start.project.files, starter(log.project.language).files):
                log = Log([replace(log.start, opened=original), *log.events[1:]])
            typed = browser.tab.get(RELEASED_DRAFTS + id) or browser.storage.get(RELEASED_DRAFTS + id)
            heading = replace(heading, pieces=0, typed=typed, is_kept=True)
        return cls(log, original, heading, browser, notices)

    def save(self, **changes: Any) -> None:
        if self.project and self.heading.project not in ("", self.project.id):
            self.start_again()  # The project has become a copy, and the original keeps its runs.
            self.revise(project="")
        super().save(**changes)
        if self.project and not self.project.id:
            self.project.save()

    def keep_typed(self, text: str) -> None:
        if text != self.heading.typed:
            self.save(typed=text, is_kept=True)

    def _bulk(self) -> Workspace:
        return self.log.start.project.files

    def _record(self) -> None:
        log, heading = self.log, self.heading
        opening = ev.RunStarted(log.start.project.with_files(self.original), "", "", (), Policy())
        events = log.events[heading.pieces - 1 :] if heading.pieces else [opening, *log.events]
        for index, recorded in enumerate(map(self._recorder.record, events), heading.pieces):
            self._unwritten[index] = piece(recorded.event, recorded.contents)
        verdict, is_clean = _verdict(log)
        self.heading = replace(
            heading,
            pieces=heading.pieces + len(events),
            project=self.project.id if self.project else heading.project,
            title=shortened(log.start.task) if log.agent or heading.race else "Earlier files",
            state=_state(log, self.original),
            verdict=verdict,
            is_clean=is_clean,
            is_kept=heading.is_kept or any(map(_is_written_by_the_person, events)),
        )


def _is_written_by_the_person(event: ev.Event) -> bool:
    match event:
        case ev.MessageSent("person") | ev.AgentStarted(Learner.name):
            return True
        case ev.Decided(by="person"):
            return bool(event.note or event.amended)
    return False


def _verdict(log: Log) -> tuple[str, bool]:
    if not log.ended:
        return "", False
    end = max(at for at, event in enumerate(log.events) if event is log.ended)
    for at, event in enumerate(log.events[end:], end):
        if isinstance(event, ev.FilesChanged):
            return f"{_verdict(Log(log.events[:at]))[0]}, then changed by hand", False
    project, found = log.start.project, verification(log)
    by_hand = ", with edits by hand" if log.hand_edits else ""
    unchecked = ", hidden tests off" if project.demo and not project.hidden_tests else ""
    is_clean = found.finding == VERIFIED and not (found.caveat or by_hand or unchecked)
    return found.verdict + by_hand + unchecked, is_clean


def _state(log: Log, original: Workspace) -> str:
    if not log.agent:
        paths = [edit.path for edit in log.files.changes_since(log.project.without_hidden(original))]
        tests = f", {log.tests.headline}" if log.tests and log.tests_are_current else ""
        return (f"Changes to {listed(paths, 3)}" if paths else "As opened") + tests
    unended = "waiting for review" if log.pending else "unfinished"
    models = [name[:60] for name, _ in groupby(models_of(log) or [log.agent.model])]
    status = log.ended.status.replace("_", " ") if log.ended else unended
    return f"{' then '.join(models[:4])}, {plural(log.steps, 'step')}, {status}"
