"""Runs a record's calls again, with no model, to find out whether it tells the truth."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.executor import Executor
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.ports import OnProgress, Runner
from pocket_agent.core.results import TestRun
from pocket_agent.core.review import Review, Verdict
from pocket_agent.errors import InputError
from pocket_agent.tools import TOOLS
from pocket_agent.traces.attempts import Attempt, attempt_at, is_given_up
from pocket_agent.traces.consistency import check_event
from pocket_agent.traces.differences import describe, difference, tests_difference
from pocket_agent.workspace.project import Project


@dataclass(frozen=True)
class Difference:
    step: int
    """0 is the first test run."""
    event: int
    """The index in the record of the first event that differs."""
    text: str


async def replay(
    record: Log, runner: Runner, on_step: Callable[[int], None] | None = None
) -> Difference | None:
    """The first place where the record and a fresh replay part, or None. Raises `SandboxError`."""
    again = _Replay(list(record.events), runner)
    if on_step:
        log = again.log
        log.listeners.append(lambda event: on_step(log.steps) if isinstance(event, ev.ModelReplied) else None)
    try:
        await again.run()
    except _Differs as differs:
        return Difference(again.log.steps, differs.event, differs.text)
    return None


@dataclass
class _Differs(Exception):
    event: int
    text: str


class _Interrupted(asyncio.CancelledError):
    """The recorded call got no further than this."""


class _Replay:
    """A new log that keeps pace with the record: its next event is always the record's next."""

    def __init__(self, record: Sequence[ev.Event], runner: Runner) -> None:
        self.record = record
        self.runner = runner
        self.log = Log(record[:1])

    @property
    def at(self) -> int:
        return len(self.log.events)

    async def run(self) -> None:
        while self.at < len(self.record):
            calls = self.log.unanswered_calls
            attempt = attempt_at(self.record, self.at, calls[0]) if calls else Attempt((), ())
            end = self.at + max(len(attempt.events), 1)
            if attempt.own:
                await _Call(self, calls[0], attempt).execute()
            while self.at < end:
                await self.take_over()
            await asyncio.sleep(0)  # Lets the page draw, even if no call had to wait.

    async def take_over(self) -> None:
        """Copy the next event, which came from a model, a person or the loop. Tests are run again."""
        event = self.record[self.at]
        try:
            check_event(self.log, event)
        except InputError as error:
            raise _Differs(self.at, str(error)) from None
        problem = ""
        if isinstance(event, ev.TestsRan):
            tests = await self.runner.run_tests(self.log.project, event.selection)
            what = "the test run" if self.log.first_tests else "the first test run"
            problem = tests_difference(what, event.tests, tests)
        elif is_given_up(event):
            following = (each for each in self.record[self.at :] if not is_given_up(each))
            if not isinstance(next(following, None), ev.RunEnded | None):
                problem = "The record gives up a call, though the run does not end there."
        elif isinstance(event, ev.ReviewAsked | ev.Decided | ev.FinalCheck | ev.ToolReturned):
            problem = f"The record has {describe(event)}, which the replay never comes to."
        if problem:
            raise _Differs(self.at, problem)
        self.log.append(event)


class _Call:
    """The runner and the reviewer of one call. A person can act only while a call waits for either."""

    def __init__(self, replay: _Replay, call: ToolUse, attempt: Attempt) -> None:
        self._replay, self._call, self._attempt = replay, call, attempt
        self._due = [replay.at + index for index in attempt.own]
        self._waiting = False

    async def execute(self) -> None:
        log = self._replay.log
        log.listeners.append(self._compare)
        try:
            await Executor(log, TOOLS, self, self).answer(self._call)
        except _Interrupted:
            if self._due:
                problem = f"The record goes on with {self._call.name}, though its review got no answer."
                raise _Differs(self._due[0], problem) from None
        finally:
            log.listeners.remove(self._compare)

    def _compare(self, event: ev.Event) -> None:
        if self._waiting:
            return
        index = self._replay.at - 1
        if problem := difference(self._replay.record[index], event, self._call.name[:80]):
            raise _Differs(index, problem)
        self._due = [each for each in self._due if each > index]
        if not self._due:
            raise _Interrupted

    async def _wait(self) -> Runner:
        """Let in what the person did meanwhile, such as an undo or a new rule."""
        self._waiting = True
        while self._replay.at < self._due[0]:
            await self._replay.take_over()
        self._waiting = False
        return self._replay.runner

    async def review(self, review: Review) -> Verdict:
        await self._wait()
        if verdict := self._attempt.verdict(review):
            return verdict
        raise _Interrupted

    async def run_tests(
        self, project: Project, selection: Sequence[str] = (), on_progress: OnProgress | None = None
    ) -> TestRun:
        return await (await self._wait()).run_tests(project, selection, on_progress)

    async def check_syntax(self, project: Project, path: str) -> str:
        return await (await self._wait()).check_syntax(project, path)

    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        return await (await self._wait()).check_new_test(project, path, name, code)

    async def run_python(self, project: Project, code: str) -> str:
        return await (await self._wait()).run_python(project, code)
