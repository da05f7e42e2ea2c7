"""Where a run can be shown and forked, and what was true there."""

from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Prompt
from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError
from pocket_agent.policy.checks import check_rules
from pocket_agent.runs import check_files
from pocket_agent.traces.attempts import is_interrupted_result


@dataclass(frozen=True)
class Position:
    events: int
    """How many events had happened."""
    step: int
    """How many replies the model had given."""


@dataclass(frozen=True)
class Point:
    step: int
    passing: int
    total: int


def positions(log: Log) -> list[Position]:
    """The moments at which files and conversation agree, so that the loop can go on from there."""
    found = []
    step = open_calls = 0
    settled = False  # The open call has had its effect, and only its result is missing.
    for count, event in enumerate(log.events, 1):
        match event:
            case ev.ModelReplied(reply):
                step, open_calls = step + 1, len(reply.calls)
            case ev.ToolReturned():
                open_calls, settled = open_calls - 1, False
            case ev.Decided():
                settled = event.is_edit or not event.allowed
        if not settled and _makes_a_position(event, open_calls):
            found.append(Position(count, step))
    return found


def _makes_a_position(event: ev.Event, open_calls: int) -> bool:
    match event:
        case ev.ModelReplied():
            return open_calls > 0  # A reply with no call needs the nudge that follows it.
        case ev.TestsRan():
            return open_calls == 0
        case ev.AgentStarted() | ev.LimitsChanged() | ev.Noticed() | ev.ContextTrimmed():
            return False
        case ev.MessageSent("opening" | "instructions" | "limit" | "policy" | "context"):
            return False  # These belong to the reply that follows them, and a fork is told afresh.
        case ev.Decided() | ev.FilesChanged() | ev.FinalCheck():
            return False
    return not is_interrupted_result(event)  # Those results belong to the end that follows them.


def fork(log: Log, position: Position | int | None = None, *, step: int | None = None) -> Log:
    """A new log of the run as it was after some events, after a step, or else at its last position."""
    counts = [each.events for each in positions(log) if step in (None, each.step)]
    if not counts:
        raise InputError(f"The run has {log.steps} steps, so it cannot be forked after step {step}.")
    count = position.events if isinstance(position, Position) else position
    if count is not None and count not in counts:
        _, nearest = min((abs(each - count), each) for each in counts)
        raise InputError(f"The run cannot be forked after {count} events. The nearest place is {nearest}.")
    if count is None and step is not None:
        count = next((each for each in counts if not Log(log.events[:each]).unanswered_calls), None)
    return Log(log.events[: count or counts[-1]], log.custom_tools.values())


def adopt(log: Log, record: Log, policy: Policy) -> None:
    """For a fork of a record from a file, which may be a stranger's. Only its denies and asks stay."""
    check_files(log)
    check_rules(policy, log.project)
    rules = (rule for rule in (*log.policy.rules, *record.policy.rules) if rule.decision != "allow")
    kept = Policy(tuple(dict.fromkeys(rules)), log.policy.protect_tests or None)
    change_policy(log, policy.keeping(None if kept == Policy() else kept))


def change_policy(log: Log, policy: Policy) -> None:
    if log.policy != policy.within(log.project):
        log.append(ev.PolicyChanged(policy))


def prompt_at(log: Log, step: int) -> Prompt:
    """What the model was sent, to give its reply number `step`."""
    replies = [index for index, event in enumerate(log.events) if isinstance(event, ev.ModelReplied)]
    if not 1 <= step <= len(replies):
        raise InputError(f"The run has {len(replies)} steps, so there is no step {step}.")
    return Log(log.events[: replies[step - 1]]).prompt


def models_of(log: Log) -> list[str]:
    """The model that gave each step. A run can be continued with another."""
    names, name = [], ""
    for event in log.events:
        if isinstance(event, ev.AgentStarted):
            name = event.model
        elif isinstance(event, ev.ModelReplied):
            names.append(name)
    return names


def curve(log: Log) -> list[Point]:
    """The test bar as each step left it. Step 0 is the first run."""
    points = {}
    past = Log([log.start])
    passing = 0
    for event in log.events[1:]:
        past.append(event)
        if past.tests:
            if isinstance(event, ev.TestsRan | ev.FinalCheck):
                passing = past.tests.passing
            points[past.steps] = Point(past.steps, passing, len(past.tests.results))
    return list(points.values())
