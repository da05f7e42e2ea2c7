"""Sorts a record into what a tool call did, and what came from outside while it waited."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.ports import Verdict
from pocket_agent.workspace.edits import Edit


@dataclass(frozen=True)
class Attempt:
    """One try at a call. A stop, a reload or a fork can leave it with no result."""

    own: dict[int, ev.Event]
    """The events that the call itself caused, by their indices in the record."""
    end: int

    @property
    def proposed(self) -> tuple[Edit, ...]:
        """The edits as the tool made them, if they got as far as a review or a commit."""
        asked = [event.review.edits for event in self.own.values() if isinstance(event, ev.ReviewAsked)]
        made = [event.edits for event in self.own.values() if isinstance(event, ev.FilesChanged)]
        return next(filter(None, asked + made), ())

    def verdict(self, asked_at: int) -> Verdict | None:
        """What the reviewer must have answered. None if the run was stopped first."""
        later = [event for index, event in self.own.items() if index >= asked_at]
        decided = next((event for event in later if isinstance(event, ev.Decided)), None)
        if not decided or decided.status == "interrupted":
            return None
        if decided.status in ("denied", "error"):
            return Verdict(approved=True)  # The engine refused afterwards: a rule or a file had changed.
        changes = (event for event in later if isinstance(event, ev.FilesChanged) and decided.amended)
        amended = {
            edit.path: edit.after for change in changes for edit in change.edits if edit.after is not None
        }
        always = any(isinstance(event, ev.PolicyChanged) for event in later)
        return Verdict(decided.allowed, decided.note, amended, always, decided.by, decided.accepted)


def attempt_at(record: Sequence[ev.Event], start: int) -> Attempt:
    """The attempt at the next open call, which begins with event number `start`."""
    own: dict[int, ev.Event] = {}
    for index in range(start, len(record)):
        event = record[index]
        if isinstance(event, ev.AgentStarted) or is_interrupted_result(event):
            return Attempt(own, index)
        if isinstance(event, ev.CallEvent) and event.call_id is not None:
            own[index] = event
        if isinstance(event, ev.ToolReturned):
            return Attempt(own, index + 1)
    return Attempt(own, len(record))


def is_interrupted_result(event: ev.Event) -> bool:
    """Whether this is the result that the loop gives to a call when the run ends first."""
    return isinstance(event, ev.ToolReturned) and event.result.status == "interrupted"
