"""Every way that a project or a run gets into the page: a link, a starter, an import, History."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

from pocket_agent.demos import next_seed
from pocket_agent.demos.starters import starter
from pocket_agent.errors import InputError
from pocket_agent.modes import DEFAULT_TASK, DEMO, TaskMode
from pocket_agent.runs import start_run
from pocket_agent.web.state.links import Link, link_in
from pocket_agent.web.state.notices import LATEST, Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.project.runs import Runs
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.web.state.run.modes import Live, Race, Replay
from pocket_agent.web.state.run.place import Place
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.saved.projects import ProjectAutosave, SavedProject
from pocket_agent.web.state.saved.records import MAX_RUNS, PROJECT, list_saved
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.web.state.settings.stored import MOCK
from pocket_agent.workspace.project import LanguageName, Project


@dataclass(frozen=True)
class ProjectLoader:
    """An `open_` method is an action, and asks before anything is lost. A `show_` method is neither."""

    page: PageState

    async def open_link(self, link: Link) -> None:
        async with self.page.action():
            if await self.may_replace():
                await self.show_link(link)

    async def shuffle(self) -> None:
        async with self.page.action("demo_link"):
            project = self.page.project
            if (link := project.link) and await self.may_replace(starts_over=True):
                await self.show_link(Link(link.demo, next_seed(link.demo, link.seed)), project.typed_task)
                self.page.project.before_shuffling = project.before_shuffling or link

    async def restore_shuffle(self, query: str) -> None:
        """Restore the shuffled bugs that Reset sandbox replaced."""
        async with self.page.action("demo_link"):
            project = self.page.project
            if (link := link_in(query)) and await self.may_replace():
                await self.show_link(link, project.typed_task)
                self.page.project.before_shuffling = project.link

    async def new_project(self, language: LanguageName) -> None:
        project, taken = starter(language), set()
        with contextlib.suppress(InputError):
            taken = {each.project.name for each in await list_saved(self.page.browser) if each.project}
        names = chain([project.name], (f"{project.name}-{number}" for number in count(2)))
        name = next(name for name in names if name not in taken)
        if await self.open_project(replace(project, name=name), is_written_here=True):
            Editing(self.page).edit()

    async def open_project(
        self,
        project: Project,
        skipped: dict[str, str] | None = None,
        *,
        task: str = "",
        mode: TaskMode | None = None,
        fragment: str = "",
        is_written_here: bool = False,
        is_exercise: bool = False,
    ) -> bool:
        async with self.page.action():
            if agreed := await self.may_replace(by_link=bool(fragment)):
                typed = self.page.project.task if self.page.project.task != self.page.log.start.task else ""
                log = start_run(project, task=task or typed, mode=mode)
                original = project.files.overlaid(project.hidden_tests)
                opened = OpenProject(
                    original, project.name, log.start.task, log.start.mode, fragment=fragment
                )
                opened.skipped, opened.is_written_here = skipped or {}, is_written_here
                opened.is_exercise, opened.accept, opened.hidden_tests = (
                    is_exercise,
                    project.accept,
                    project.hidden_tests,
                )
                await self.show(opened, self.page.new_run(log, original=original))
            return agreed

    async def open_saved(self, id: str) -> None:
        """A project, or one of its runs."""
        async with self.page.action():
            if id in (self.page.saving.id, self.page.session.saving.id):
                await self.page.leave_mode()
            elif await self.may_replace():
                await self.show_saved(id)

    async def open_race(self, race: str) -> None:
        async with self.page.action():
            if await self.page.leave_mode():
                await self.show_race(race)

    async def load_trace(self, name: str, data: bytes) -> None:
        from pocket_agent.projects.documents import begins_as
        from pocket_agent.traces.file import load_trace

        async with self.page.action():
            page = self.page
            try:
                if begins_as("hand-in", data) and not (data := await self._run_in(data)):
                    return
                record = load_trace(data, files=page.log.files)
            except InputError as error:
                if isinstance(page.mode, Replay):
                    page.mode.report = None  # It would seem to be about the file that was refused.
                raise InputError(f"{name} could not be opened. {error}") from None
            if await page.leave_mode():
                page.notices.dismiss()
                page.mode = Replay(
                    record, record.start.opened or record.start.project.files, page.notices, loaded=True
                )

    async def _run_in(self, hand_in: bytes) -> bytes:
        from pocket_agent.projects.hand_in import read_hand_in

        runs = {f"Run {number}": run for number, run in enumerate(read_hand_in(hand_in).runs[-MAX_RUNS:], 1)}
        if not runs:
            raise InputError("This hand-in holds no run. For its verdict, use `pocket-agent grade`.")
        chosen = (
            await self.page.browser.ask("Which run?", "The last is the newest.", *runs)
            if len(runs) > 1
            else "Run 1"
        )
        return runs.get(chosen, "").encode()

    async def may_replace(self, *, starts_over: bool = False, by_link: bool = False) -> bool:
        """Ask about what would be lost or stopped. Starting over implies stopping the run.

        A link can arrive with no click in this page, so it asks unless the person has done nothing yet.
        """
        page, name = self.page, self.page.project.name
        await page.saving.settle()
        is_lost = page.project.is_kept and not page.saving.is_safe
        consequences = {
            f"The browser has not saved {name}, so your changes would be lost.": is_lost,
            "The agent is running, and would be stopped.": page.session.running and not starts_over,
            "The race is running, and would be stopped.": isinstance(page.mode, Race) and page.mode.running,
        }
        text = " ".join(line for line, applies in consequences.items() if applies)
        if by_link and (page.saving.id or not isinstance(page.mode, Live)):
            text = f"It would take the place of {name}. {text or 'History keeps your work.'}"
            return bool(await page.browser.ask("Open the exercise in this link?", text, "Replace"))
        if is_lost:
            return bool(await page.browser.ask("Replace your changes?", text, "Replace"))
        return not text or bool(await page.browser.ask("Stop the run?", text, "Stop and continue"))

    async def show_link(self, link: Link, task: str = "") -> None:
        page, project = self.page, link.project()
        opened = OpenProject(project.files, project.name, link=replace(link, demo=project.demo))
        example = opened.example
        opened.task = task or (example.task if example else DEFAULT_TASK)
        log = start_run(project, task=opened.task, tools=example.tools if example else None)
        await self.show(opened, page.new_run(log, original=project.files))
        self.open_editor_to_plant()

    def open_editor_to_plant(self) -> None:
        if (example := self.page.project.example) and example.plant_at:
            (path, line), editing = example.plant_at, Editing(self.page)
            editing.select(path)
            editing.edit(line)

    async def show_saved(self, id: str, provider: str | None = None) -> None:
        page, browser = self.page, self.page.browser
        if isinstance(page.mode, Race):  # A side must have written its last event before it is read.
            await page.mode.stop()
        await all_saved(page.notices)
        if id.startswith(PROJECT):
            await self._show_project(id, provider)
            return
        from pocket_agent.web.state.saved.migration import migrate

        await migrate(browser, page.notices)
        run = await RunAutosave.restore(id, browser, page.notices)
        owner = run.heading.project
        if not any(each.project and each.project.id == owner for each in await list_saved(browser)):
            project = OpenProject.of_run(run.log, run.original, run.heading.skipped)
            run.revise(project="")
            await self.show(project, run, Drafts.load(run.heading.typed), provider=provider)
            run.save(typed="")
            return
        if owner != page.saving.id:
            await self._show_project(owner, provider, then=id)
        if page.session.saving.id != id:
            await Runs(page).switch(run)

    async def _show_project(self, id: str, provider: str | None, then: str = "") -> None:
        """`then` is a run that is about to be opened in it."""
        page, run = self.page, None
        saving = await ProjectAutosave.restore(id, page.browser, page.notices)
        saved = saving.value
        with contextlib.suppress(InputError):  # The project does not depend on it.
            run = await RunAutosave.restore(saved.run, page.browser, page.notices) if saved.run else None
        project = OpenProject.of_saved(saved, run.log if run else None)
        # One of the two may have been written later, or by another tab.
        if not (run and run.original == saved.original and _agree(project.saved(run.log, "", ""), saved)):
            project = OpenProject.of_saved(saved, None)
            log = project.idle_log(saved.now, saved.baseline, saved.kept_rules)
            run = page.new_run(log, original=saved.original)
        saving.value = project.saved(run.log, run.id, saved.typed)  # To open it is no change.
        drafts = Drafts.load(saved.typed)
        await self.show(project, run, drafts, saving, provider=provider, starts=then in ("", run.id))
        if not saving.is_written:
            saving.save()

    async def show_race(self, race: str) -> None:
        page = self.page
        await all_saved(page.notices)
        runs = [run for each in await list_saved(page.browser) for run in each.runs if run.race == race]
        newest = {run.side: run for run in sorted(runs, key=lambda run: run.saved_at)}
        if len(newest) < 2:
            raise InputError("One or both runs of that race are no longer saved in this browser.")
        if (owner := newest["A"].project) != page.saving.id:
            if not await self.may_replace():
                return
            await self._show_project(owner, None)
        if page.session.saving.heading.race == race:
            raise InputError("One side of that race is the open run. Open another run first, or press Run.")
        restored = [await RunAutosave.restore(newest[side].id, page.browser, page.notices) for side in "AB"]
        sides = {}
        for run in restored:
            side = run.heading.side
            sides[side] = session = page.new_session(run, page.browser.create_runner())
            session.drafts = Drafts.load(run.heading.typed)
            if run.log.pending:
                config = partial(page.config, run.log.start.task, run.heading.choice, side)
                session.ask_again(config, is_fork=False)
        page.mode = Race(race, sides, restored[0].original)
        Runs(page).tell_of_interruption(*sides.values())

    async def show(
        self,
        project: OpenProject,
        run: RunAutosave,
        drafts: Drafts | None = None,
        saving: ProjectAutosave | None = None,
        *,
        provider: str | None = None,
        starts: bool = True,
    ) -> None:
        """A temporary provider ends here, unless it is passed on as `provider`."""
        page, drafts = self.page, drafts or Drafts()
        await page.mode.close()
        await page.session.stop()
        page.changed()
        old, was, example = page.saving, page.project, project.example
        first = project.saved(run.log, run.id, drafts.dump())
        page.saving = saving or ProjectAutosave(first, page.browser, page.notices)
        page.mode, page.project, page.place = Live(), project, Place(next(iter(drafts.files), ""))
        page.begin(run, drafts)
        # To look at a link is not worth saving.
        if (project.is_kept or project.typed_task) and not (saving or project.fragment):
            page.saving.save()
        page.settings.offer_tools(example.tools if example else DEMO.tools)
        self.choose_provider(provider)
        if project.mode:
            page.choose_task_mode(project.mode)
        for topic in LATEST, "saved", "kept", "amendment", "copy":
            page.notices.dismiss(topic)
        page.warn_of_mock()
        self._introduce()
        if starts:
            Runs(page).start_work()
        if old.id and old.is_safe and (old.value.run or old.value.undo or old.value.typed):
            Runs(page).offer_to_reopen(f"Your work on {was.name} is kept in History.", old.id)

    def choose_provider(self, provider: str | None = None) -> None:
        """By default an example's own, which for most is the mock, and otherwise the stored choice."""
        settings, example = self.page.settings, self.page.project.example
        if provider is None:
            provider = (example.provider or MOCK) if example else ""
        is_stored = provider == settings.stored.choice.get("provider", MOCK)  # With the mock's strategy.
        settings.use_temporarily("" if is_stored else provider)

    def _introduce(self) -> None:
        """What an example promises is true only of its own task and its own provider."""
        page, in_view = self.page, self.page.while_in_view()
        if example := page.project.example:
            place = example.plant_at
            page.notices.show(
                f"{'What to do' if example.provider else 'What to watch for'}: {example.watch_for}",
                place and Offer("Go to the code", "go_to_line", f"{place[0]}:{place[1]}"),
                topic="project",
                visible_while=lambda: (
                    in_view()
                    and page.settings.provider == (example.provider or MOCK)
                    and (example.provider or not page.project.typed_task)
                ),
            )


def _agree(one: SavedProject, other: SavedProject) -> bool:
    return (one.now, one.undo) == (other.now, other.undo)
