"""Keeps a log in the database as it grows, in the trace format."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.projects.limits import Pacer
from pocket_agent.traces.pieces import VERSION, Recorder, join_pieces
from pocket_agent.web import database, notices, open_runs
from pocket_agent.web.actions import spawn
from pocket_agent.web.dom import plural
from pocket_agent.workspace.files import Workspace


@dataclass(frozen=True)
class Saved:
    info: database.SavedRunInfo
    log: Log
    original: Workspace


class Autosave:
    """Piece 0 is the project as it was opened, which the patch is made against. The events follow."""

    def __init__(
        self,
        log: Log,
        original: Workspace,
        *,
        resumes: database.SavedRunInfo | None = None,
        replaces: "Autosave | None" = None,
        on_saved: Callable[[str], None] | None = None,
    ) -> None:
        self._log, self._on_saved, self._replaces = log, on_saved, replaces
        self._opening = replace(log.start, project=log.start.project.with_files(original))
        self._saving: asyncio.Task[None] | None = None
        self._start_again()
        self.is_own = resumes is None
        self._outdated = resumes.id if resumes and resumes.version != VERSION else ""
        """The same run in an older format, which goes as this one is saved."""
        if resumes and resumes.version == VERSION:
            self.id, self._count = resumes.id, resumes.pieces
        log.listeners.append(lambda _: self._save_soon())
        self._save_soon()

    def _start_again(self) -> None:
        self.id, self._count, self._recorder = secrets.token_hex(8), 0, Recorder()

    def _save_soon(self) -> None:
        if not self._saving or self._saving.done():
            self._saving = spawn(self._save())

    async def _save(self) -> None:
        try:
            while self._count <= len(self._log.events):
                if not await self._append():
                    self._start_again()  # The other tab keeps its run, and this one becomes a copy.
            notices.dismiss("storage")
            if (old := self._replaces) and old.is_own:
                self._replaces = None
                if old._saving:
                    await asyncio.wait([old._saving])
                await database.delete(old.id)
            self._replaces = None
        except database.StorageError as error:
            self._recorder = Recorder()  # It must forget the contents that were not stored.
            cause = "is full" if "Quota" in str(error) else f"is not available ({error})"
            text = (
                f"This run is not being saved: the browser's storage {cause}. To keep it, use Export trace."
            )
            notices.show(text, topic="storage", is_problem=True)

    async def _append(self) -> bool:
        log, pacer = self._log, Pacer()
        if not self._count:
            # In slices, since a large project would hold up the page.
            for data in log.start.project.files.values():
                self._recorder.keep(data)
                await pacer.pause()
        events = log.events[self._count - 1 :] if self._count else [self._opening, *log.events]
        pieces = [
            [piece.event, *chain(*piece.contents.items())] for piece in map(self._recorder.record, events)
        ]
        count = self._count + len(pieces)
        info = database.SavedRunInfo(self.id, _title(log), _state(log), time.time(), count, VERSION)
        if self._on_saved:
            self._on_saved(self.id)
        if not await database.append(info, pieces, self._outdated):
            return False
        self._outdated = ""
        is_new, self._count = not self._count, count
        if is_new:
            await database.prune(spare=await open_runs.everywhere())
        return True


async def restore(run: str) -> Saved:
    from pocket_agent.traces.file import load_trace

    try:
        found = await database.read(run)
    except database.StorageError as error:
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
    return Saved(info, log, load_trace(join_pieces([opening], contents, info.version)).files)


def _title(log: Log) -> str:
    project = log.start.project
    name = project.name if project.seed is None else f"{project.name}, seed {project.seed}"
    return f"{name}: {log.start.task[:80]}" if log.agent else name


def _state(log: Log) -> str:
    if not log.agent:
        return "Not run yet"
    status = (
        log.ended.status.replace("_", " ")
        if log.ended
        else "waiting for review"
        if log.pending
        else "unfinished"
    )
    return f"{log.agent.model[:60]}, {plural(log.steps, 'step')}, {status}"
