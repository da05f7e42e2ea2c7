"""Keeps one record up to date. It never writes over another tab's work: it goes on with a copy."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, count
from typing import Any, Generic, TypeVar

from pocket_agent.projects.limits import Pacer
from pocket_agent.traces.pieces import VERSION, Recorder
from pocket_agent.web.state.notices import Notices, Offer
from pocket_agent.web.state.ports import Browser, Pieces, StorageError
from pocket_agent.web.state.saved.records import MAX_RUNS, Heading, drop_old
from pocket_agent.workspace.files import Workspace

OPEN_HISTORY = Offer("Open History", "history")
_NEARLY_FULL = 0.8
_SAVING = "saving"

_Heading = TypeVar("_Heading", bound=Heading)


class Autosave(Generic[_Heading]):
    """A subclass says in `_record` what has changed, as pieces."""

    _prefix = ""

    def __init__(self, heading: _Heading, browser: Browser, notices: Notices) -> None:
        """With an id in the heading, that record is continued. Nothing is written before `save`."""
        self.heading, self._browser, self._notices = heading, browser, notices
        self.error = ""
        """Why the last write failed."""
        self._stored = heading.revision
        self._writer, self._saves = secrets.token_hex(4), count()
        self._recorder = Recorder()
        self._unwritten: dict[int | str, Sequence[str]] = {}
        self._saving: asyncio.Task[None] | None = None
        self._replaces = not heading.pieces
        """The next write holds every piece, so whatever is stored goes."""
        self._has_written = False

    @property
    def id(self) -> str:
        """Empty while nothing is saved."""
        return self.heading.id

    @property
    def is_written(self) -> bool:
        return self._stored == self.heading.revision

    def save(self, **changes: Any) -> None:
        self.revise(
            **{"id": self.id or self._prefix + secrets.token_hex(8), "saved_at": time.time()} | changes
        )
        if not self._saving or self._saving.done():
            self._saving = self._notices.spawn(self._save(), name=_SAVING)

    def revise(self, **changes: Any) -> None:
        revision = f"{self._writer} {next(self._saves)}"
        self.heading = replace(self.heading, revision=revision, version=VERSION, **changes)

    async def settle(self) -> None:
        if self._saving:
            await asyncio.wait([self._saving])

    def start_again(self) -> None:
        """What was saved is gone, or is another tab's by now. The next save is a whole new copy."""
        self.heading = replace(self.heading, id="", pieces=0, revision="")
        self._stored, self._recorder, self._unwritten = "", Recorder(), {}

    async def write(self) -> bool:
        """One try. False if another tab has changed the record, or has deleted it."""
        if not self.heading.pieces:
            pacer = Pacer()  # A large project would hold up the page.
            for data in self._bulk().real.values():
                self._recorder.keep(data)
                await pacer.pause()
        self._record()
        heading, pieces = self.heading, dict(self._unwritten)
        is_written = await self._browser.database.write(
            asdict(heading), pieces, self._stored, replaces=self._replaces
        )
        if is_written and self.id == heading.id:
            self._stored, self._replaces = heading.revision, False
            self._unwritten = {key: new for key, new in self._unwritten.items() if new is not pieces.get(key)}
        return is_written or self.id != heading.id

    def _bulk(self) -> Workspace:
        raise NotImplementedError

    def _record(self) -> None:
        raise NotImplementedError

    def _copy(self) -> None:
        self.start_again()
        self.save()

    async def _save(self) -> None:
        try:
            while not self.is_written:
                if not await self.write():
                    self._copy()
            self.error = ""
            if not self._has_written:
                self._has_written = True
                self._notices.spawn(_make_room(self._browser, self._notices), name=_SAVING)
        except StorageError as error:
            self.error = str(error)
        self._notices.changed()


async def _make_room(browser: Browser, notices: Notices) -> None:
    if gone := await drop_old(browser):
        text = (
            f"History keeps a project's {MAX_RUNS} newest runs, and has deleted {gone}. Its files are kept."
        )
        notices.show(text, OPEN_HISTORY, topic="history")
    if (used := await browser.database.used()) >= _NEARLY_FULL:
        text = f"The browser's storage for this page is {min(used, 1):.0%} full. Delete what you do not need."
        notices.show(text, OPEN_HISTORY, topic="room")


async def all_saved(notices: Notices) -> None:
    while writes := [task for task in notices.running(_SAVING) if not task.done()]:
        await asyncio.wait(writes)


def piece(first: str, contents: dict[str, str]) -> list[str]:
    """Some JSON, and then each new file content's hash and JSON."""
    return [first, *chain(*contents.items())]


def contents_of(pieces: Pieces) -> dict[str, str]:
    """After a reload a content can be stored again, as changes to a later one. So the first copy wins."""
    contents: dict[str, str] = {}
    for _, each in sorted(pieces.items()):
        for name, text in zip(each[1::2], each[2::2], strict=True):
            contents.setdefault(name, text)
    return contents
