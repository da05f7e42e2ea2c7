"""Files that the person picks, drops or is sent: as a project of their own, or added to the open one."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote

from pocket_agent.errors import InputError
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.packages.declared import requirements_of
from pocket_agent.projects.entries import Entry, File
from pocket_agent.projects.exercise import exercise_file, import_exercise, unpack
from pocket_agent.projects.importing import Imported, import_additions, import_project, lone_archive
from pocket_agent.projects.skipping import Reason, Skipped
from pocket_agent.projects.task import as_task
from pocket_agent.web.state.links import EXERCISE
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.links import places
from pocket_agent.workspace.skipped import MADE_BY_TOOLS
from pocket_agent.workspace.text import listed, plural

_DETAILS = Offer("Details", "project")
_ADD, _OPEN = "Add to this project", "Open as a new project"

_Read = Callable[..., Awaitable[Imported]]


@dataclass(frozen=True)
class Importer:
    page: PageState

    async def drop(self, entries: Sequence[Entry]) -> None:
        """A folder or an archive that lands on a demo is a project. Anything else may be meant either way."""
        page = self.page
        is_whole = lone_archive(entries) or (len(entries) == 1 and not isinstance(entries[0], File))
        answer, is_project = _OPEN, (is_whole and page.project.link) or await exercise_file(entries)
        if "edit" in page.controls and not is_project:
            text = f"Add {listed([entry.path[:80] for entry in entries])} to {page.log.project.name}?"
            answer = await page.browser.ask("Add, or open?", text, _ADD, _OPEN)
        if answer:
            await (self.add if answer == _ADD else self.open)(entries)

    async def open(self, entries: Sequence[Entry]) -> None:
        document = await exercise_file(entries)
        read: _Read = partial(import_exercise, document) if document else partial(import_project, entries)
        await self.open_imported(await self._read(read), read)

    async def open_exercise(self, fragment: str) -> None:
        read = partial(import_exercise, unpack(unquote(fragment).removeprefix(EXERCISE)))
        await self.open_imported(await read(), read, fragment)

    async def open_imported(self, imported: Imported, read: _Read, fragment: str = "") -> None:
        """`read` imports it again, for a skipped file that the person wants after all."""
        is_exercise, imported = bool(imported.mode), as_task(imported)
        page, project, skipped = self.page, imported.project, _reasons(imported.skipped)
        task, mode = imported.task or DEFAULT_TASK if imported.mode else "", imported.mode
        if not await ProjectLoader(page).open_project(
            project, skipped, task=task, mode=mode, fragment=fragment, is_exercise=is_exercise
        ):
            return
        self._offer_to_include(imported, read, set())
        text = f"Opened {project.name} with {plural(len(project.files.real), 'file')}{_skipped(imported)}."
        text += f" Its task, in {mode} mode: “{task}”" if task else ""
        text += f" Hidden tests: {listed([*project.hidden_tests])}." if project.hidden_tests else ""
        text += f" The task accepts: {', '.join(project.accept)}." if project.accept else ""
        page.notices.show(text, _DETAILS, topic="project", visible_while=page.while_unchanged())
        found = requirements_of(project)
        if found.absent:
            text = f"It needs {listed(list(found.absent))}, from a path that is not in the project."
            page.notices.show(
                text, Offer("See why", "dependencies"), topic="paths", visible_while=page.while_in_view()
            )
        # Nothing is fetched until the person asks for it.
        if names := [*project.requirements, *(each.name for each in found.declared if each.ticked)]:
            text = f"Its tests need {plural(len(names), 'package')}: {listed(names)}."
            offer = Offer("Choose and install", "dependencies")
            page.notices.show(text, offer, topic="dependencies", visible_while=page.while_in_view())

    async def add(self, entries: Sequence[Entry]) -> None:
        page, project = self.page, self.page.project
        page.require("edit")
        read = partial(import_additions, [await self._placed(entry) for entry in entries])
        imported = await self._read(read)
        files = imported.project.files
        back = files.only(lambda path: path not in page.log.files and _was_skipped(path, project.skipped))
        if back:
            await Versions(page).include(back, {})
        async with page.action("edit"):
            edits = [Edit(path, page.log.files.get(path), data) for path, data in files.items()]
            await Editing(page).change(lambda old: old.apply(*edits))
            page.project.skipped = _reasons(imported.skipped) | page.project.skipped
            self._offer_to_include(imported, read, set())
            replaced = [edit.path for edit in edits if edit.before not in (None, edit.after)]
            text = f"Added {listed(list(files)) or 'nothing'}{_skipped(imported)}."
            text += f" That replaced {listed(replaced)}, which Undo brings back." if replaced else ""
            text += f" The patch leaves out {listed(list(back))}, which import had skipped." if back else ""
            offer = _DETAILS if imported.skipped else None
            page.notices.show(text, offer, topic="added", visible_while=page.while_unchanged())

    async def include_picked(self, path: str, entries: Sequence[Entry]) -> None:
        """A skipped file or folder that has been picked again, under whatever name."""
        moved = [replace(each, path=path + each.path.partition("/")[2]) for each in entries]
        await self._include(partial(import_additions, moved), set(), path)

    async def _placed(self, entry: Entry) -> Entry:
        """A picked file has only a name. If import skipped one of that name, it goes where that one was."""
        skipped = self.page.project.skipped
        found = [path for path in skipped if path.endswith(f"/{entry.path}") and _was_skipped(path, skipped)]
        if not found:
            return entry
        found += [entry.path] * (entry.path in {*self.page.log.files, *skipped})
        place = found[0]
        if found[1:]:
            text = "The project has several files of that name."
            place = await self.page.browser.ask(f"Which {entry.path} is it?", text, *found[:12])
        if not place:
            raise InputError("Nothing was added.")
        return replace(entry, path=place)

    async def _read(self, read: _Read) -> Imported:
        self.page.notices.show("Reading the files…")
        try:
            return await read()
        finally:
            self.page.notices.dismiss()

    def _offer_to_include(self, imported: Imported, read: _Read, included: set[str]) -> None:
        for item in imported.skipped:
            if item.can_include:
                self.page.project.includable[item.path] = partial(self._include, read, included, item.path)

    async def _include(self, read: _Read, included: set[str], path: str) -> None:
        page, project = self.page, self.page.project
        page.require("project")
        imported = await read(include={*included, path})
        included.add(path)
        real = imported.project.files.links.resolve(path.rstrip("/"))
        added = imported.project.files.only(lambda each: f"{each}/".startswith(f"{real}/"))
        await Versions(page).include(added, imported.project.files.links)
        project.includable.pop(path, None)
        inside = {each: why for each, why in _reasons(imported.skipped).items() if each.startswith(path)}
        project.skipped = {each: why for each, why in project.skipped.items() if each != path} | inside
        self._offer_to_include(imported, read, included)
        page.notices.dismiss("project")


def _was_skipped(path: str, skipped: dict[str, str]) -> bool:
    """Itself or with its folder, and for a reason that the person may overrule."""
    names = (name for place in places(path) for name in (place, f"{place}/") if name in skipped)
    return any(Skipped(name, Reason[skipped[name]]).can_include for name in names)


def _reasons(skipped: Sequence[Skipped]) -> dict[str, str]:
    """First those that the person may want after all."""
    return {
        item.path: item.reason.name
        for item in sorted(skipped, key=lambda item: (not item.can_include, item.reason in MADE_BY_TOOLS))
    }


def _skipped(imported: Imported) -> str:
    paths = list(_reasons(imported.skipped))
    return f", and skipped {len(paths):,}: {listed(paths, 3)}" if paths else ""
