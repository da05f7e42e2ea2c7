"""A project, saved apart from its runs. A change goes to Web Storage at once, and then to the database."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError
from pocket_agent.modes import TaskMode
from pocket_agent.traces.codec import decode, encode
from pocket_agent.traces.contents import Contents
from pocket_agent.traces.pieces import Recorder
from pocket_agent.web.state.notices import Notices, Offer
from pocket_agent.web.state.ports import Browser
from pocket_agent.web.state.saved.autosave import Autosave, contents_of, piece
from pocket_agent.web.state.saved.records import DELETED, LATEST_WRITE, PROJECT, ProjectHeading, read
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed, plural

_MAX_HELD = 2_000_000
"""Characters. Web Storage has about five million for everything."""
_MAX_UNUSED = 10_000_000
"""Bytes of versions that nothing refers to any more. Past this, the project is written anew."""


class Change(NamedTuple):
    """One step of Undo."""

    edits: tuple[Edit, ...]
    baseline: Workspace | None
    """The project's, for the files before it. So no Undo washes an agent's edit out of the verdict."""


def leaving_alone(paths: Collection[str], changes: Iterable[Change]) -> tuple[Change, ...]:
    kept = (Change(tuple(e for e in edits if e.path not in paths), baseline) for edits, baseline in changes)
    return tuple(change for change in kept if change.edits)


class SavedProject(NamedTuple):
    """A tuple, so that two are compared at no cost wherever they hold the same objects."""

    original: Workspace
    skipped: dict[str, str]
    is_written_here: bool
    is_exercise: bool
    now: Project
    """With its name, its scope and its packages."""
    baseline: Workspace | None
    kept_rules: Policy | None
    """What a loaded trace denies."""
    undo: tuple[Change, ...]
    typed: str
    task: str
    mode: TaskMode | None
    link: str
    run: str
    is_kept: bool


_TYPED = ", and text that is only typed"
_IN_HEADING = "task", "mode", "link", "run", "is_kept"


# These two are stored under their fields' names.
@dataclass(frozen=True)
class _Opened:
    files: Workspace
    skipped: tuple[tuple[str, str], ...]
    is_written_here: bool
    is_exercise: bool = False


@dataclass(frozen=True)
class _Now:
    project: Project
    """Without its files, which are the edits to those that were opened."""
    edits: tuple[Edit, ...]
    kept_rules: Policy | None
    undo: tuple[tuple[Edit, ...], ...]
    baselines: tuple[Workspace | None, ...]
    """Each once. The first is the project's."""
    undo_baselines: tuple[int, ...]


class ProjectAutosave(Autosave[ProjectHeading]):
    """The pieces `opened`, `now` and `typed` are written over. Each of the others adds file contents."""

    _prefix = PROJECT

    def __init__(self, value: SavedProject, browser: Browser, notices: Notices) -> None:
        super().__init__(ProjectHeading(), browser, notices)
        self.value = value
        self.copied_as = ""
        """The name of the copy that it has become, until the page has taken that up."""
        self._recorded: dict[str, object] = {}
        self._announced = "", ""
        """The name and the text of its latest write in Web Storage, as this tab last knew them."""
        self._held_revision = ""

    @classmethod
    async def restore(cls, id: str, browser: Browser, notices: Notices) -> "ProjectAutosave":
        latest = browser.storage.get(LATEST_WRITE + id)
        record = await read(browser, id)
        heading, pieces = ProjectHeading(**record.heading), record.pieces
        if "opened" not in pieces:
            raise InputError("Its files have been deleted from this browser.")
        stored = {name: json.loads(text) for name, text in contents_of(pieces).items()}
        contents = Contents(stored)
        known = {contents.read(name, "a file"): name for name in stored}
        opened: _Opened = decode(_Opened, json.loads(pieces["opened"][0]), contents)
        now: _Now = decode(_Now, json.loads(pieces["now"][0]), contents)
        value = SavedProject(
            original=opened.files,
            skipped=dict(opened.skipped),
            is_written_here=opened.is_written_here,
            is_exercise=opened.is_exercise,
            now=replace(now.project, files=opened.files.apply(*now.edits, undo=True), name=heading.name),
            baseline=now.baselines[0],
            kept_rules=now.kept_rules,
            undo=tuple(map(Change, now.undo, (now.baselines[index] for index in now.undo_baselines))),
            typed=pieces["typed"][0],
            **{name: getattr(heading, name) for name in _IN_HEADING},
        )
        self = cls(value, browser, notices)
        self.heading, self._stored, self._unwritten = heading, record.stored, dict(record.unwritten)
        used: set[bytes] = set()
        encode((opened, now), lambda data, _: used.add(data))
        self._replaces = sum(map(len, known.keys() - used)) > _MAX_UNUSED
        if self._replaces:
            self.heading, self._unwritten = replace(heading, pieces=0), {}
        else:
            self._recorder, self._recorded = Recorder(known), _sources(value)
        self._announced, self._held_revision = (LATEST_WRITE + id, latest), heading.revision
        return self

    @property
    def is_safe(self) -> bool:
        """Whether all of it would outlast a crash."""
        return self.is_written or self._held_revision == self.heading.revision

    @property
    def _is_behind(self) -> bool:
        return self._browser.storage.get(LATEST_WRITE + self.id) not in ("", self._announced[1])

    def keep(self, value: SavedProject) -> None:
        if value != self.value:
            self.value = value
            self.save()

    def save(self, **changes: Any) -> None:
        super().save(**changes)
        if self._is_behind:
            self._copy()
        elif self.heading.pieces or sum(map(len, self._bulk().values())) < _MAX_HELD:
            self._record()

    def start_again(self) -> None:
        super().start_again()
        self._recorded = {}

    async def write(self) -> bool:
        if is_written := await super().write():
            if self.is_written and not self._is_behind:
                self._announce(self.heading.revision)
            if self.value.is_kept:
                self._browser.database.persist()
        return is_written

    def _copy(self) -> None:
        other, name = self.id, self.value.now.name
        self.copied_as = copy = f"{name} (copy)"
        self.value = self.value._replace(now=replace(self.value.now, name=copy))
        is_there = self._browser.storage.get(LATEST_WRITE + other) != DELETED
        super()._copy()
        self._notices.show(
            f"Another tab has {'changed' if is_there else 'deleted'} {name}. This tab does not have that "
            f"change, and goes on with a copy: {copy}.",
            Offer("Open the other tab's version", "open_saved", other) if is_there else None,
            topic="copy",
        )

    def _bulk(self) -> Workspace:
        return self.value.original

    def _record(self) -> None:
        value, heading, sources = self.value, self.heading, _sources(self.value)
        changed = {key for key, source in sources.items() if self._recorded.get(key) != source}
        self._recorded, parts = sources, dict[str, object]()
        if "opened" in changed:
            skipped = tuple(value.skipped.items())
            parts["opened"] = _Opened(value.original, skipped, value.is_written_here, value.is_exercise)
        if "now" in changed:
            edits = value.now.files.changes_since(value.original)
            baselines = tuple(dict.fromkeys((value.baseline, *(each.baseline for each in value.undo))))
            parts["now"] = _Now(
                replace(value.now, files=Workspace(), skipped=()),
                tuple(edits),
                value.kept_rules,
                tuple(each.edits for each in value.undo),
                baselines,
                tuple(baselines.index(each.baseline) for each in value.undo),
            )
            heading = replace(heading, state=_state(value, edits))
        for key, part in parts.items():
            recorded = self._recorder.record(part)
            self._unwritten[key] = [recorded.event]
            if recorded.contents or not heading.pieces:
                self._unwritten[f"{heading.pieces:09} {self._writer}"] = piece("", recorded.contents)
                heading = replace(heading, pieces=heading.pieces + 1)
        if "typed" in changed:
            self._unwritten["typed"] = [value.typed]
        state = heading.state.removesuffix(_TYPED) + _TYPED * bool(value.typed)
        self.heading = replace(
            heading, state=state, name=value.now.name, **{name: getattr(value, name) for name in _IN_HEADING}
        )
        self._hold()

    def _hold(self) -> None:
        """Web Storage is written at once, and has room of its own. So it outlasts a crash or a full disk."""
        size = sum(len(text) for each in self._unwritten.values() for text in each)
        if size > _MAX_HELD or self._held_revision == self.heading.revision:
            return
        self._announce(
            json.dumps({"heading": asdict(self.heading), "after": self._stored, "pieces": self._unwritten})
        )

    def _announce(self, text: str) -> None:
        storage, (name, before) = self._browser.storage, self._announced
        self._announced = LATEST_WRITE + self.id, text
        if storage.set(*self._announced):
            self._held_revision = self.heading.revision
            if name != LATEST_WRITE + self.id and before and storage.get(name) == before:
                storage.set(name, "")  # It has become a copy.


def _sources(value: SavedProject) -> dict[str, object]:
    """What each piece is made from."""
    return {
        "opened": (value.original, value.skipped),
        "now": (value.original, value.now, value.baseline, value.kept_rules, value.undo),
        "typed": value.typed,
    }


def _state(value: SavedProject, edits: list[Edit]) -> str:
    seed = "" if value.now.seed is None else f"Seed {value.now.seed}, "
    changed = listed([edit.path for edit in edits if edit.path not in value.now.hidden_tests], 3) or "none"
    return f"{seed}{plural(len(value.now.files.real), 'file')}, {changed} changed"
