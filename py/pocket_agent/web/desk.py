"""What is open in the page: a project, its current run, and perhaps a replay or a race over them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from js import document

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Prompt, Reply
from pocket_agent.core.ports import OnFragment
from pocket_agent.errors import InputError, ModelError
from pocket_agent.runs import start_run
from pocket_agent.web import focus, notices, open_runs
from pocket_agent.web.columns import Columns
from pocket_agent.web.dom import by_id
from pocket_agent.web.frame import create_runner
from pocket_agent.web.session import RunConfig, Session
from pocket_agent.web.settings import Settings
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import reveal

if TYPE_CHECKING:
    from pocket_agent.web.autosave import Autosave
    from pocket_agent.web.database import SavedRunInfo
    from pocket_agent.web.race_view import RaceView
    from pocket_agent.web.timeline_bar import TimelineBar


class _Unusable:
    """Stands in for a model that Settings cannot make yet, as in a new tab that has no key."""

    name = "no model"

    def __init__(self, problem: str) -> None:
        self._problem = problem

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        raise ModelError("settings", f"{self._problem} Correct this in Settings, then press Continue.")


class Desk:
    original: Workspace
    """The files as they were opened. The patch is made against these, however many runs there have been."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.session = Session(
            trace=by_id("steps"),
            gauges=by_id("gauges"),
            review=by_id("review"),
            auto_approve=by_id("auto-approve"),
            on_change=self._hear,
        )
        self.session.runner = create_runner()
        self.columns = Columns(self.session.gauges)
        self.timeline: TimelineBar | None = None
        self.race: RaceView | None = None
        self._autosave: Autosave | None = None
        self._own_task = ""
        """What was in Task before a loaded trace put its own there."""

    @property
    def log(self) -> Log:
        return self.session.log

    @property
    def replaying(self) -> bool:
        return bool(self.timeline and self.timeline.is_open)

    @property
    def showing_a_file(self) -> bool:
        return bool(self.timeline and self.timeline.is_open and self.timeline.loaded)

    @property
    def racing(self) -> bool:
        return bool(self.race and self.race.is_open)

    async def stop(self) -> None:
        if self.race:
            await self.race.stop()
        await self.session.stop()

    async def clear(self) -> None:
        """End whatever is going on. A run that is stopped here is still in History."""
        if self.race:
            await self.race.close()
        await self.session.stop()
        if self.showing_a_file:
            by_id("task").value = self._own_task
        if self.timeline:
            self.timeline.close()

    async def open(
        self, log: Log, original: Workspace, *, save: bool = True, resumes: "SavedRunInfo | None" = None
    ) -> None:
        await self.clear()
        self._show(log, original, save=save, resumes=resumes)
        if log.pending:
            self._ask_again(is_fork=not resumes)
        elif not log.tests and not log.unanswered_calls:
            self.session.run_tests()

    async def change_project(self, project: Project) -> None:
        """A person's own change ends the run, since its log could not account for it."""
        await self.open(start_run(project, task=by_id("task").value), self.original)

    async def run(self) -> None:
        config, log = self.settings.config(), self._fresh_log()
        notices.dismiss()
        notices.dismiss("saved")
        await self.clear()
        self._show(log, self.original)
        self.session.start(config)
        focus.place(by_id("trace"))

    async def resume(self) -> None:
        config, message = self.settings.config(), by_id("message")
        notices.dismiss()
        self.apply_policy()
        await self.session.stop()
        self.session.start(config, message.value)
        message.value = ""
        by_id("steps").focus()

    async def undo(self) -> None:
        # The model must not be told of an undo in the middle of its own reply.
        if not self.log.pending:
            await self.session.stop()
        self.log.undo()
        if not self.session.working and not self.log.unanswered_calls:
            self.session.run_tests()

    async def run_tests(self) -> None:
        await self.session.stop()
        self.session.run_tests()
        focus.place(by_id("results"))  # The results will replace the button that asked for them.

    def apply_policy(self) -> None:
        rules = self.settings.policy
        logs = self.race.logs if self.race and self.race.running else []
        for log in [*logs, self.log] if self.log.agent and not self.replaying else logs:
            if (policy := replace(rules, grants=log.policy.grants)) != log.policy:
                log.append(ev.PolicyChanged(policy))

    def revoke(self, path: str) -> None:
        self.log.append(ev.PolicyChanged(self.log.policy.revoking(path)))
        by_id("steps").focus()

    async def replay(self, on_fork: Callable[[Log], Awaitable[None]], loaded: Log | None = None) -> None:
        from pocket_agent.web.timeline_bar import TimelineBar

        await self.clear()
        self.timeline = self.timeline or TimelineBar(self.session, self.columns, on_fork, self.come_back)
        notices.dismiss("project")
        if loaded:
            self._own_task, by_id("task").value = by_id("task").value, reveal(loaded.start.task)
            by_id("loaded-trace").textContent = f"Loaded trace: {reveal(loaded.start.project.name[:60])}"
        record = loaded or self.log
        self.timeline.open(
            record, record.start.project.files if loaded else self.original, loaded=bool(loaded)
        )
        self.draw_controls()

    async def start_race(self, configs: Sequence[RunConfig], in_turns: bool) -> None:
        from pocket_agent.web.race_view import RaceView

        log = self._fresh_log(self.log.start.project)
        await self.clear()
        notices.dismiss()
        self.race = self.race or RaceView(self.draw_controls, self.come_back)
        self.race.start(log, self.original, configs, in_turns=in_turns)
        self.draw_controls()

    async def come_back(self) -> None:
        """Leave a replay or a race for the open project."""
        await self.clear()
        self._draw()
        if not self.log.tests and not self.log.unanswered_calls:
            self.session.run_tests()
        by_id("run").focus()

    def draw_controls(self) -> None:
        log, session = self.log, self.session
        busy = session.running or bool(self.race and self.race.running)
        live = not self.replaying and not self.racing
        document.body.toggleAttribute("data-busy", busy)
        by_id("run").disabled = busy or not live
        by_id("stop").disabled = not busy and not session.working
        by_id("task").disabled = busy or not live
        by_id("auto-approve").parentElement.hidden = self.racing
        # These act on the open project, which a loaded trace covers.
        by_id("project-controls").hidden = by_id("new-race").hidden = self.showing_a_file
        document.body.toggleAttribute("data-loaded-trace", self.showing_a_file)
        by_id("loaded-trace").hidden = not self.showing_a_file
        by_id("columns").hidden = self.racing
        by_id("resume").hidden = busy or not live or not log.agent
        by_id("undo").hidden = not live or not log.applied
        by_id("replay").hidden = not live or not log.steps
        by_id("project").disabled = self.columns.files.editing.disabled = busy or not live

    def _fresh_log(self, project: Project | None = None) -> Log:
        settings, task = self.settings, by_id("task").value
        return start_run(
            project or self.log.project, task=task, tools=list(settings.tools), policy=settings.policy
        )

    def _ask_again(self, *, is_fork: bool) -> None:
        """Put a pending review to the person again. A saved run has not ended, so it keeps its limits."""
        by_id("auto-approve").checked = False
        try:
            self.apply_policy()
            config = self.settings.config()
        except InputError as error:
            config = RunConfig(_Unusable(str(error)), 1, None)
        if self.log.agent and self.log.agent.max_steps and not is_fork:
            config = replace(config, max_steps=max(0, self.log.agent.max_steps - self.log.steps))
        self.session.start(config)

    def _show(
        self, log: Log, original: Workspace, *, save: bool = True, resumes: "SavedRunInfo | None" = None
    ) -> None:
        unused = (
            self._autosave if self._autosave and not self.log.agent and original is self.original else None
        )
        self.session.log, self.original, self._autosave = log, original, None
        self._draw()
        self._remember(resumes.id if resumes else "", log)
        if save:
            from pocket_agent.web.autosave import Autosave

            self._autosave = Autosave(
                log, original, resumes=resumes, replaces=unused, on_saved=lambda run: self._remember(run, log)
            )

    def _remember(self, run: str, log: Log) -> None:
        if log is self.log:
            open_runs.remember(run)

    def _draw(self) -> None:
        self.session.open(self.log)
        self.columns.show(self.log, self.original)
        self.draw_controls()

    def _hear(self, event: ev.Event | None) -> None:
        if event:
            self.columns.follow(event)
        if not event or isinstance(event, ev.AgentStarted | ev.ModelReplied | ev.FilesChanged):
            self.draw_controls()
