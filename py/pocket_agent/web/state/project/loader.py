"""Every way that a project or a run gets into the page: a link, a starter, History, a fork."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pocket_agent.core.log import Log
from pocket_agent.demos import load_demo, next_seed
from pocket_agent.demos.examples import Example, find_example
from pocket_agent.demos.starters import starter
from pocket_agent.errors import InputError
from pocket_agent.modes import DEFAULT_TASK, DEMO, TaskMode
from pocket_agent.runs import start_run
from pocket_agent.traces.timeline import adopt, fork
from pocket_agent.web.state.links import Link, link_in, link_of
from pocket_agent.web.state.notices import LATEST, Offer
from pocket_agent.web.state.page import OpenProject, PageState
from pocket_agent.web.state.ports import SavedRunInfo, StorageError
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.run.autosave import project_name, restore
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.web.state.run.modes import Live, Race, Replay
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.settings.stored import LEARNER
from pocket_agent.workspace.project import LanguageName, Project


@dataclass(frozen=True)
class ProjectLoader:
    """An `open_` method is an action, and asks before anything is lost. A `show_` method does neither."""

    page: PageState

    async def open_link(self, link: Link) -> None:
        async with self.page.action():
            if await self.may_replace():
                await self.show_link(link)

    async def shuffle(self) -> None:
        async with self.page.action("demo_link"):
            link, before = self.page.project.link, self.page.project.before_shuffling
            if link and await self.may_replace(starts_over=True):
                await self.show_link(Link(link.demo, next_seed(link.demo, link.seed)), self._typed_task())
                self.page.project.before_shuffling = before or link

    async def restore_shuffle(self, query: str) -> None:
        """Restore the shuffled bugs that Reset sandbox replaced."""
        async with self.page.action("demo_link"):
            before = self.page.project.link
            if (link := link_in(query)) and await self.may_replace():
                await self.show_link(link, self._typed_task())
                self.page.project.before_shuffling = before

    async def reset(self) -> None:
        async with self.page.action("reset"):
            page, project = self.page, self.page.project
            if not await self.may_replace(starts_over=True):
                return
            if not project.link:
                project.fragment = ""  # Its packages and test paths may no longer be the link's.
                files = replace(page.log.project, files=project.original, accept=page.current_project.accept)
                log = start_run(files, task=page.task, policy=page.kept_policy, mode=page.task_mode)
                await self._open(project, log, provider=page.settings.temporary)
                return
            await self.show_link(project.before_shuffling or project.link, self._typed_task())
            if project.before_shuffling:
                page.notices.show(
                    f"Reset restored the bugs that you opened, in place of seed {project.link.seed}'s.",
                    Offer("Back to the shuffled bugs", "restore_shuffle", project.link.query),
                    visible_while=page.while_unchanged(),
                )

    async def new_project(self, language: LanguageName) -> None:
        if await self.open_project(starter(language)):
            Editing(self.page).edit()

    async def open_project(
        self,
        project: Project,
        skipped: dict[str, str] | None = None,
        *,
        task: str = "",
        mode: TaskMode | None = None,
        fragment: str = "",
    ) -> bool:
        async with self.page.action():
            if agreed := await self.may_replace(by_link=bool(fragment)):
                typed = self.page.task if self.page.task != self.page.log.start.task else DEFAULT_TASK
                opened = OpenProject(project.files, fragment=fragment, skipped=skipped or {})
                await self._open(opened, start_run(project, task=task or typed, mode=mode))
            return agreed

    async def change_project(self, **changes: Any) -> None:
        """Its scope, timeout and packages are part of a run's start, so a change begins a new one."""
        async with self.page.action("project"):
            page, old = self.page, self.page.session
            if (project := replace(page.current_project, **changes)) != page.current_project:
                await page.replace_run(
                    start_run(
                        project,
                        task=page.task,
                        policy=page.kept_policy,
                        mode=page.task_mode,
                        opened=page.opened,
                    )
                )
                self._offer_to_reopen(
                    old, "A run keeps the project's settings that it began with, so this is a new one."
                )
            page.session.run_tests()

    async def run_all_tests(self) -> None:
        await self.change_project(all_tests=True)

    async def set_aside(self, test: str) -> None:
        await self.change_project(set_aside=(*self.page.log.project.set_aside, test))

    async def bring_back(self, entry: str) -> None:
        entries = self.page.log.project.set_aside
        await self.change_project(set_aside=tuple(each for each in entries if each != entry))

    async def open_saved(self, run: str) -> None:
        async with self.page.action():
            if run == self.page.session.saving.id:
                await self.page.leave_mode()
            elif await self.may_replace():
                await self.show_saved(run)

    async def open_race(self, race: str) -> None:
        async with self.page.action():
            if await self.page.leave_mode():
                await self.show_race(race)

    async def load_trace(self, name: str, data: bytes) -> None:
        from pocket_agent.traces.file import load_trace

        async with self.page.action():
            page = self.page
            try:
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

    async def fork(self, *, take_over: bool = False) -> None:
        """To take over is to continue at once, with the person as the model."""
        async with self.page.action("fork"):
            page, replay = self.page, self.page.mode
            assert isinstance(replay, Replay)
            log, old = fork(replay.record, replay.position), page.session
            if not replay.loaded:
                await page.leave_mode()
                if take_over:
                    page.settings.use_temporarily(LEARNER)
                await page.replace_run(log, forked_at=log.steps)
                self._start_work(page.session, is_fork=True)
                self._offer_to_reopen(old)
            elif await self.may_replace():
                adopt(log, replay.record, page.settings.policy)
                project = OpenProject(replay.original, link_of(log, replay.original))
                provider = LEARNER if take_over else None
                await self._open(project, log, SavedRunInfo(forked_at=log.steps), provider=provider)
            else:
                return
            if take_over:
                if not log.pending:  # A review has been asked again already, and the run continues from it.
                    page.apply_policy(page.session)
                    await page.session.resume(page.settings.config())
                return
            how = "Approve or reject" if log.pending else "Press Continue" if log.agent else "Press Run"
            text = (
                f"This is a fork, and the original is unchanged. {how} to proceed with the model in Settings."
            )
            text += " The trace's denies and asks still hold." * bool(log.policy.kept)
            page.notices.show(text, visible_while=page.while_unchanged())

    async def may_replace(self, *, starts_over: bool = False, by_link: bool = False) -> bool:
        """Ask about what would be lost. Starting over implies stopping the run.

        A link can arrive with no click in this page, so it asks unless the person has done nothing yet.
        """
        page = self.page
        log, project, drafts = page.log, page.project, page.session.drafts
        # Only what one run did to an untouched demo is given up without asking.
        is_demo_run = project.link and log.start.project.files == project.original and not log.hand_edits
        changed = not is_demo_run and log.files not in (project.original, project.downloaded)
        lost = {
            f"{log.project.name} has changes that you have not downloaded.": changed,
            "Some of what you have typed is not saved.": drafts.unsaved or drafts.amendments,
            "The agent is running, and would be stopped.": page.session.running and not starts_over,
            "The race is running, and would be stopped.": isinstance(page.mode, Race) and page.mode.running,
        }
        text = " ".join(line for line, applies in lost.items() if applies)
        has_begun = page.session.saving.id or not isinstance(page.mode, Live)
        if by_link and (text or has_begun or page.task not in ("", log.start.task)):
            text = f"It would replace {log.project.name}. {text}".strip()
            return bool(await page.browser.ask("Open the exercise in this link?", text, "Replace"))
        if not text:
            return True
        if changed or drafts.unsaved or drafts.amendments:
            text += " The files would go back to how they were when first opened." if starts_over else ""
            return bool(await page.browser.ask("Replace your changes?", text, "Replace"))
        return bool(await page.browser.ask("Stop the run?", text, "Stop and continue"))

    def _typed_task(self) -> str:
        """What is in Task, unless it came with the demo or the example."""
        example = self.page.project.example
        given = example.task if example else DEFAULT_TASK
        return "" if self.page.task == given else self.page.task

    async def show_link(self, link: Link, task: str = "") -> None:
        example = find_example(link.example) if link.example else None
        project = example.project(link.demo) if example else load_demo(link.demo, link.seed)
        task = task or (example.task if example else DEFAULT_TASK)
        log = start_run(project, task=task, tools=example.tools if example else None)
        await self._open(OpenProject(project.files, replace(link, demo=project.demo)), log)
        if example:
            self._introduce(example)

    def _introduce(self, example: Example) -> None:
        page, offer = self.page, None
        if example.plant_at:
            (path, line), editing = example.plant_at, Editing(page)
            editing.select(path)
            editing.edit(line)
            offer = Offer("Go to the code", "go_to_line", f"{path}:{line}")
        text = f"{'What to do' if example.provider else 'What to watch for'}: {example.watch_for}"
        page.notices.show(text, offer, topic="project", visible_while=page.while_in_view())

    async def show_saved(self, run: str, provider: str | None = None) -> None:
        page = self.page
        if isinstance(page.mode, Race):  # A side must have written its last event before it is read.
            await page.mode.stop()
            for side in page.mode.sides.values():
                await side.saving.settle()
        saved = await restore(page.browser, run)
        project = OpenProject(saved.original, link_of(saved.log, saved.original), skipped=saved.info.skipped)
        await self._open(project, saved.log, saved.info, saved.drafts, provider=provider)

    async def show_race(self, race: str) -> None:
        page, runs = self.page, []
        with contextlib.suppress(StorageError):
            runs = [run for run in await page.browser.database.recent() if run.race == race]
        newest = {run.side: run for run in reversed(runs)}
        if len(newest) < 2:
            raise InputError("One or both runs of that race are no longer saved in this browser.")
        if page.session.saving.info.race == race:
            raise InputError("One side of that race is the open run. Open something else first.")
        restored = [await restore(page.browser, newest[side].id) for side in sorted(newest)]
        sides = {}
        for saved in restored:
            info, runner = saved.info, page.browser.create_runner()
            sides[info.side] = session = page.new_session(saved.log, saved.original, info, runner)
            session.drafts = saved.drafts
            if saved.log.pending:
                session.ask_again(partial(page.settings.config, info.choice, info.side), is_fork=False)
        page.mode = Race(race, sides, restored[0].original)

    async def _open(
        self,
        project: OpenProject,
        log: Log,
        info: SavedRunInfo | None = None,
        drafts: Drafts | None = None,
        *,
        provider: str | None = None,
    ) -> None:
        """A temporary provider ends here, unless it is passed on as `provider`."""
        page, old = self.page, self.page.session
        await page.mode.close()
        await old.stop()
        page.mode, page.task = Live(), log.start.task
        page.begin(project, log, info or SavedRunInfo(), drafts or Drafts())
        if info or not (project.link or project.fragment):
            page.session.saving.save()
        example = project.example
        page.settings.offer_tools(example.tools if example else DEMO.tools)
        if provider is None:
            provider = example.provider if example else ""
        page.settings.use_temporarily(provider)
        page.task_mode = None
        if log.start.mode or not (project.link or log.project.demo):
            page.choose_task_mode(log.start.mode or "fix")
        for topic in LATEST, "saved", "kept", "amendment":
            page.notices.dismiss(topic)
        page.warn_of_mock()
        self._start_work(page.session, is_fork=not (info and info.id))
        self._offer_to_reopen(old)

    def _start_work(self, session: Session, *, is_fork: bool) -> None:
        log, page = session.log, self.page
        if log.pending:
            with contextlib.suppress(InputError):  # The run's own rules stand, until those in Settings parse.
                page.apply_policy(session)
            session.ask_again(page.settings.config, is_fork=is_fork)
        elif not log.tests:
            session.run_tests()

    def _offer_to_reopen(self, old: Session, why: str = "") -> None:
        has_work = old.log.agent or (old.log.changes and self.page.session.saving.replaces is not old.saving)
        if has_work and old.saving.id and not old.saving.failed:
            what = "The last run of" if old.log.agent else "Your work on"
            text = f"{why} {what} {project_name(old.log)} is kept in History.".strip()
            offer = Offer("Open it again", "open_saved", old.saving.id)
            self.page.notices.show(text, offer, topic="kept", visible_while=self.page.while_unchanged())
