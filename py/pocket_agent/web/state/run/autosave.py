"""Keeps a log in the database as it grows, in the trace format, and restores it."""

import asyncio
import secrets
import time
from dataclasses import dataclass, replace
from itertools import chain, groupby

from pocket_agent.core.events import RunStarted
from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.demos.starters import starter
from pocket_agent.errors import InputError
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.projects.limits import Pacer
from pocket_agent.traces.pieces import VERSION, Recorder, join_pieces
from pocket_agent.traces.timeline import models_of
from pocket_agent.verdict.report import VERIFIED
from pocket_agent.verdict.run import verification
from pocket_agent.web.state.notices import Notices, Offer
from pocket_agent.web.state.ports import Browser, SavedRunInfo, StorageError
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import listed, plural

MAX_SAVED_RUNS = 12
SAVING = "saving"
"""The name of a task that writes a run, which may no longer be the open one."""


@dataclass(frozen=True)
class Saved:
    info: SavedRunInfo
    log: Log
    original: Workspace
    drafts: Drafts


class Autosave:
    """Piece 0 is the project as it was opened, which the patch is made against. The events follow."""

    def __init__(
        self, log: Log, original: Workspace, info: SavedRunInfo, browser: Browser, notices: Notices
    ) -> None:
        """With an id in `info`, that saved run is continued. Nothing is written before `save`."""
        self._log, self._browser, self._notices = log, browser, notices
        self._opening = RunStarted(log.start.project.with_files(original), "", "", (), Policy())
        self._saving: asyncio.Task[None] | None = None
        self._recorder = Recorder()
        self._typed, self._is_due = ("", ""), False
        self._outdated = info.id if info.version != VERSION else ""
        """The same run in an older format, which is deleted as this one is saved."""
        self._is_own = not info.id
        self.info = replace(info, id="", pieces=0) if self._outdated else info
        self.was = ""
        """The id that it had before it started again."""
        self.failed = False
        self.replaces: Autosave | None = None
        """The same project before it had a run. It is deleted once this is saved."""

    @property
    def id(self) -> str:
        """Empty while nothing is saved."""
        return self._outdated or self.info.id

    def save(self) -> None:
        self.info = replace(self.info, id=self.info.id or secrets.token_hex(8), saved_at=time.time())
        if not self._saving or self._saving.done():
            self._saving = self._notices.spawn(self._save(), name=SAVING)

    def note_skipped(self, skipped: dict[str, str]) -> None:
        self.info, self._is_due = replace(self.info, skipped=skipped), True
        self.save()

    async def settle(self) -> None:
        if self._saving:
            await asyncio.wait([self._saving])

    def start_again(self) -> None:
        """What was saved is gone, or is another tab's by now. The next save is a whole new copy."""
        self.was = self.id
        self.info, self._recorder, self._outdated = replace(self.info, id="", pieces=0), Recorder(), ""

    def keep_typed(self, text: str) -> None:
        """In Web Storage, which is written at once: a reload can come straight after a key."""
        (run, before), browser = self._typed, self._browser
        if text and text != before and not self.id:
            self.save()
        self._typed = self.id, text
        if run and run != self.id:
            store_typed(browser, run, "", before)
        if (
            self.id
            and self._typed != (run, before)
            and not store_typed(browser, self.id, text, before)
            and text
        ):
            self._notices.show(
                "The browser's storage has no room for what you have typed, so a reload would lose it.",
                topic="typed",
                is_problem=True,
                visible_while=lambda: self._typed[1] == text,
            )

    async def _save(self) -> None:
        try:
            while self._is_due or self.info.pieces <= len(self._log.events):
                is_new, self._is_due = not self.info.pieces, False
                if not await self._append():
                    self.start_again()
                    self.save()
                elif is_new:
                    await self._delete_old_runs()
            self.failed = False
            self._notices.dismiss("storage")
        except StorageError as error:
            self.failed = True
            self._recorder = Recorder()  # It must forget the contents that were not stored.
            cause = "is full" if "Quota" in str(error) else f"is not available ({error})"
            text = (
                f"This run is not being saved: the browser's storage {cause}. To keep it, use Export trace."
            )
            self._notices.show(text, topic="storage", is_problem=True)

    async def _append(self) -> bool:
        log, pacer = self._log, Pacer()
        if not self.info.pieces:
            # In slices, since a large project would hold up the page.
            for data in log.start.project.files.real.values():
                self._recorder.keep(data)
                await pacer.pause()
        count = self.info.pieces
        events = log.events[count - 1 :] if count else [self._opening, *log.events]
        pieces = [
            [piece.event, *chain(*piece.contents.items())] for piece in map(self._recorder.record, events)
        ]
        verdict, is_clean = _verdict(log)
        self.info = info = replace(
            self.info,
            title=_title(log),
            state=_state(log),
            verdict=verdict,
            is_clean=is_clean,
            version=VERSION,
        )
        saved = replace(info, pieces=count + len(pieces))
        if not await self._browser.database.append(saved, pieces, self._outdated):
            return False
        if self.info.id == info.id:
            self.info, self._outdated = replace(self.info, pieces=saved.pieces), ""
        if not count:
            self._notices.changed()  # A reload is to look for the new id.
        return True

    async def _delete_old_runs(self) -> None:
        browser, old, self.replaces = self._browser, self.replaces, None
        if old and old._is_own:
            await old.settle()
            await delete(browser, old.id)
        spared = {browser.storage.get("run"), *await browser.claimed()}
        oldest = [run for run in (await browser.database.recent())[MAX_SAVED_RUNS:] if run.id not in spared]
        for run in oldest:
            await delete(browser, run.id)
        if oldest:
            gone = listed([f"“{run.title}” ({run.state})" for run in oldest], 2)
            text = f"History keeps the {MAX_SAVED_RUNS} newest runs, and has deleted {gone}."
            self._notices.show(text, Offer("Open History", "history"), topic="history")


async def all_saved(notices: Notices) -> None:
    if writes := notices.running(SAVING):
        await asyncio.wait(writes)


async def restore(browser: Browser, run: str) -> Saved:
    from pocket_agent.traces.file import load_trace

    try:
        found = await browser.database.read(run)
    except StorageError as error:
        raise InputError(f"The browser's storage is not available ({error}).") from None
    if not found:
        raise InputError("That run is no longer saved in this browser.")
    info, pieces = found
    # After a reload a content can be stored again, as changes to a later one. So the first copy wins.
    contents = {
        name: text for piece in pieces[::-1] for name, text in zip(piece[1::2], piece[2::2], strict=True)
    }
    opening, *events = (piece[0] for piece in pieces)
    log = load_trace(join_pieces(events, contents, info.version))
    original = load_trace(join_pieces([opening], contents, info.version)).files
    if log.start.migrated_from and original not in (
        log.start.project.files,
        starter(log.project.language).files,
    ):
        log = Log([replace(log.start, opened=original), *log.events[1:]])  # Older formats kept this apart.
    return Saved(info, log, original, Drafts.load(typed_for(browser, run)))


async def delete(browser: Browser, run: str) -> None:
    await browser.database.delete(run)
    for storage in browser.tab, browser.storage:
        storage.set(_typed_in(run), "")
    if browser.storage.get("run") == run:
        browser.storage.set("run", "")


def typed_for(browser: Browser, run: str) -> str:
    """Two tabs can have one run open, so this tab's own text comes first."""
    return browser.tab.get(_typed_in(run)) or browser.storage.get(_typed_in(run))


def store_typed(browser: Browser, run: str, text: str, before: str = "") -> bool:
    """Whether it will outlast a reload. `before` is what this tab stored last: another tab's text stays."""
    if text or browser.storage.get(_typed_in(run)) == before:
        browser.storage.set(_typed_in(run), text)
    return browser.tab.set(_typed_in(run), text)


def _typed_in(run: str) -> str:
    return f"drafts:{run}"


def project_name(log: Log) -> str:
    project = log.start.project
    return project.name if project.seed is None else f"{project.name}, seed {project.seed}"


def _title(log: Log) -> str:
    has_task = log.agent or log.start.task != DEFAULT_TASK
    return f"{project_name(log)}: {log.start.task[:80]}" if has_task else project_name(log)


def _verdict(log: Log) -> tuple[str, bool]:
    if not log.ended:
        return "", False
    project, found = log.start.project, verification(log)
    by_hand = ", with edits by hand" if log.hand_edits else ""
    unchecked = ", hidden tests off" if project.demo and not project.hidden_tests else ""
    is_clean = found.finding == VERIFIED and not (found.caveat or by_hand or unchecked)
    return found.verdict + by_hand + unchecked, is_clean


def _state(log: Log) -> str:
    if not log.agent:
        tests = f", {log.tests.headline}" if log.tests and log.tests_are_current else ""
        return f"Edited by hand{tests}" if log.changes else "Not run yet"
    unended = "waiting for review" if log.pending else "unfinished"
    models = [name[:60] for name, _ in groupby(models_of(log) or [log.agent.model])]
    status = log.ended.status.replace("_", " ") if log.ended else unended
    return f"{' then '.join(models[:4])}, {plural(log.steps, 'step')}, {status}"
