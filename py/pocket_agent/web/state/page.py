"""The page's state: the open project, its run, and a mode. Panels show it, and never hold it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from pocket_agent.core import events as ev
from pocket_agent.core.limits import Limits
from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.demos.examples import Example, find_example
from pocket_agent.demos.starters import starter
from pocket_agent.errors import InputError
from pocket_agent.modes import MODES, TaskMode
from pocket_agent.policy.checks import check_rules
from pocket_agent.projects.skipping import Reason
from pocket_agent.runs import start_run
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.toolbox import TOOLS, default_tools
from pocket_agent.traces.timeline import change_policy
from pocket_agent.verdict.run import verification
from pocket_agent.web.state.controls import Control, enabled_controls
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.notices import LATEST, OPEN_SETTINGS, Notices, Offer
from pocket_agent.web.state.ports import Browser, SavedRunInfo
from pocket_agent.web.state.run.autosave import Autosave
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.web.state.run.modes import Live, PageMode, Race, Replay
from pocket_agent.web.state.run.pacing import Pace
from pocket_agent.web.state.run.place import Place, first_place, place_of
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.settings.settings import Settings
from pocket_agent.web.state.settings.stored import SOLVER
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

MAX_SKIPPED = 300
"""How many skipped paths are listed, and saved with a run."""
_DEMO_CODE = ("src/", "tests/")


@dataclass(eq=False)
class OpenProject:
    original: Workspace
    """The files as they were opened. The patch is made against these, however many runs there have been."""
    link: Link | None = None
    """The demo, or None for a person's own project."""
    before_shuffling: Link | None = None
    fragment: str = ""
    """Of the link to an exercise that it came from. A reload opens that again until there is work to save."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Paths that import left out, each with the name of its reason."""
    includable: dict[str, Callable[[], Awaitable[None]]] = field(default_factory=dict)
    """How to import each one anyway. A browser forgets picked files at a reload."""
    downloaded: Workspace | None = None
    """The files as they were last downloaded."""
    downloaded_before: Workspace | None = None

    @property
    def example(self) -> Example | None:
        return find_example(self.link.example) if self.link and self.link.example else None

    @property
    def is_for_planting(self) -> bool:
        return bool(self.example and self.example.plant_at)


class PageState:
    def __init__(self, browser: Browser, draw: Callable[[], None]) -> None:
        self.browser, self._draw = browser, draw
        self.mode: PageMode = Live()
        self.task = ""
        self.task_mode: TaskMode | None = None
        """For the next run. A demo has none."""
        self.place = Place("")
        self.notices, self.pace = Notices(self.changed), Pace(self.changed)
        self.settings, self.runner = Settings(browser), browser.create_runner()
        self.project = OpenProject(Workspace())
        log = start_run(Project(self.project.original))
        self.session = self.new_session(log, log.files, SavedRunInfo(), self.runner)
        self._action_lock = asyncio.Lock()
        self._limits = self._valid_limits()
        self._remembered = [""]
        self._remembered_task: tuple[str, TaskMode | None] = "", None
        self._remembered_fragment = ""
        self._followed: Log | None = None

    @property
    def log(self) -> Log:
        return self.session.log

    @property
    def sessions(self) -> list[Session]:
        return [self.session, *(self.mode.sides.values() if isinstance(self.mode, Race) else ())]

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
            self.mode, self.session, working=working, masked=self.masked, is_demo=bool(self.project.link)
        )

    @property
    def shown(self) -> Log:
        """What the three columns show."""
        return self.mode.past if isinstance(self.mode, Replay) else self.log

    @property
    def shown_original(self) -> Workspace:
        return self.mode.original if isinstance(self.mode, Replay) else self.project.original

    def changed(self) -> None:
        self._follow_replay()
        drafts = self.session.drafts.files if isinstance(self.mode, Live) else ()
        if self.place.path not in self.shown.files and self.place.path not in drafts:
            self.place = first_place(self.shown.files)
        self._remember()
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
            config, log = self.settings.config(), self.new_log()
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
            config = (
                self.settings.config(session.saving.info.choice, side) if race else self.settings.config()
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
                and (not self.project.link or (is_python and self._is_altered_demo))
            ),
        )

    def use_solver(self) -> None:
        self.settings.use_temporarily(SOLVER)
        self.apply_settings()

    @property
    def _is_altered_demo(self) -> bool:
        """Run forgets which edits were by hand. But they end the hidden tests, and the mock adds no file."""
        added = (path for path in self.log.files if path not in self.project.original)
        return (
            self.project.is_for_planting
            or not self.current_project.hidden_tests
            or any(path.startswith(_DEMO_CODE) for path in added)
        )

    async def replay(self) -> None:
        async with self.action("replay"):
            self.mode = Replay(Log(self.log.events), self.project.original, self.notices, loaded=False)

    async def start_race(self, choices: Mapping[str, dict[str, str]], *, in_turns: bool) -> None:
        async with self.action("race"):
            first, second = (self.settings.config(choice, side) for side, choice in choices.items())
            # From before the agent's edits, unless the person has built on them.
            log = self.new_log(
                None if self.log.hand_edits else self.current_project.with_files(self.log.start.project.files)
            )
            if not await self.leave_mode():
                return
            self.notices.dismiss()
            race, original, sides = secrets.token_hex(8), self.project.original, {}
            for side, choice in choices.items():
                info = SavedRunInfo(race=race, side=side, choice=choice)
                sides[side] = self.new_session(Log([log.start]), original, info, self.browser.create_runner())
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
        if isinstance(mode, Race) and not any(side.saving.failed for side in mode.sides.values()):
            offer = Offer("Open it again", "open_race", mode.id)
            self.notices.show(
                "The race is kept in History.", offer, topic="kept", visible_while=self.while_unchanged()
            )
        return True

    def new_log(self, project: Project | None = None) -> Log:
        skipped = tuple((path, str(Reason[why])) for path, why in self.project.skipped.items())
        project, mode = replace(project or self.current_project, skipped=skipped), self.task_mode
        tools = [name for name in TOOLS if name in self.settings.tools]
        return start_run(
            project,
            task=self.task,
            tools=tools,
            policy=self.policy_for(self.log),
            mode=mode,
            opened=self.opened,
        )

    def choose_task_mode(self, mode: TaskMode) -> None:
        self.task_mode = mode
        self.settings.offer_tools(default_tools(self.log.project, mode))
        self.notices.show(
            "Your policy says protect_tests = true, so this refactor cannot change tests. "
            "Remove that line to let the mode decide.",
            OPEN_SETTINGS,
            topic="mode",
            visible_while=lambda: (
                MODES[mode].protection == "settings"
                and self.task_mode == mode
                and self.settings.protects_tests
            ),
        )

    @property
    def opened(self) -> Workspace | None:
        """What the next run is compared with. For a project that is written here, its last sound version."""
        log = self.log
        if self.project.original != starter(log.project.language).files:
            return self.project.original
        has_agents_work = log.start.opened or any(change.cause != "hand_edit" for change in log.changes)
        return (
            log.start.opened or log.start.project.files
            if has_agents_work and not verification(log).verified
            else None
        )

    @property
    def current_project(self) -> Project:
        """For the next run. A demo's hidden tests fit its own code and tests, and go if those change."""
        # Of what was accepted, only the scope outlasts a run.
        project = replace(self.log.project, accept=tuple({"unsupported"}.intersection(self.log.accepted)))
        changed = (edit.path for edit in self.log.hand_edits if edit.path in self.project.original)
        # A planted bug is meant to be taken out again, which the hidden tests can judge.
        fitted = ("tests/",) if self.project.is_for_planting else _DEMO_CODE
        if project.demo and any(path.startswith(fitted) for path in changed):
            return replace(project, hidden_tests=Workspace())
        return project

    @property
    def skipped_to_save(self) -> dict[str, str]:
        return dict(list(self.project.skipped.items())[:MAX_SKIPPED])

    def new_session(
        self, log: Log, original: Workspace, info: SavedRunInfo, runner: SandboxRunner
    ) -> Session:
        info = info if info.id else replace(info, skipped=self.skipped_to_save)
        saving = Autosave(log, original, info, self.browser, self.notices)
        return Session(log, saving, runner, self.pace, self.notices)

    async def replace_run(self, log: Log, *, forked_at: int | None = None) -> None:
        """Another run of the open project. What is being typed comes along."""
        old = self.session
        await old.stop()
        drafts, old.drafts = old.drafts, Drafts()
        old.saving.keep_typed("")
        self.begin(self.project, log, SavedRunInfo(forked_at=forked_at), drafts)
        if not old.log.agent:
            self.session.saving.replaces = old.saving
        self.session.saving.save()

    def begin(self, project: OpenProject, log: Log, info: SavedRunInfo, drafts: Drafts) -> None:
        """The only place where the open run is replaced. The one before must have been stopped."""
        old = self.session
        if project is not self.project:
            self.place = Place(next(iter(drafts.files), ""))
        self.project = project
        self.session = self.new_session(log, project.original, info, self.runner)
        self.session.drafts = drafts
        log.listeners.insert(0, self._follow_agent)
        self.session.auto_approve = old.auto_approve
        if old.log.project == log.project and old.log.tests_are_current:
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

    @property
    def kept_policy(self) -> Policy:
        """For a log that has no agent yet. It hands on what a loaded trace denies."""
        return Policy().keeping(self.log.policy.kept)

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

    def _remember(self) -> None:
        """Store what a reload should restore."""
        for session in self.sessions:
            session.saving.keep_typed(session.drafts.dump())
        if (self.task, self.task_mode) != self._remembered_task:
            self._remembered_task = self.task, self.task_mode
            self.browser.tab.set("task", self.task)
            self.browser.tab.set("task_mode", self.task_mode or "")
        if self.project.fragment != self._remembered_fragment:
            self._remembered_fragment = self.project.fragment
            self.browser.tab.set("exercise", self.project.fragment)
        runs = [session.saving.id for session in self.sessions]
        if runs != self._remembered:
            # A link that opens fresh leaves the browser's last run as it is.
            if runs[0] or self._remembered[0]:
                self.browser.storage.set("run", runs[0])
            self._remembered = runs
            self.browser.tab.set("run", runs[0])
            self.browser.tab.set("race", self.mode.id if isinstance(self.mode, Race) else "")
            self.browser.claim([run for run in runs if run])
