"""A saved project or run is a record: a heading, which History lists, and pieces, which hold the rest."""

import json
from dataclasses import dataclass, field
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.modes import TaskMode
from pocket_agent.web.state.ports import Browser, Pieces, StorageError
from pocket_agent.workspace.text import listed

PROJECT = "project-"
"""How a project's id begins."""
LATEST_WRITE = "latest:"
"""In Web Storage, before a project's id: all of a write until the database has it, and then its revision.

So a tab knows at once that another has changed the project, even if the database is slow or full.
"""
DELETED = "deleted"
MAX_RUNS = MAX_DEMOS = 12


@dataclass(frozen=True)
class Heading:
    """Stored under these names."""

    id: str = ""
    name: str = ""
    title: str = ""
    """Stands in for the name of a run until the person gives one."""
    state: str = ""
    saved_at: float = 0
    version: int = 0
    """Of the trace format, which the pieces are in."""
    pieces: int = 0
    revision: str = ""
    """Who wrote it last, and when. A write names the revision that it follows."""
    is_kept: bool = False
    """It holds work of the person's, so only they delete it."""

    @property
    def label(self) -> str:
        return self.name or self.title


@dataclass(frozen=True)
class ProjectHeading(Heading):
    task: str = ""
    mode: TaskMode | None = None
    link: str = ""
    run: str = ""
    """The one that opens with it."""


@dataclass(frozen=True)
class RunHeading(Heading):
    project: str = ""
    verdict: str = ""
    is_clean: bool = False
    """It is verified, with no warning or caveat."""
    forked_at: int | None = None
    race: str = ""
    """The same for both sides of a race."""
    side: str = ""
    choice: dict[str, str] = field(default_factory=dict)
    """The model of a side, without its key."""
    typed: str = ""
    """Its drafts. Those of the open run are saved with the project."""
    skipped: dict[str, str] = field(default_factory=dict)
    """In a run that was saved with no project: the paths that import left out."""


@dataclass(frozen=True)
class Record:
    heading: JsonObject
    pieces: Pieces
    stored: str
    """The revision in the database that it follows from."""
    unwritten: Pieces
    """Those of its pieces that the database lacks."""


@dataclass(frozen=True)
class Listed:
    project: ProjectHeading | None
    """None for runs whose project is not saved."""
    runs: list[RunHeading]

    @property
    def saved_at(self) -> float:
        return max(each.saved_at for each in (self.project, *self.runs) if each)


def shortened(task: str) -> str:
    return task[:120] + "…" * (len(task) > 120)


def _unwritten(browser: Browser, id: str) -> Any:
    text = browser.storage.get(LATEST_WRITE + id)
    return json.loads(text) if text.startswith("{") else None


async def read(browser: Browser, id: str) -> Record:
    held, found = _unwritten(browser, id), None
    try:
        found = await browser.database.read(id)
    except StorageError as error:
        if not held or held["after"]:
            raise InputError(f"The browser's storage {error}.") from None
    heading, pieces = found or (JsonObject(), {})
    stored = heading.get("revision", "")
    if held:  # The write before it may have got through after all.
        is_same_writer = stored.partition(" ")[0] == held["heading"]["revision"].partition(" ")[0]
        after = stored if is_same_writer else held["after"]
        return Record(held["heading"], {**pieces, **held["pieces"]}, after, held["pieces"])
    if not heading:
        raise InputError("It is no longer saved in this browser.")
    return Record(heading, pieces, stored, {})


async def list_saved(browser: Browser) -> list[Listed]:
    """The newest first, and so are the runs of each."""
    held = (
        _unwritten(browser, name.removeprefix(LATEST_WRITE)) for name in browser.storage.names(LATEST_WRITE)
    )
    headings = {each["heading"]["id"]: each["heading"] for each in held if each}
    try:
        headings = {each["id"]: each for each in await browser.database.headings()} | headings
    except StorageError as error:
        if not headings:
            raise InputError(f"The browser's storage {error}.") from None
    found = {
        id: Listed(ProjectHeading(**each), []) for id, each in headings.items() if id.startswith(PROJECT)
    }
    runs = (RunHeading(**each) for id, each in headings.items() if not id.startswith(PROJECT))
    for run in sorted(runs, key=lambda run: -run.saved_at):
        found.setdefault(run.project if run.project in found else "", Listed(None, [])).runs.append(run)
    return sorted(found.values(), key=lambda each: -each.saved_at)


async def delete(browser: Browser, id: str, revision: str | None = None) -> None:
    """With a revision, only if nobody has written to it since."""
    if id.startswith(PROJECT) and not (revision and _unwritten(browser, id)):
        browser.storage.set(LATEST_WRITE + id, "" if revision else DELETED)
    await browser.database.delete(id, revision)
    if browser.storage.get("project") == id:
        browser.storage.set("project", "")


async def put_back(browser: Browser, record: Record) -> None:
    id = record.heading["id"]
    if await browser.database.write(record.heading, record.pieces, "") and id.startswith(PROJECT):
        browser.storage.set(LATEST_WRITE + id, record.heading["revision"])


async def drop_old(browser: Browser) -> str:
    """What it has deleted, in words, unless a seed can make that again."""
    demos, gone = 0, []
    for each in await list_saved(browser):
        if not (project := each.project):
            continue
        # The person wrote the tasks of their own project, so the newest run with each stays.
        needed = {project.run, *{run.title: run.id for run in each.runs[::-1] if project.is_kept}.values()}
        old = [run for run in each.runs[MAX_RUNS:] if not (run.is_kept or run.id in needed)]
        spare: list[Heading] = [*old]
        if project.is_kept:
            gone += [f"“{run.title}” of {project.name}" for run in old]
        elif not any(run.is_kept for run in each.runs) and (demos := demos + 1) > MAX_DEMOS:
            spare = [*each.runs, project]
        for heading in spare:
            await delete(browser, heading.id, heading.revision)
    return listed(gone, 2)
