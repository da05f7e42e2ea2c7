"""Runs a record's calls again, with no model, and compares the results."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.ports import Review, Runner, Verdict
from pocket_agent.core.tool import Outcome, Tool
from pocket_agent.errors import InputError, ToolError
from pocket_agent.json_text import JsonObject
from pocket_agent.runs import check_files, executor_for, gate_for, missing_tools, tools_of
from pocket_agent.sandbox.progress import OnProgress, reporting_to
from pocket_agent.tools.context import Context
from pocket_agent.traces.attempts import Attempt, attempt_at, is_interrupted_result
from pocket_agent.traces.consistency import extend
from pocket_agent.traces.differences import describe, difference, tests_difference, verdict_difference

_OLDER_RELEASE = "This trace is from an older release, whose behaviour may have been corrected since."


@dataclass(frozen=True)
class Difference:
    step: int
    """0 is the first test run."""
    event: int
    """The index in the record of the first event that differs."""
    text: str


@dataclass(frozen=True)
class SkippedCall:
    step: int
    tool: str


@dataclass(frozen=True)
class ReplayReport:
    difference: Difference | None
    """The first place where the replay differs from the record."""
    skipped: tuple[SkippedCall, ...] = ()
    """Calls whose custom tool is unavailable. Their results and edits were taken from the record."""

    @property
    def matches(self) -> bool:
        return self.difference is None

    @property
    def caveat(self) -> str:
        """For the user: what the replay could not check."""
        steps = list(dict.fromkeys(str(call.step) for call in self.skipped))
        tools = ", ".join(dict.fromkeys(call.tool[:64] for call in self.skipped))
        return tools and (
            f"{'Steps' if len(steps) > 1 else 'Step'} {', '.join(steps)} could not be run again, for lack of "
            f"the run's own tools: {tools[:300]}. What they answered and edited was taken from the record."
        )


async def replay(
    log: Log,
    runner: Runner,
    on_step: Callable[[int], None] | None = None,
    on_progress: OnProgress | None = None,
) -> ReplayReport:
    """Raises `SandboxError`, and `InputError` if the record lacks files that its policy hides."""
    check_files(log)
    again = _Replay(log, runner, on_progress)
    if on_step:
        again.log.listeners.append(
            lambda e: on_step(again.log.steps) if isinstance(e, ev.ModelReplied) else None
        )
    try:
        await again.run()
    except _Differs as differs:
        text = f"{differs.text} {_OLDER_RELEASE}" if log.start.migrated_from else differs.text
        return ReplayReport(Difference(again.log.steps, differs.event, text), tuple(again.skipped))
    return ReplayReport(None, tuple(again.skipped))


@dataclass
class _Differs(BaseException):
    """Not an `Exception`, which the executor would take for a tool's failure."""

    event: int
    text: str


class _Interrupted(asyncio.CancelledError):
    """The recorded call got no further than this."""


class _Replay:
    """A new log that keeps pace with the record: its next event is always the record's next."""

    def __init__(self, record: Log, runner: Runner, on_progress: OnProgress | None) -> None:
        self.record, self.runner, self.on_progress = list(record.events), runner, on_progress
        start = replace(record.start, project=record.start.project.as_evidence())
        self.log = Log([start], record.custom_tools.values())
        self.skipped: list[SkippedCall] = []
        self._missing = set(missing_tools(record))

    @property
    def at(self) -> int:
        return len(self.log.events)

    @property
    def missing_in_record(self) -> set[str]:
        """A call to one of these was refused, and no tool is needed to refuse it again."""
        return set(self.log.agent.missing_tools if self.log.agent else ())

    async def run(self) -> None:
        while self.at < len(self.record):
            calls = self.log.unanswered_calls
            attempt = attempt_at(self.record, self.at) if calls else Attempt({}, 0)
            end = max(attempt.end, self.at + 1)
            unavailable = self._missing - self.missing_in_record
            skipped = calls[0] if attempt.own and calls[0].name in unavailable else None
            if skipped:
                self.skipped.append(SkippedCall(self.log.steps, skipped.name))
            elif attempt.own:
                await _Call(self, calls[0], attempt).execute()
            while self.at < end:
                await self.copy_next_event(skipped)
            await asyncio.sleep(0)  # Lets the page draw, even if no call had to wait.

    async def copy_next_event(self, skipped: ToolUse | None = None) -> None:
        """Copy the next event, which came from a model, a user, the loop or an unavailable tool."""
        at, event = self.at, self.record[self.at]
        if isinstance(event, ev.TestsRan):
            event = await self._run_again(at, event)
        elif problem := self._check_copied(event, skipped):
            raise _Differs(at, problem)
        try:
            extend(self.log, event)
        except (InputError, ToolError) as error:
            raise _Differs(at, str(error)) from None

    async def _run_again(self, at: int, event: ev.TestsRan) -> ev.TestsRan:
        """What the first run tampers with is excused later, so the record's word is not taken for it."""
        with reporting_to(self.on_progress):
            tests = await self.runner.run_tests(self.log.project, event.selection)
        what = "the test run" if self.log.first_tests else "the first test run"
        if problem := tests_difference(what, event.tests, tests):
            raise _Differs(at, problem)
        return replace(event, tests=replace(tests, results=event.tests.results))

    def _check_copied(self, event: ev.Event, skipped: ToolUse | None) -> str:
        """Whatever the event's source, its edits are put to the policy."""
        match event:
            case ev.ToolReturned() if is_interrupted_result(event):
                following = (each for each in self.record[self.at :] if not is_interrupted_result(each))
                if not isinstance(next(following, None), ev.RunEnded | None):
                    return "The record gives up a call, though the run does not end there."
            case ev.FilesChanged(edits, "edit" | "new_test") if skipped:
                for edit in edits:
                    decision = gate_for(self.log).editing(skipped.name, edit.path, edit)
                    if decision.action == "deny":
                        return f"The record has a change to {edit.path} that is denied ({decision.rule})."
            case ev.ReviewAsked() | ev.Decided() | ev.ToolReturned() if skipped:
                pass
            case (
                ev.ReviewAsked()
                | ev.Decided()
                | ev.ToolReturned()
                | ev.FinalCheck()
                | ev.FilesChanged(cause="edit" | "new_test")
            ):
                return f"The record has {describe(event)}, which the replay never comes to."
        return ""


class _Call:
    """One call, and its reviewer. A user can act only while a call waits."""

    def __init__(self, replay: _Replay, call: ToolUse, attempt: Attempt) -> None:
        self._replay, self._call, self._attempt = replay, call, attempt
        self._tool = None if call.name in replay.missing_in_record else tools_of(replay.log).get(call.name)
        self._due = list(attempt.own)
        self._waiting = False
        self._facts: Sequence[str] = ()

    async def execute(self) -> None:
        log = self._replay.log
        tools = (
            {self._tool.name: replace(self._tool, run=partial(self._run, self._tool))} if self._tool else {}
        )
        executor = executor_for(log, self._replay.runner, self, on_progress=self._replay.on_progress)
        if not (self._tool and self._tool.only_edits):
            # Its first event needs no waiting, so everything before that event preceded the call.
            await self._wait()
        log.listeners.append(self._compare)
        try:
            await replace(executor, tools=tools).answer(self._call)
        except _Interrupted:
            if self._due:
                problem = f"The record goes on with {self._call.name}, though its review got no answer."
                raise _Differs(self._due[0], problem) from None
        finally:
            log.listeners.remove(self._compare)

    async def review(self, review: Review) -> Verdict:
        await self._wait()
        if verdict := self._attempt.verdict(self._replay.at):
            return verdict
        raise _Interrupted

    async def _run(self, tool: Tool, context: Context, arguments: JsonObject) -> Outcome:
        try:
            outcome = await tool.run(context, arguments)
        except (Exception, SystemExit):
            await self._wait()
            raise
        await self._wait()
        self._facts = outcome.facts
        if outcome.edits and tool.also_edits and not tool.repeatable:
            # Generated files hold dates. The record's edits still go through the policy and the review.
            outcome = replace(outcome, edits=self._attempt.proposed or outcome.edits)
        for event in self._attempt.own.values():
            if outcome.check and isinstance(event, ev.FinalCheck):  # Whether the run goes on is no result.
                outcome = replace(outcome, check=replace(outcome.check, goes_on=event.goes_on))
        return outcome

    def _compare(self, event: ev.Event) -> None:
        if self._waiting:
            return
        index, repeatable = self._replay.at - 1, bool(self._tool and self._tool.repeatable)
        recorded = self._replay.record[index]
        problem = difference(recorded, event, self._call.name[:80], self._facts, repeatable=repeatable)
        if isinstance(event, ev.FinalCheck) and not problem:
            problem = verdict_difference(Log(self._replay.record[: index + 1]), self._replay.log)
        if problem:
            raise _Differs(index, problem)
        self._due = [each for each in self._due if each > index]
        if not self._due:
            raise _Interrupted

    async def _wait(self) -> None:
        """Apply what the user did meanwhile, such as an undo or a new rule."""
        self._waiting = True
        while self._replay.at < self._due[0]:
            await self._replay.copy_next_event()
        self._waiting = False
