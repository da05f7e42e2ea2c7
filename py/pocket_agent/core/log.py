"""The append-only log that is the truth of a run, and the state that follows from it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar, assert_never

from pocket_agent.core import events as ev
from pocket_agent.core.limits import Limits, Repeats
from pocket_agent.core.messages import Conversation, Prompt, Text, ToolUse, Usage
from pocket_agent.core.ports import Review
from pocket_agent.core.tool import Tool
from pocket_agent.errors import InputError
from pocket_agent.json_text import well_formed
from pocket_agent.modes import mode_named
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun

_Event = TypeVar("_Event", bound=ev.Event)


class Log:
    """Only `append` changes anything here, so `Log(log.events[:n])` is the run as it was then."""

    def __init__(self, events: Iterable[ev.Event], custom_tools: Iterable[Tool] = ()) -> None:
        start, *rest = events
        if not isinstance(start, ev.RunStarted):
            raise InputError(f"A run must open with RunStarted, not with {type(start).__name__}.")
        start = well_formed(start)
        self.start, self.mode = start, mode_named(start.mode)
        self.events: list[ev.Event] = [start]
        self.custom_tools = {tool.name: tool for tool in custom_tools}
        self.lock = asyncio.Lock()
        """Serialises concurrent `call_tool` calls."""
        self.listeners: list[Callable[[ev.Event], None]] = []
        self.conversation = Conversation(start.task)
        self.repeats = Repeats()
        self.files, self.accepted = start.project.files, start.project.accept
        self.policy = start.policy.within(start.project)
        self.tools = start.tools
        self.agent: ev.AgentStarted | None = None
        self.limits = Limits()
        """Totals for the whole run."""
        self.first_tests: TestRun | None = None
        self.tests: TestRun | None = None
        self.tests_are_current = False
        self.pending: Review | None = None
        self.changes: list[ev.FilesChanged] = []
        """The changes that have not been undone."""
        self.checked: ev.FinalCheck | None = None
        self.ended: ev.RunEnded | None = None
        self.steps = 0
        self.usage = Usage(0, 0)
        self.seconds = 0.0
        self._clock = start.at
        for event in rest:
            self._record(event)

    @property
    def project(self) -> Project:
        return replace(self.start.project, files=self.files, accept=self.accepted)

    @property
    def is_finished(self) -> bool:
        return bool(self.checked and not self.checked.goes_on)

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.start.system, tuple(self.conversation.messages), self.tools)

    @property
    def applied(self) -> list[tuple[Edit, ...]]:
        return [change.edits for change in self.changes]

    @property
    def hidden_files(self) -> list[str]:
        return list(filter(self.policy.hides, self.files.real)) if self.policy.rules else []

    @property
    def test_runs(self) -> list[TestRun]:
        return [event.tests for event in self.events if isinstance(event, ev.TestsRan | ev.FinalCheck)]

    @property
    def hand_edits(self) -> list[Edit]:
        return [edit for change in self.changes if change.cause == "hand_edit" for edit in change.edits]

    @property
    def tokens(self) -> int:
        return self.usage.total

    @property
    def tokens_estimated(self) -> bool:
        return self.usage.estimated

    @property
    def out_of_money(self) -> bool:
        limit = self.limits.max_cost
        return bool(limit and (self.usage.cost or 0) >= limit)

    @property
    def unanswered_calls(self) -> tuple[ToolUse, ...]:
        return tuple(self.conversation.unanswered)

    def append(self, event: _Event) -> _Event:
        """All text enters a run here, so whatever reads the log can save, send and show it as UTF-8."""
        self._record(event := well_formed(event))
        for listener in self.listeners:
            listener(event)
        return event

    def undo(self) -> None:
        """Undo the whole of the last change, and tell the model."""
        if not self.changes:
            raise InputError("There is no edit to undo.")
        last = self.changes[-1]
        edits = tuple(edit.reverse() for edit in last.edits)
        paths = tuple(edit.path for edit in edits)
        what = "their own last edit" if last.cause == "hand_edit" else f"your last edit to {', '.join(paths)}"
        self.append(ev.FilesChanged(edits, "undo"))
        self.append(ev.MessageSent("undo", f"The reviewer undid {what}.", paths))

    def _record(self, event: ev.Event) -> None:
        self._count_time(event)
        self._apply(event)
        self.events.append(event)

    def _count_time(self, event: ev.Event) -> None:
        # The user can add these to a fork that has been idle for days, which is not running time.
        if isinstance(
            event, ev.MessageSent | ev.FilesChanged | ev.PolicyChanged | ev.LimitsChanged | ev.GapAccepted
        ):
            return
        if self.agent and not self.ended and not isinstance(event, ev.AgentStarted):
            self.seconds += max(0.0, event.at - self._clock)
        self._clock = event.at

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.AgentStarted():
                self.agent, self.ended, self.checked = event, None, None
                self.limits = Limits(event.max_steps, event.budget, event.max_cost)
                self.tools += event.added_tools
                self.repeats = Repeats()
            case ev.LimitsChanged(steps, budget, cost):
                self.limits = Limits(steps, budget, cost)
            case ev.TestsRan(tests, selection):
                self._update_tests(tests, partial=bool(selection))
            case ev.ModelReplied(reply):
                self.conversation.add_reply(reply)
                self.repeats.begin_step(has_calls=bool(reply.calls))
                self.steps += 1
                self.usage += reply.usage or Usage(0, 0)
            case ev.MessageSent(kind, text, paths):
                self.conversation.add_text(Text(text, data={"kind": kind, "paths": list(paths)}))
                if kind == "warning":
                    self.repeats.record_warning()
            case ev.ContextTrimmed(stubs, dropped):
                for call in self.conversation.trim(stubs, dropped):
                    self.repeats.forget_call(call, self.files)
            case ev.ReviewAsked(review):
                self.pending = review
            case ev.Decided():
                self.pending = None
            case ev.FilesChanged(edits, cause):
                self.files = self.files.apply(*edits, undo=cause == "undo")
                self.changes = self.changes[:-1] if cause == "undo" else [*self.changes, event]
                self.tests_are_current, self.checked = False, None
            case ev.PolicyChanged(policy):
                self.policy = policy.within(self.project)
            case ev.FinalCheck(tests=tests):
                self.checked = event
                self._update_tests(tests, partial=False)
            case ev.GapAccepted(kind):
                self.accepted = self.project.accepting([kind]).accept
            case ev.ToolReturned(result):
                self.repeats.record_call(self.conversation.add_result(result), self.files)
                self.pending = None
            case ev.RunEnded():
                self.ended = event
            case ev.Noticed(usage=usage):
                self.usage += usage or Usage(0, 0)
            case ev.RunStarted():
                pass
            case _:
                assert_never(event)

    def _update_tests(self, tests: TestRun, *, partial: bool) -> None:
        if not partial:
            self.first_tests = self.first_tests or tests
            self.tests, self.tests_are_current = tests, True
        elif self.tests:
            # The model's selection updates results, but never changes which tests are counted.
            latest = {result.name: result for result in tests.results}
            self.tests = replace(self.tests, results=tuple(latest.get(r.name, r) for r in self.tests.results))
