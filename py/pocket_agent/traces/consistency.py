"""Refuses events that no run could have had. Whether their results are true is for `replay` to say."""

import re
from collections import Counter
from collections.abc import Sequence

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError
from pocket_agent.runs import missing_tools, tools_of
from pocket_agent.workspace.files import Workspace, normalise
from pocket_agent.workspace.patterns import compiled

# Many paths can share one content, so a small trace could stand for a huge project.
MAX_FILES = 20_000
MAX_BYTES = 200_000_000


def check_start(log: Log) -> None:
    _check_policy(log.policy)
    _check_size(log.start.project.hidden_tests)
    _check_size(log.files)
    _check_size(log.start.opened or log.files)
    if log.start.project.hidden_tests.links:
        raise InputError("Hidden tests cannot be links.")


def extend(log: Log, event: ev.Event) -> None:
    """Append the event, or raise why it cannot come next."""
    _check_event(log, event)
    log.append(event)
    if isinstance(event, ev.FilesChanged):
        _check_size(log.files)


def _check_event(log: Log, event: ev.Event) -> None:
    match event:
        case ev.RunStarted():
            raise InputError("The run starts a second time.")
        case ev.ModelReplied() if not log.agent or log.ended:
            raise InputError("The model replies while the agent is not running.")
        case ev.ModelReplied() if not log.first_tests:
            raise InputError("The model replies before the first test run.")
        case ev.LimitsChanged() if not log.agent or log.ended:
            raise InputError("The limits change while the agent is not running.")
        case ev.ReviewAsked(review):
            _check_open(log, review.call, [edit.path for edit in review.edits])
        case ev.Decided(call):
            _check_open(log, call, [file.path for file in event.files])
            if event.allowed != (event.status == "ok"):
                raise InputError("The call is both allowed and refused.")
        case ev.FilesChanged():
            _check_change(log, event)
        case ev.PolicyChanged(policy):
            _check_policy(policy)
        case ev.FinalCheck() if not any(_finishes(log, call) for call in log.unanswered_calls[:1]):
            raise InputError("There is a final check with no call to finish.")
        case ev.RunEnded() if log.unanswered_calls:
            raise InputError("The run ends while a call has no result.")
        case ev.RunEnded("finished") if not log.is_finished:
            raise InputError("The run finishes with no final check.")
    if isinstance(event, ev.CallEvent) and event.call_id not in (
        None,
        *(c.id for c in log.unanswered_calls[:1]),
    ):
        raise InputError("It is marked with a call that is not the next open one.")


def _finishes(log: Log, call: ToolUse) -> bool:
    """A tool whose code is not here may have been one that does."""
    tool = tools_of(log).get(call.name)
    return tool.finishes if tool else call.name in missing_tools(log)


def _check_open(log: Log, call: ToolUse, paths: Sequence[str]) -> None:
    for path in paths:
        _check_path(path)
    if log.unanswered_calls[:1] != (call,):
        about = f"{call.name[:80]!a}{''.join(f' on {path[:200]!a}' for path in paths[:1])}"
        raise InputError(
            f"It is about a call to {about} that is not the next open one, as the model made it."
        )


def _check_change(log: Log, change: ev.FilesChanged) -> None:
    paths = Counter(edit.path for edit in change.edits)
    for edit in change.edits:
        _check_path(edit.path)
        if log.files.links.resolve(edit.path) != edit.path:
            raise InputError(f"{edit.path[:200]!a} is edited as a file, but is a link or lies behind one.")
        if paths[edit.path] > 1:
            raise InputError(f"{edit.path[:200]!a} is edited twice at once.")
        if edit.before != log.files.get(edit.path):
            since = _last_change(log, edit.path)
            raise InputError(f"The edit starts from content that {edit.path[:200]!a} did not have{since}.")
    first = ascii(change.edits[0].path[:200])
    if change.cause == "hand_edit" and change.call_id is not None:
        raise InputError(f"{first} is changed both by hand and by a call.")
    if change.cause in ("edit", "new_test") and (change.call_id is None or not log.unanswered_calls):
        raise InputError(f"{first} changes with no call to change it.")
    if change.cause == "undo" and log.applied[-1:] != [tuple(edit.reverse() for edit in change.edits)]:
        raise InputError(f"The undo in {first} does not take back the last edit.")


def _last_change(log: Log, path: str) -> str:
    """Either edit can be the one that was tampered with."""
    step, since = 0, ""
    for event in log.events:
        step += isinstance(event, ev.ModelReplied)
        if isinstance(event, ev.FilesChanged) and any(edit.path == path for edit in event.edits):
            since = f" after the edit of step {step}"
    return since


def _check_path(path: str) -> None:
    if normalise(path) != path:
        raise InputError(f"The path {path[:200]!a} is not in its normal form.")


def _check_policy(policy: Policy) -> None:
    for number, rule in enumerate(policy.rules, 1):
        try:
            compiled(rule.paths)
        except (ValueError, re.error, RecursionError):
            raise InputError(f"Rule {number} of the policy has a pattern that cannot be read.") from None
    if policy.kept:
        _check_policy(policy.kept)


def _check_size(files: Workspace) -> None:
    if len(files.real) > MAX_FILES or sum(map(len, files.real.values())) > MAX_BYTES:
        raise InputError(f"The project has over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB.")
