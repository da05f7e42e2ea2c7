"""Every way that a project or a run gets onto the desk: a link, an import, a saved run, a fork."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from js import performance

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.demos import DEMOS, load_demo, next_seed
from pocket_agent.demos.examples import EXAMPLES, example_for, find_example
from pocket_agent.errors import InputError
from pocket_agent.models.prompt import TASK
from pocket_agent.runs import default_tools, start_run
from pocket_agent.web import notices
from pocket_agent.web.actions import spawn
from pocket_agent.web.desk import Desk
from pocket_agent.web.dialog import confirm
from pocket_agent.web.dom import button, by_id, fill, h, plural
from pocket_agent.web.links import Link, link_before_shuffling, link_in_address, show_in_address
from pocket_agent.web.web_storage import this_browser, this_tab
from pocket_agent.workspace.files import Workspace

if TYPE_CHECKING:
    from pocket_agent.projects.entries import Entry
    from pocket_agent.projects.skipping import Skipped
    from pocket_agent.web.database import SavedRunInfo


class Opener:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.link: Link | None = None
        """The open demo, or None for a person's own project."""
        self._entries: Sequence[Entry] = ()
        self._included: set[str] = set()
        self.skipped: Sequence[Skipped] = ()
        self.taken_away: Workspace | None = None
        """The files as they were last downloaded."""

    async def start(self) -> None:
        """A reload or a return brings the last run back. A link opens fresh, and offers it."""
        link, problem = None, ""
        try:
            link = link_in_address()
        except InputError as error:
            link, problem = Link(), str(error)
        last, reloaded = (
            this_browser.get("run"),
            performance.getEntriesByType("navigation")[0].type != "navigate",
        )
        run = this_tab.get("run") if reloaded else "" if link else this_tab.get("run") or last
        if run:
            before = link_before_shuffling()
            try:
                await self.open_saved(run, ask=False)
            except InputError as error:
                problem = f"Your last run could not be brought back. {error}"
            else:
                show_in_address(self.link, before if self.link == link else None)
                return
        try:
            await self._open_link(link or Link())
        except InputError as error:
            problem = f"{error} The first demo is open instead."
            await self._open_link(Link())
        if problem:
            notices.problem(problem)
        if last and not run:
            this_browser.set("run", last)
            spawn(self._offer(last))

    async def choose_demo(self) -> None:
        kind, _, name = by_id("demo").value.partition(":")
        link = Link(name) if kind == "demo" else Link(self.link.demo if self.link else "python", example=name)
        self._draw_menu()
        if await self._may_replace():
            await self._open_link(link)
            show_in_address(link)

    async def shuffle(self) -> None:
        if await self._may_replace():
            link = self.link or Link()
            await self._open_link(Link(link.demo, next_seed(link.demo, link.seed)), self._typed_task())
            show_in_address(self.link, link_before_shuffling() or link)

    async def reset(self) -> None:
        if not await self._may_replace():
            return
        if link := link_before_shuffling() or self.link:
            await self._open_link(link, self._typed_task())
            show_in_address(link)
        else:
            await self._desk.change_project(self._desk.log.project.with_files(self._desk.original))

    async def bring(self, entries: Sequence["Entry"]) -> None:
        from pocket_agent.projects.importing import import_project
        from pocket_agent.web.dependencies_dialog import offer

        notices.show("Reading the project…")
        imported = await import_project(entries)
        notices.dismiss()
        if not await self._may_replace():
            return
        project = imported.project
        await self._open(start_run(project), project.files, None)
        self._entries, self.skipped = entries, imported.skipped
        skipped = f", and skipped {len(self.skipped):,}" if self.skipped else ""
        text = f"Opened {project.name} with {plural(len(project.files), 'file')}{skipped}."
        notices.show(text, button("Details", "project"), topic="project")
        offer(project)

    async def include(self, path: str) -> None:
        """Bring in something that was skipped, and keep the changes made since the import."""
        from pocket_agent.projects.importing import import_project

        desk = self._desk
        imported = await import_project(self._entries, include={*self._included, path})
        self._included.add(path)
        self.skipped = imported.skipped
        added = imported.project.files.only(lambda each: each not in desk.original)
        desk.original = desk.original.overlaid(added)
        await desk.change_project(desk.log.project.with_files(added.overlaid(desk.log.files)))

    async def open_saved(self, run: str, *, ask: bool = True) -> None:
        from pocket_agent.web.autosave import restore

        saved = await restore(run)
        if not ask or await self._may_replace():
            await self._open(
                saved.log, saved.original, _link_of(saved.log, saved.original), resumes=saved.info
            )

    async def fork(self, log: Log) -> None:
        desk = self._desk
        assert desk.timeline
        if not desk.timeline.loaded:
            await desk.open(log, desk.original)
        elif await self._may_replace():
            # Someone else's rules and grants must not decide what happens here from now on.
            if log.policy != desk.settings.policy:
                log.append(ev.PolicyChanged(desk.settings.policy))
            original = desk.timeline.original
            await self._open(log, original, _link_of(log, original))
        else:
            return
        how = "Give your verdict" if log.pending else "Press Continue" if log.agent else "Press Run"
        notices.show(f"This is a fork, and the original is unchanged. {how} to go on.")
        if not log.pending:
            by_id("message" if log.agent else "run").focus()

    def warn_of_mock(self) -> None:
        if self.link or not self._desk.settings.is_mock:
            notices.dismiss("mock")
        else:
            text = "The mock knows only the demo's bugs. To fix this project, choose a real model."
            notices.show(text, button("Choose a model", "settings"), topic="mock")

    def _typed_task(self) -> str:
        """What is in Task, unless it came with the demo or the example."""
        task: str = by_id("task").value
        given = find_example(self.link.example).task if self.link and self.link.example else TASK
        return "" if task == given else task

    async def _open_link(self, link: Link, task: str = "") -> None:
        example = find_example(link.example) if link.example else None
        project = example.project(link.demo) if example else load_demo(link.demo, link.seed)
        task = task or (example.task if example else TASK)
        log = start_run(project, task=task, tools=example.tools if example else None)
        await self._open(log, project.files, link, save=False)
        if example:
            notices.show(f"What to watch for: {example.watch_for}", topic="project")

    async def _open(
        self,
        log: Log,
        original: Workspace,
        link: Link | None,
        *,
        save: bool = True,
        resumes: "SavedRunInfo | None" = None,
    ) -> None:
        await self._desk.clear()
        for topic in notices.LATEST, "project", "dependencies", "saved":
            notices.dismiss(topic)
        self.link, self.taken_away = link, None
        self._entries, self._included, self.skipped = (), set(), ()
        by_id("task").value = log.start.task
        example = find_example(link.example) if link and link.example else None
        self._desk.settings.offer_tools(example.tools if example else default_tools(log.project))
        await self._desk.open(log, original, save=save, resumes=resumes)
        if save:
            show_in_address(link)
        self._draw_menu()
        self.warn_of_mock()

    async def _may_replace(self) -> bool:
        """Only what one run did to an untouched demo is given up without asking."""
        desk = self._desk
        log = desk.log
        if log.files in (desk.original, self.taken_away) or (
            self.link and log.start.project.files == desk.original
        ):
            return True
        text = f"{log.project.name} has changes that you have not downloaded."
        return await confirm("Replace your changes?", text, "Replace")

    async def _offer(self, run: str) -> None:
        from pocket_agent.web import database

        with contextlib.suppress(database.StorageError):
            if info := next((each for each in await database.recent() if each.id == run), None):
                text = f"You have a saved run: {info.title} ({info.state})."
                notices.show(text, button("Open it", "open_saved", run), topic="saved")

    def _draw_menu(self) -> None:
        menu, link = by_id("demo"), self.link
        demos = (h("option", f"{label} demo", value=f"demo:{name}") for name, label in DEMOS.items())
        examples = (h("option", example.label, value=f"example:{example.id}") for example in EXAMPLES)
        own = not link and h("option", "Your project", value="", disabled=True)
        fill(menu, own, *demos, h("optgroup", *examples, label="Examples"))
        menu.value = "" if not link else f"example:{link.example}" if link.example else f"demo:{link.demo}"
        by_id("shuffle").hidden = by_id("copy-link").hidden = not link


def _link_of(log: Log, original: Workspace) -> Link | None:
    project = log.start.project
    if project.demo not in DEMOS:
        return None
    link, example = Link(project.demo, project.seed), example_for(log.start.task)
    return (
        replace(link, example=example.id)
        if example and example.project(project.demo).files == original
        else link
    )
