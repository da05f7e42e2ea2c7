"""The page's state: the open project, its run, and a mode. Panels show it, and never hold it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from pocket_agent.core import events as ev
from pocket_agent.core.limits import Limits
from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.demos.examples import example_for
from pocket_agent.errors import InputError
from pocket_agent.modes import MODES, TaskMode
from pocket_agent.policy.checks import check_rules
from pocket_agent.projects.skipping import Reason
from pocket_agent.runs import start_run
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.toolbox import TOOLS, default_tools
from pocket_agent.traces.timeline import change_policy
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.verification import Judge
from pocket_agent.web.state.controls import Control, enabled_controls
from pocket_agent.web.state.notices import LATEST, OPEN_SETTINGS, Notices, Offer
from pocket_agent.web.state.ports import Browser
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.web.state.run.modes import Live, PageMode, Race, Replay
from pocket_agent.web.state.run.pacing import Pace
from pocket_agent.web.state.run.place import Place, first_place, place_of
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.saved.autosave import OPEN_HISTORY
from pocket_agent.web.state.saved.projects import ProjectAutosave
from pocket_agent.web.state.saved.records import RunHeading
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.web.state.settings.settings import RunConfig, Settings
from pocket_agent.web.state.settings.stored import SETTINGS, SOLVER
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

REMEMBERED = "project", "exercise", "race", "trace"
"""What the tab's storage says that a reload should open."""


class PageState:
    def __init__(self, browser: Browser, draw: Callable[[], None]) -> None:
        self.browser, self._draw = browser, draw
        self.mode: PageMode = Live()
        self.place = Place("")
        self.notices, self.pace = Notices(self.changed), Pace(self.changed)
        self.settings, self.runner = Settings(browser), browser.create_runner()
        self.project, log = OpenProject(Workspace()), start_run(Project(Workspace()))
        self.saving = ProjectAutosave(self.project.saved(log, "", ""), browser, self.notices)
        self.session = self.new_session(self.new_run(log), self.runner)
        self._action_lock = asyncio.Lock()
        self._limits = self._valid_limits()
        self._remembered = dict.fromkeys(REMEMBERED, "")
        self._storage_problem = ""
        self._followed: Log | None = None

    @property
    def log(self) -> Log:
        return self.session.log

    @property
    def sessions(self) -> list[Session]:
        return [self.session, *(self.mode.sides.values() if isinstance(self.mode, Race) else ())]

    @property
    def savings(self) -> list[ProjectAutosave | RunAutosave]:
        return [self.saving, *(session.saving for session in self.sessions)]

    @property
    def may_leave(self) -> bool:
        """To leave the page aborts a write. A run that cannot be saved at all is no reason to stay."""
        runs = (session.saving for session in self.sessions)
        is_safe = self.saving.is_safe or not self.project.is_kept
        return is_safe and all(run.is_written or run.error for run in runs)

    @property
    def busy(self) -> bool:
        return self.session.running or (isinstance(self.mode, Race) and self.mode.running)

    @property
    def masked(self) -> bool:
        """The person is the model, so the three columns show only what a model is sent."""
        return isinstance(self.mode, Live) and bool(self.session.learner)

    @property
    def controls(self) -> frozenset[Control]:
        working = self.busy or any(session.working for session in self.sessions)
        return enabled_controls(
            self.mode, self.session, working=working, masked=self.masked, project=self.project
        )

    @property
    def shown(self) -> Log:
        """What the three columns show."""
        return self.mode.past if isinstance(self.mode, Replay) else self.log

    @property
    def shown_name(self) -> str:
        return (
            self.shown.project.name
            if isinstance(self.mode, Replay) and self.mode.loaded
            else self.project.name
        )

    @property
    def original_in_view(self) -> Workspace:
        return self.mode.original if isinstance(self.mode, Replay | Race) else self.project.original

    @property
    def shown_original(self) -> Workspace:
        return self.shown.start.project.without_hidden(self.original_in_view)

    def changed(self) -> None:
        self._follow_replay()
        drafts = self.session.drafts.files if isinstance(self.mode, Live) else ()
        if self.place.path not in self.shown.files and self.place.path not in drafts:
            self.place = first_place(self.shown.files)
        self._save()
        self._remember()
        self._report_storage()
        self._draw()

    @asynccontextmanager
    async def action(self, control: Control | None = None) -> AsyncIterator[None]:
        """One at a time, so that none meets the state halfway through another."""
        async with self._action_lock:
            if control:
                self.require(control)
            self.notices.dismiss_problem()
            try:
                yield
            finally:
                self.changed()

    def require(self, control: Control) -> None:
        if control not in self.controls:
            raise InputError("That cannot be done just now. Stop the run, or close the replay or the race.")

    async def run(self) -> None:
        async with self.action("run"):
            config, log = self.config(self.project.task), self.new_log()
            for topic in LATEST, "settings", "saved", "kept":
                self.notices.dismiss(topic)
            await self.replace_run(log)
            self.session.drafts.close_saved()
            self.session.start(config)

    async def resume(self, side: str = "") -> None:
        """Continue the open run, or one side of a race."""
        async with self.action(None if side else "resume"):
            race = self.mode if isinstance(self.mode, Race) else None
            session = race.sides[side] if race else self.session
            if session.running or bool(side) != bool(race) or (race and race.waits_for_turn):
                return
            config = self.config(
                session.log.start.task, session.saving.heading.choice if race else None, side
            )
            self.apply_policy(session)
            self.notices.dismiss()
            session.drafts.close_saved()
            await session.resume(config)

    async def stop(self, *, everything: bool = False) -> None:
        """A running race, or else the open run."""
        async with self.action():
            was_racing = isinstance(self.mode, Race) and self.mode.running
            if isinstance(self.mode, Race):
                await self.mode.stop()
            if everything or not was_racing:
                await self.session.stop()

    def config(self, task: str, choice: dict[str, str] | None = None, side: str = "") -> RunConfig:
        """The model in Settings, or that of one side of a race."""
        config, example = self.settings.config(choice, side or SETTINGS), example_for(task)
        if example and example.misbehaves and not config.scripted:
            raise InputError(
                f"The task asks the scripted mock to misbehave, so it is not sent to {config.model.name}. "
                "Choose Mock in Settings, or write another task."
            )
        return config

    async def check(self) -> None:
        """The verdict on the files as they are, however they were changed."""
        async with self.action("project"):
            await self.session.stop()
            project, now = self.project, self.current_project
            opened = now.without_hidden(project.start_of_work(self.log))
            self.session.check(now.with_files(opened), now.files, project.mode or "fix", project.task)

    @property
    def judge(self) -> Judge | None:
        """Of Check my work, for as long as its verdict holds."""
        judge = self.session.judge if isinstance(self.mode, Live) else None
        return judge if judge and judge.is_about(self.project.mode or "fix", self.project.task) else None

    def rename(self, name: str) -> None:
        self.project.name, self.project.is_touched = name, True

    def accept(self, kind: str) -> None:
        self.require("project")
        self.log.append(ev.GapAccepted(kind))

    def revoke(self, path: str) -> None:
        self.log.append(ev.PolicyChanged(self.log.policy.revoking(path)))

    def apply_settings(self) -> None:
        """Rules and limits apply at once, to every run in progress."""
        self.warn_of_mock()
        try:
            if limits := self._valid_limits():
                for session in self.sessions:
                    session.change_limits(self._limits, limits)
                self._limits = limits
            for session in self.sessions:
                if session.running or (session is self.session and self.log.agent):
                    self.apply_policy(session)
            config = self.settings.config() if self.session.running else None
        except InputError as error:
            text = f"{error} The run keeps the settings that it had."
            self.notices.show(text, OPEN_SETTINGS, topic="settings", is_problem=True)
            return
        self.notices.dismiss("settings")
        if config and (used := self.session.config) and config.model.name != used.model.name:
            text = f"This run keeps {used.model.name}. {config.model.name} takes over at Run or Continue."
            self.notices.show(
                text, topic="settings", visible_while=lambda: self.session.config is used and self.busy
            )
        self.changed()

    def warn_of_mock(self) -> None:
        is_python = self.log.project.language == "python"
        other = "let the Solver search for a fix with no key, " if is_python else ""
        self.notices.show(
            "The default model is a script that knows only the demo's bugs. "
            f"Fix this project by hand, {other}or choose a real model.",
            Offer("Use the Solver", "use_solver") if is_python else None,
            Offer("Choose a model", "settings"),
            topic="mock",
            visible_while=lambda: (
                self.settings.is_mock
                and isinstance(self.mode, Live)
                and (not self.project.link or (is_python and self.project.is_altered_demo(self.log)))
            ),
        )

    def use_solver(self) -> None:
        self.settings.use_temporarily(SOLVER)
        self.apply_settings()

    async def replay(self) -> None:
        async with self.action("replay"):
            self.mode = Replay(Log(self.log.events), self.project.original, self.notices, loaded=False)

    async def start_race(self, choices: Mapping[str, dict[str, str]], *, in_turns: bool) -> None:
        async with self.action("race"):
            first, second = (self.config(self.project.task, choice, side) for side, choice in choices.items())
            # From before the agent's edits, unless the person has built on them.
            now, files = self.current_project, self.log.start.project.files
            log = self.new_log(now if self.log.hand_edits else now.with_files(now.without_hidden(files)))
            if not await self.leave_mode():
                return
            self.notices.dismiss()
            race, original, sides = secrets.token_hex(8), self.project.original, {}
            for side, choice in choices.items():
                run = self.new_run(Log([log.start]), RunHeading(race=race, side=side, choice=choice))
                sides[side] = self.new_session(run, self.browser.create_runner())
                sides[side].auto_approve = self.session.auto_approve
                sides[side].saving.save()
            self.mode = Race(race, sides, original)
            self.mode.start(first, second, in_turns=in_turns)

    async def close(self) -> None:
        """Leave a replay or a race for the open project."""
        async with self.action("close"):
            await self.leave_mode()

    async def leave_mode(self) -> bool:
        mode = self.mode
        if isinstance(mode, Race) and mode.running:
            text = "Its agents are still running. Their runs are kept in History, and can be continued."
            if not await self.browser.ask("Stop the race?", text, "Stop the race"):
                return False
        await mode.close()
        self.mode = Live()
        if isinstance(mode, Race) and not any(side.saving.error for side in mode.sides.values()):
            offer = Offer("Open it again", "open_race", mode.id)
            self.notices.show(
                "The race is kept in History.", offer, topic="kept", visible_while=self.while_unchanged()
            )
        return True

    def new_log(self, project: Project | None = None) -> Log:
        """For an agent."""
        skipped = tuple((path, str(Reason[why])) for path, why in self.project.skipped.items())
        return start_run(
            replace(project or self.current_project, skipped=skipped),
            task=self.project.task,
            tools=[name for name in TOOLS if name in self.settings.tools],
            policy=self.policy_for(self.log),
            mode=self.project.mode,
            opened=self.project.compared_with(self.baseline),
        )

    def idle_log(self, project: Project, baseline: Workspace | None) -> Log:
        return self.project.idle_log(project, baseline, self.log.policy.kept)

    def choose_task_mode(self, mode: TaskMode) -> None:
        self.project.mode = mode
        self.settings.offer_tools(default_tools(self.log.project, mode))
        self.notices.show(
            "Your policy says protect_tests = true, so this refactor cannot change tests. "
            "Remove that line to let the mode decide.",
            OPEN_SETTINGS,
            topic="mode",
            visible_while=lambda: (
                MODES[mode].protection == "settings"
                and self.project.mode == mode
                and self.settings.protects_tests
            ),
        )

    @property
    def baseline(self) -> Workspace | None:
        """For the next run. It moves on once a run is verified."""
        files = self.project.baseline(self.log)
        return None if files and verification(self.log).verified else files

    @property
    def current_project(self) -> Project:
        return self.project.now(self.log)

    def new_run(
        self, log: Log, heading: RunHeading | None = None, original: Workspace | None = None
    ) -> RunAutosave:
        original = self.project.original if original is None else original
        return RunAutosave(log, original, heading or RunHeading(), self.browser, self.notices)

    def new_session(self, run: RunAutosave, runner: SandboxRunner) -> Session:
        run.project = self.saving
        return Session(run, runner, self.pace, self.notices)

    async def replace_run(self, log: Log) -> None:
        """The project's next run, on its files. What is being typed comes along, and so does Undo."""
        await self.session.stop()
        self.project.hidden_tests = Workspace() if log.project.demo else log.project.hidden_tests
        self.project.earlier = self.project.undo(self.log)
        self.begin(self.new_run(log), self.session.drafts)

    def begin(self, run: RunAutosave, drafts: Drafts) -> None:
        """The only place where the open run is replaced. The one before must have been stopped."""
        old, self.session = self.session, self.new_session(run, self.runner)
        self.session.drafts, self.session.auto_approve = drafts, old.auto_approve
        run.log.listeners.insert(0, self._follow_agent)
        if old.log.project == run.log.project and old.log.tests_are_current:
            self.session.earlier_tests = old.log.tests

    def while_in_view(self) -> Callable[[], bool]:
        """For a notice about the open project, which a replay or a race covers."""
        project = self.project
        return lambda: self.project is project and isinstance(self.mode, Live)

    def while_unchanged(self) -> Callable[[], bool]:
        """For a notice that is true until the run moves on, or the page shows something else."""
        log, mode, said = self.log, self.mode, self.log.conversation.characters
        return lambda: self.log is log and self.mode is mode and log.conversation.characters == said

    def apply_policy(self, session: Session) -> None:
        log = session.log
        check_rules(policy := self.policy_for(log), log.project)
        change_policy(log, replace(policy, grants=log.policy.grants))

    def policy_for(self, log: Log) -> Policy:
        return self.settings.policy.keeping(log.policy.kept)

    def _valid_limits(self) -> Limits | None:
        with suppress(InputError):
            return self.settings.limits
        return None

    def _follow_agent(self, event: ev.Event) -> None:
        """The person is left where they are only in an editor that they have worked in."""
        drafts, place = self.session.drafts, place_of(event, self.log.files)
        if isinstance(event, ev.FilesChanged):  # It would show the old file.
            drafts.close_saved({edit.path for edit in event.edits})
        if place:
            drafts.close_untouched()
        if place and isinstance(self.mode, Live) and self.place.path not in drafts.files:
            self.place = place

    def _follow_replay(self) -> None:
        if isinstance(self.mode, Replay) and self.mode.past is not self._followed:
            self._followed = self.mode.past
            for event in self.mode.latest:
                self.place = place_of(event, self.mode.past.files) or self.place

    def _save(self) -> None:
        project, saving, typed = self.project, self.saving, self.session.drafts.dump()
        project.is_touched |= bool(typed or self.log.hand_edits or project.task != saving.value.task)
        if saving.copied_as:
            project.name, saving.copied_as = saving.copied_as, ""
        saving.keep(project.saved(self.log, self.session.saving.id, typed))
        for side in self.sessions[1:]:
            side.saving.keep_typed(side.drafts.dump())

    def _remember(self) -> None:
        mode = self.mode
        now = {
            "project": self.saving.id,
            "exercise": "" if self.saving.id else self.project.fragment,
            "race": mode.id if isinstance(mode, Race) else "",
            "trace": mode.record.project.name if isinstance(mode, Replay) and mode.loaded else "",
        }
        for name, value in now.items() - self._remembered.items():
            self.browser.tab.set(name, value)
            if name == "project" and value:  # A link that opens fresh leaves the browser's last one as it is.
                self.browser.storage.set(name, value)
        self._remembered = now

    def _report_storage(self) -> None:
        error = next((saving.error for saving in self.savings if saving.error), "")
        what = (
            f"{self.project.name} is not being saved. Download it before you leave"
            if self.saving.error and not self.saving.is_safe
            else "runs are not being saved, though your files are. To keep a run, use Export trace"
        )
        if (text := error and f"The browser's storage {error}, so {what}.") != self._storage_problem:
            self._storage_problem = text
            offers = Offer("Download zip", "download_zip"), OPEN_HISTORY
            self.notices.show(text, *offers, topic="storage", is_problem=True, visible_while=lambda: text)
