"""Refuses events that no run could have had. Whether their results are true is for `replay` to say."""

import re
from collections.abc import Sequence

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError, ToolError
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace, normalise
from pocket_agent.workspace.patterns import compiled

# Many paths can share one content, so a small trace could stand for a huge project.
MOST_FILES = 20_000
MOST_BYTES = 200_000_000


def consistent_log(events: Sequence[ev.Event]) -> Log:
    log = Log(events[:1])
    _check_policy(log.policy)
    _check_size(log.start.project.hidden_tests)
    _check_size(log.files)
    for number, event in enumerate(events[1:], 2):
        try:
            check_event(log, event)
            log.append(event)
            if isinstance(event, ev.FileChanged):
                _check_size(log.files)
        except (InputError, ToolError) as error:
            raise InputError(f"event {number} does not fit those before it. {error}") from None
    return log


def check_event(log: Log, event: ev.Event) -> None:
    match event:
        case ev.RunStarted():
            raise InputError("The run starts a second time.")
        case ev.ModelReplied() if not log.agent or log.ended:
            raise InputError("The model replies while the agent is not running.")
        case ev.ModelReplied() if not log.first_tests:
            raise InputError("The model replies before the first test run.")
        case ev.ReviewAsked(review):
            _check_open(log, review.call)
            if review.edit:
                _check_path(review.edit.path)
        case ev.Decided(call):
            _check_open(log, call)
        case ev.FileChanged(edit, cause):
            _check_edit(log, edit, undo=cause == "undo")
        case ev.PolicyChanged(policy):
            _check_policy(policy)
        case ev.FinalCheck() if [call.name for call in log.unanswered_calls[:1]] != ["finish"]:
            raise InputError("There is a final check with no call to finish.")
        case ev.RunEnded() if log.unanswered_calls:
            raise InputError("The run ends while a call has no result.")
        case ev.RunEnded("finished") if not log.checked:
            raise InputError("The run finishes with no final check.")


def _check_open(log: Log, call: ToolUse) -> None:
    if log.unanswered_calls[:1] != (call,):
        raise InputError("It is about a call that is not the next open one.")


def _check_edit(log: Log, edit: Edit, *, undo: bool) -> None:
    _check_path(edit.path)
    if edit.before != log.files.get(edit.path):
        raise InputError(f"The edit starts from content that {edit.path[:200]!a} did not have.")
    if undo and log.applied[-1:] != [edit.reverse()]:
        raise InputError("The undo does not take back the last edit.")
    if not undo and not log.unanswered_calls:
        raise InputError(f"{edit.path[:200]!a} changes with no call to change it.")


def _check_path(path: str) -> None:
    if normalise(path) != path:
        raise InputError(f"The path {path[:200]!a} is not in its normal form.")


def _check_policy(policy: Policy) -> None:
    for number, rule in enumerate(policy.rules, 1):
        try:
            compiled(rule.paths)
        except (ValueError, re.error, RecursionError):
            raise InputError(f"rule {number} of the policy has a pattern that cannot be read.") from None


def _check_size(files: Workspace) -> None:
    if len(files) > MOST_FILES or sum(map(len, files.values())) > MOST_BYTES:
        raise InputError(f"the project has over {MOST_FILES:,} files or {MOST_BYTES // 10**6} MB.")
