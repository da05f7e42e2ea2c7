"""One run in the page: its log, its running tasks, and what the person has typed for it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from typing import TypeVar

from pocket_agent.core import events as ev
from pocket_agent.core.limits import Limits
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, Prompt, Reply
from pocket_agent.core.ports import OnFragment, Review, Verdict
from pocket_agent.errors import InputError, ModelError
from pocket_agent.modes import TaskMode
from pocket_agent.runs import run_agent, tools_of
from pocket_agent.sandbox.progress import Progress, reporting_to
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.verdict.verification import Judge, examine
from pocket_agent.web.state.notices import OPEN_SETTINGS, Notices, Offer
from pocket_agent.web.state.run.drafts import Drafts, ReplyDraft
from pocket_agent.web.state.run.learner import Learner
from pocket_agent.web.state.run.pacing import Pace
from pocket_agent.web.state.run.review import PendingReview
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.web.state.settings.settings import RunConfig, limits_for
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed

_Amount = TypeVar("_Amount", int, float)


class Session:
    """It is also the run's reviewer."""

    def __init__(self, saving: RunAutosave, runner: SandboxRunner, pace: Pace, notices: Notices) -> None:
        self.saving, self.runner, self.pace, self.notices = saving, runner, pace, notices
        self.log = log = saving.log
        self.drafts = Drafts()
        self.auto_approve = False
        self.config: RunConfig | None = None
        self.asked_at: float | None = None
        """Since when the model's reply has been awaited."""
        self.fragments: list[Fragment] = []
        """That reply, so far."""
        self.earlier_tests: TestRun | None = None
        """What the run before found of the very same project. It stands in until this one knows."""
        self._pending: PendingReview | None = None
        self._progress: dict[str, Progress] = {}
        """Of the agent, and of the button Run tests, which can be pressed during a review."""
        self._asked = log.pending
        self._agent: asyncio.Task[None] | None = None
        self._tests: asyncio.Task[None] | None = None
        self._check: asyncio.Task[None] | None = None
        self.judge: Judge | None = None
        """Of Check my work, until the files change or an agent starts."""
        log.listeners += self._save, self._follow

    @property
    def running(self) -> bool:
        return self._agent is not None

    @property
    def working(self) -> bool:
        return self._task is not None

    @property
    def _task(self) -> "asyncio.Task[None] | None":
        return self._agent or self._check or self._tests

    @property
    def learner(self) -> Learner | None:
        """The model of a run in progress, if that is the person."""
        model = self.config.model if self.config and self.running else None
        return model if isinstance(model, Learner) else None

    @property
    def pending(self) -> PendingReview | None:
        return self._pending if self._pending and not self._pending.verdict.done() else None

    @property
    def checking(self) -> bool:
        """Whether the final check is running, or Check my work."""
        if self._check:
            return True
        calls = self.log.unanswered_calls if self.running and not self.log.pending else ()
        return bool(calls and (tool := tools_of(self.log).get(calls[0].name)) and tool.finishes)

    @property
    def tests(self) -> TestRun | None:
        return self.log.tests or self.earlier_tests

    @property
    def testing(self) -> Progress | None:
        """A run of all the project's tests. The final check makes many, and only its conclusion is shown."""
        own = (progress for progress in self._progress.values() if progress.files is self.log.files)
        return None if self.checking else next(own, None)

    @property
    def search(self) -> Progress | None:
        """What a tool reports of work that is no test run."""
        return next((progress for progress in self._progress.values() if progress.results is None), None)

    def start(self, config: RunConfig, message: str = "") -> None:
        assert not self.working
        work = run_agent(
            self.log,
            model=config.model,
            runner=self.runner,
            reviewer=self,
            message=message,
            context=config.context,
            before_reply=[partial(self._steer, config, self.log.steps - bool(self.log.pending))],
            on_fragment=self._stream,
            on_progress=partial(self._watch, "agent"),
            **asdict(config.limits),
        )
        self.config, self._agent = config, self.notices.spawn(work)
        self._agent.add_done_callback(self._on_task_done)

    async def resume(self, config: RunConfig) -> None:
        await self.stop()
        self.start(config, self.drafts.message)

    def send_message(self) -> None:
        """It waits for the next step: a reply that is on its way was written without it."""
        if text := self.drafts.message.strip():
            self.drafts.queued.append(text)
            self.drafts.message = ""
            self.notices.changed()

    def ask_again(self, make_config: Callable[[], RunConfig], *, is_fork: bool) -> None:
        """Put a saved review to the person. Only a fork gets new limits, and may change its model."""
        agent, limits, self.auto_approve = self.log.agent, self.log.limits, False
        assert agent
        try:
            config = make_config()
        except InputError as error:
            problem = f"{error} Correct this in Settings, then press Continue."
            config = RunConfig(_Unavailable(agent.model, problem), replace(limits, max_steps=1))
        if config.model.name != agent.model and not is_fork:
            problem = (
                f"This run was made with {agent.model[:60]}, and Settings now has {config.model.name}. "
                "It stops after this review. Continue then uses the model in Settings."
            )
            self.notices.show(problem, OPEN_SETTINGS, visible_while=lambda: self.running)
            config = RunConfig(_Unavailable(agent.model, problem), replace(limits, max_steps=1))
        if limits.max_steps and not is_fork:
            left = max(0, limits.max_steps - self.log.steps)
            config = replace(config, limits=replace(config.limits, max_steps=left))
        self.start(config)

    def change_limits(self, old: Limits | None, new: Limits) -> None:
        """What the run had used up before its last Continue does not count against either."""
        log, config = self.log, self.config
        if not (self.running and config and log.agent and not log.ended):
            return
        was = limits_for(old, scripted=config.scripted) if old else Limits()
        now = limits_for(new, scripted=config.scripted)
        totals = tuple(map(_adjusted, astuple(log.limits), astuple(was), astuple(now)))
        if totals != astuple(log.limits):
            log.append(ev.LimitsChanged(*totals))

    def run_tests(self) -> None:
        """Bring the bar up to date, with no agent."""
        if not self._tests:
            self._tests = self.notices.spawn(self._run_tests())
            self._tests.add_done_callback(self._on_task_done)

    def check(self, opened: Project, files: Workspace, mode: TaskMode, task: str) -> None:
        async def judge() -> None:
            self.judge = await examine(opened, files, self.runner, mode, task)
            if not self.log.tests_are_current:
                self.run_tests()

        self.judge, self._check = None, self.notices.spawn(judge())
        self._check.add_done_callback(self._on_task_done)

    async def set_auto_approve(self, on: bool) -> None:
        self.auto_approve = on
        if on and self.pending:
            await self.pending.approve_automatically()

    async def wait(self) -> None:
        while task := self._task:
            await asyncio.wait([task])

    async def stop(self) -> None:
        self.drafts.take_back_queued()
        while task := self._task:
            task.cancel()
            await asyncio.wait([task])

    async def stop_unsaved(self) -> None:
        """Stop, but leave the saved run as it is: a review in it goes on waiting."""
        await self.saving.settle()
        self.log.listeners.remove(self._save)
        await self.stop()

    async def review(self, review: Review) -> Verdict:
        if self.auto_approve:
            return Verdict(approved=True, by="auto-approve")
        self._pending = PendingReview(review, self.log, self.drafts, self.runner, self.notices)
        self._pending.start_trial()
        self.notices.changed()
        return await self._pending.verdict

    async def _steer(self, config: RunConfig, first_step: int, log: Log) -> None:
        """Keep to the page's pace, pass on what the person has said, and show the wait for the reply."""
        if log.steps > first_step and not self.learner:  # The step that a button asked for comes at once.
            await self.pace.wait(scripted=config.scripted)
        for text in list(self.drafts.queued):
            log.append(ev.MessageSent("person", text))
        if self.learner or not config.scripted:
            self.asked_at = time.monotonic()
            self.notices.changed()

    async def _run_tests(self) -> None:
        log, files = self.log, None
        while files is not log.files:  # Results of files that have changed since are of no use.
            files = log.files
            # The verdict compares the first results with the last, once there has been a final check.
            is_advice = log.first_tests and not log.checked
            with reporting_to(partial(self._watch, "button")):
                tests = await self.runner.run_tests(log.project if is_advice else log.project.as_evidence())
        log.append(ev.TestsRan(tests))

    def _on_task_done(self, task: object) -> None:
        log = self.log
        if task is self._tests:
            self._tests = None
        elif task is self._check:
            self._check = None
        else:
            self._agent = None
            # The model finished without having seen the message, so it gets another turn.
            if self.drafts.queued and log.checked and self.config and not self.working:
                self.start(self.config)
                return
            self.drafts.take_back_queued()
            # A limit or an error can end a run just after an edit. After Stop, nothing more may run.
            if log.ended and log.ended.status != "stopped" and log.tests and not log.tests_are_current:
                self.run_tests()
        self.notices.changed()

    def _watch(self, source: str, progress: Progress | None) -> None:
        if progress:
            self._progress[source] = progress
        if progress or self._progress.pop(source, None):
            self.notices.changed()

    def _stream(self, fragment: Fragment) -> None:
        if fragment.kind == "retry":
            self.fragments = []
        elif fragment.kind != "warning":
            self.fragments.append(fragment)
        self.notices.changed()

    def _follow(self, event: ev.Event) -> None:
        if isinstance(event, ev.ModelReplied | ev.RunEnded):
            self.asked_at, self.fragments = None, []
        if isinstance(event, ev.FilesChanged | ev.AgentStarted):
            self.judge = None
            if self._check:
                self._check.cancel()
        asked, self._asked = self._asked, self.log.pending
        if asked and not self.log.pending:
            self._keep_typed(asked, event)
        if isinstance(event, ev.MessageSent) and event.kind == "person":
            if self.drafts.queued[:1] == [event.text]:
                del self.drafts.queued[0]
            else:
                self.drafts.message = self.drafts.message.strip().removeprefix(event.text)
        if isinstance(event, ev.ToolReturned) and self.learner and not event.result.is_error:
            self.drafts.reply = ReplyDraft()  # After an error, it stays to be corrected.
        self.notices.changed()

    def _save(self, _event: ev.Event) -> None:
        """Until there is an agent, the project holds all that there is to save."""
        if self.saving.id or self.log.agent:
            self.saving.save()

    def _keep_typed(self, review: Review, ending: ev.Event) -> None:
        drafts, status = self.drafts, ending.status if isinstance(ending, ev.Decided) else ""
        if status in ("ok", "rejected"):
            drafts.note = ""
        if status == "ok":
            drafts.amendments = {}
        if kept := drafts.keep_from(review):
            where = "this side's run in History" if self.saving.heading.race else "the editor"
            self.notices.show(
                f"The review ended without your amendment. It is kept in {where}, as unsaved changes to "
                f"{listed(kept)}.",
                None if self.saving.heading.race else Offer("Show it", "select", kept[0]),
                topic="amendment",
                visible_while=lambda: drafts.files.keys() & kept,
            )


def _adjusted(total: _Amount | None, old: _Amount | None, new: _Amount | None) -> _Amount | None:
    """A run's total, after the setting that it was made from has changed."""
    return total if old == new else new and new + (max(0, total - old) if total and old else 0)


@dataclass(frozen=True)
class _Unavailable:
    """Stands in for the model of a saved run, so that its review can be answered."""

    name: str
    problem: str

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        raise ModelError("settings", self.problem)
