"""One run in the page: its log, the task that drives it, and the views that every run has."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.ports import Model
from pocket_agent.runs import run_agent
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.web.actions import attempt, spawn
from pocket_agent.web.dom import Element
from pocket_agent.web.gauges import Gauges
from pocket_agent.web.review_card import ReviewCard
from pocket_agent.web.trace_view import TraceView
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun


@dataclass(frozen=True)
class RunConfig:
    """A model, and how far it may go."""

    model: Model
    max_steps: int
    budget: int | None


class Session:
    log: Log
    runner: SandboxRunner

    def __init__(
        self,
        *,
        trace: Element,
        gauges: Element,
        review: Element,
        auto_approve: Element,
        on_change: Callable[[ev.Event | None], None],
    ) -> None:
        """`on_change` hears each event, and None when the session starts or stops working."""
        self.trace, self.gauges = TraceView(trace), Gauges(gauges)
        self.review = ReviewCard(review, auto_approve, self)
        self._on_change = on_change
        self._task: asyncio.Task[None] | None = None
        self._task_is_agent = False

    @property
    def working(self) -> bool:
        return self._task is not None

    @property
    def running(self) -> bool:
        return self.working and self._task_is_agent

    def open(self, log: Log) -> None:
        self.log = log
        if self._hear not in log.listeners:
            log.listeners.append(self._hear)
        self.trace.show(log)
        self.gauges.show(log)

    def start(self, config: RunConfig, message: str = "") -> None:
        work = run_agent(
            self.log,
            model=config.model,
            runner=_Watched(self.runner, self.log, self.gauges),
            reviewer=self.review,
            message=message,
            max_steps=config.max_steps,
            budget=config.budget,
            on_fragment=self.trace.stream,
        )
        self._begin(work, is_agent=True)

    def run_tests(self) -> None:
        """Bring the bar up to date, with no agent."""

        async def run(log: Log) -> None:
            log.append(ev.TestsRan(await _Watched(self.runner, log, self.gauges).run_tests(log.project)))

        self._begin(run(self.log), is_agent=False)

    async def wait(self) -> None:
        while self._task:
            await asyncio.wait([self._task])

    async def stop(self) -> None:
        while self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def _begin(self, work: Awaitable[object], *, is_agent: bool) -> None:
        assert not self._task
        self._task, self._task_is_agent = spawn(work), is_agent
        self._task.add_done_callback(self._rest)
        self._on_change(None)

    def _rest(self, _task: object) -> None:
        log, self._task = self.log, None
        self.gauges.show(log)
        # A limit or an error can end a run just after an edit. After Stop, nothing more may run.
        ended_by_itself = self._task_is_agent and log.ended and log.ended.status != "stopped"
        if ended_by_itself and log.tests and not log.tests_are_current:
            self.run_tests()
        attempt(self._on_change, None)

    def _hear(self, event: ev.Event) -> None:
        # A fault in drawing must not reach the loop that is appending.
        attempt(self._draw, event)

    def _draw(self, event: ev.Event) -> None:
        self.trace.follow(event)
        if not isinstance(event, ev.Decided | ev.ToolReturned | ev.ReviewAsked):
            self.gauges.show(self.log)
        self._on_change(event)


class _Watched:
    """The runner, with the results of each run of the project's own tests streaming into the bar."""

    def __init__(self, runner: SandboxRunner, log: Log, gauges: Gauges) -> None:
        self._runner, self._log, self._gauges = runner, log, gauges

    async def run_tests(
        self,
        project: Project,
        selection: Sequence[str] = (),
    ) -> TestRun:
        if selection or project.files is not self._log.files:
            return await self._runner.run_tests(project, selection)
        self._gauges.show_note("Running the tests…")
        return await self._runner.run_tests(project, (), self._gauges.show_progress)

    def __getattr__(self, name: str) -> object:
        return getattr(self._runner, name)
