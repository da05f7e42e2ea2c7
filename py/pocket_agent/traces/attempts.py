"""Sorts a record into what a tool call did, and what came from outside while it waited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from pocket_agent.core import events as ev
from pocket_agent.core.executor import STOPPED_IN_REVIEW
from pocket_agent.core.loop import not_carried_out
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.review import Review, Verdict


@dataclass(frozen=True)
class Attempt:
    """One try at a call. A stop, a reload or a fork can leave it with no result."""

    events: Sequence[ev.Event]
    own: Sequence[int]
    """The indices of the events that the call itself appended."""

    def verdict(self, review: Review) -> Verdict | None:
        """What the reviewer must have answered. None if the run was stopped first."""
        own = [self.events[index] for index in self.own]
        decided = next((event for event in own if isinstance(event, ev.Decided)), None)
        if not decided or (decided.by, decided.note) == ("policy", STOPPED_IN_REVIEW):
            return None
        if decided.action == "deny" or (review.edit and not decided.is_edit):
            return Verdict(approved=True)  # The engine refused afterwards: a rule or the file had changed.
        applied = next((event.edit.after for event in own if isinstance(event, ev.FileChanged)), None)
        always = any(isinstance(event, ev.PolicyChanged) for event in own)
        return Verdict(
            decided.allowed, decided.note, applied if decided.amended else None, always, decided.by
        )


def attempt_at(record: Sequence[ev.Event], start: int, call: ToolUse) -> Attempt:
    """The attempt at `call` that begins with event number `start`."""
    events: list[ev.Event] = []
    own: list[int] = []
    applied = False
    for index in range(start, len(record)):
        event = record[index]
        if isinstance(event, ev.AgentStarted) or is_given_up(event):
            break
        applied |= isinstance(event, ev.FileChanged) and event.cause != "undo"
        if applied or isinstance(event, ev.ReviewAsked | ev.Decided | ev.FinalCheck | ev.ToolReturned):
            own.append(len(events))
        events.append(event)
        if isinstance(event, ev.ToolReturned):
            if call.name == "run_tests" and not event.result.is_error and len(events) > 1:
                own = sorted({*own, len(events) - 2})  # Its test run comes just before its result.
            break
    return Attempt(events, own)


def is_given_up(event: ev.Event) -> bool:
    """Whether this is the result that the loop gives to a call when the run ends first."""
    return isinstance(event, ev.ToolReturned) and any(
        event.result == not_carried_out(event.result.call_id, status) for status in get_args(ev.Status)
    )
