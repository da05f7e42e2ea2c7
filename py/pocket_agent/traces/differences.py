"""Says in plain words how an event of a replay differs from the record's."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest

from pocket_agent.core import events as ev
from pocket_agent.core.messages import ToolResult
from pocket_agent.core.results import TestResult, TestRun
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import display_text, split_lines

# Failure messages and printed output hold addresses, times and random values.
_LINES_THAT_REPEAT = {"run_tests": 1, "write_test": 1, "run_python": 0}


def difference(recorded: ev.Event, replayed: ev.Event, tool: str) -> str:
    """Empty if the two agree. `tool` names the call that is being answered."""
    match recorded, replayed:
        case ev.TestsRan(), ev.TestsRan() if recorded.selection == replayed.selection:
            return tests_difference("the test run", recorded.tests, replayed.tests)
        case ev.FinalCheck(), ev.FinalCheck() if recorded.claim == replayed.claim:
            return (
                tests_difference("the final check", recorded.tests, replayed.tests)
                or tests_difference("the run of the hidden tests", recorded.hidden, replayed.hidden)
                or tests_difference(
                    "the run without added tests", recorded.without_added_tests, replayed.without_added_tests
                )
            )
        case ev.ToolReturned(), ev.ToolReturned():
            return _result_difference(tool, recorded.result, replayed.result)
        case _ if replace(recorded, at=replayed.at) == replayed:
            return ""
        case ev.FileChanged(edit=Edit() as old), ev.FileChanged(edit=Edit() as new) if old != new:
            return _edit_difference(tool, old, new)
        case ev.ReviewAsked(old_review), ev.ReviewAsked(new_review) if old_review.edit and new_review.edit:
            if old_review.edit != new_review.edit:
                return _edit_difference(tool, old_review.edit, new_review.edit)
        case ev.Decided(allowed=True), ev.Decided(allowed=True) if recorded.hash_after != replayed.hash_after:
            return f"The record has a change to {recorded.path} that {tool} does not make."
    old_words, new_words = describe(recorded), describe(replayed)
    if old_words == new_words:
        return f"For {tool}, both have {old_words}, but its details differ."
    return f"For {tool}, the record has {old_words}, but the replay has {new_words}."


def tests_difference(what: str, recorded: TestRun | None, replayed: TestRun | None) -> str:
    if not (recorded and replayed):
        missing = "replay" if recorded else "record" if replayed else ""
        return missing and f"The {missing} lacks {what}."
    old, new = (Counter((r.name, _outcome(r)) for r in run.results) for run in (recorded, replayed))
    old_only, new_only = dict(list(old - new)), dict(list(new - old))
    if not (names := list(old_only | new_only)):
        return ""
    name = names[0]
    more = f" {len(names) - 1:,} more differ." if len(names) > 1 else ""
    return (
        f"In {what}, {name} is {old_only.get(name, 'absent')} in the record, "
        f"but {new_only.get(name, 'absent')} in the replay.{more}"
    )


def _outcome(result: TestResult) -> str:
    return '"skipped by the code under test"' if result.skipped_by_source else f'"{result.outcome}"'


def _result_difference(tool: str, recorded: ToolResult, replayed: ToolResult) -> str:
    if recorded.is_error != replayed.is_error:
        failed, where = (recorded, "record") if recorded.is_error else (replayed, "replay")
        return f"{tool} fails only in the {where}: {_quoted(failed.content)}."
    count = None if recorded.is_error else _LINES_THAT_REPEAT.get(tool)
    old, new = (result.content.split("\n")[:count] for result in (recorded, replayed))
    return "" if old == new else f"The result of {tool} differs. {_first_line_apart(old, new)}"


def _edit_difference(tool: str, recorded: Edit, replayed: Edit) -> str:
    old, new = (split_lines(display_text(edit.after or b"")) for edit in (recorded, replayed))
    where = _first_line_apart(old, new) if recorded.path == replayed.path else f"It changes {replayed.path}."
    return f"The record has a change to {recorded.path} that {tool} does not make. {where}".strip()


def _first_line_apart(recorded: list[str], replayed: list[str]) -> str:
    for number, (old, new) in enumerate(zip_longest(recorded, replayed), 1):
        if old != new:
            return f"Line {number} is {_quoted(old)} in the record, but {_quoted(new)} in the replay."
    return ""


def _quoted(text: str | None) -> str:
    return "missing" if text is None else repr(text[:160])


def describe(event: ev.Event) -> str:
    match event:
        case ev.Decided():
            return f"{'an approval' if event.allowed else 'a refusal'} by {event.by} ({event.rule})"
        case ev.ReviewAsked(review):
            return f"a review ({review.rule})"
        case ev.FileChanged(edit):
            return f"a change to {edit.path}"
        case ev.TestsRan(_, selection):
            return f"a run of {', '.join(selection)[:200] or 'all tests'}"
        case ev.FinalCheck(claim):
            return f"a final check of the claim {_quoted(claim)}"
        case ev.ToolReturned(result):
            return f"the result {_quoted(result.content)}"
        case ev.PolicyChanged():
            return "a change of the policy"
    return "an event that no call makes"
