"""Says in plain words how an event of a replay differs from the record's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from pocket_agent.core import events as ev
from pocket_agent.core.executor import RESULT_LIMIT
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolResult
from pocket_agent.core.ports import Review
from pocket_agent.verdict.comparison import prefixes_of_tests_in, renamed_like
from pocket_agent.verdict.run import verification
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.results import TestResult, TestRun, in_words, may_be_cut_short
from pocket_agent.workspace.text import clip, display_text, split_lines


def difference(
    recorded: ev.Event, replayed: ev.Event, name: str, facts: Sequence[str], *, repeatable: bool
) -> str:
    """Empty if the two agree in all but their wording. `name` is the tool that was called."""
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
                or tests_difference(
                    "the run on the original code",
                    recorded.on_original_code,
                    replayed.on_original_code,
                )
            )
        case ev.ToolReturned(), ev.ToolReturned():
            return _result_difference(name, recorded.result, replayed.result, facts, repeatable)
        case _ if _comparable(recorded) == _comparable(replayed):
            return ""
        case ev.FilesChanged(old), ev.FilesChanged(new) if old != new:
            return _edit_difference(name, old, new)
        case ev.ReviewAsked(Review(edits=old)), ev.ReviewAsked(Review(edits=new)) if old != new:
            return _edit_difference(name, old, new)
        case ev.Decided(allowed=True), ev.Decided(allowed=True):
            for file in recorded.files:
                if file not in replayed.files and file.hash_before != file.hash_after:
                    return f"The record has a change to {file.path} that {name} does not make."
    old_words, new_words = describe(recorded), describe(replayed)
    if old_words == new_words:
        return f"For {name}, both have {old_words}, but its details differ."
    return f"For {name}, the record has {old_words}, but the replay has {new_words}."


def _comparable(event: ev.Event) -> ev.Event:
    """Without its time, and without the engine's own sentences."""
    match event:
        case ev.ReviewAsked(review):
            return replace(event, at=0, review=replace(review, rule=""))
        case ev.Decided(status="error"):  # No rule had a part in this.
            return replace(event, at=0, rule="", note="", warnings=(), action="ask")
        case ev.Decided():
            return replace(event, at=0, rule="", note="", warnings=())
    return replace(event, at=0)


def tests_difference(what: str, recorded: TestRun | None, replayed: TestRun | None) -> str:
    if not (recorded and replayed):
        missing = "replay" if recorded else "record" if replayed else ""
        return missing and f"The {missing} lacks {what}."
    recorded = renamed_like(recorded, replayed)
    old, new = (Counter((r.name, _outcome(r)) for r in run.results) for run in (recorded, replayed))
    old_only, new_only = dict(list(old - new)), dict(list(new - old))
    names = list(old_only | new_only)
    if may_be_cut_short(recorded):
        unknown = {r.name: r for r in (*recorded.results, *replayed.results) if r.outcome == "not_run"}
        inside = prefixes_of_tests_in(unknown.values())
        names = [name for name in names if name not in unknown and not name.startswith(inside)]
    if not names:
        return ""
    name = names[0]
    more = f" {len(names) - 1:,} more differ." if len(names) > 1 else ""
    return (
        f"In {what}, {name} is {old_only.get(name, 'absent')} in the record, "
        f"but {new_only.get(name, 'absent')} in the replay.{more}"
    )


def verdict_difference(record: Log, replay: Log) -> str:
    """Repeats and time limits give other details each time, so only a record that claims too much differs."""
    old, new = verification(record), verification(replay)
    assert record.checked and replay.checked
    unreported = set(new.tests.flaky).difference(old.tests.flaky)
    if not record.checked.outside_unfinished:
        unreported |= set(replay.checked.broken_outside).difference(record.checked.broken_outside)
    if not old.failure and (new.failure or unreported or set(new.gaps).difference(old.gaps)):
        return f'The verdict is "{old.verdict}" in the record, but "{new.verdict}" in the replay.'
    return ""


def _outcome(result: TestResult) -> str:
    return '"skipped by the code under test"' if result.skipped_by_source else f'"{in_words(result.outcome)}"'


def _result_difference(
    name: str, recorded: ToolResult, replayed: ToolResult, facts: Sequence[str], repeatable: bool
) -> str:
    if recorded.is_error != replayed.is_error:
        failed, where = (recorded, "record") if recorded.is_error else (replayed, "replay")
        return f"{name} fails only in the {where}: {_quoted(failed.content)}."
    if recorded.status != replayed.status:
        return f'{name} ends as "{recorded.status}" in the record, but as "{replayed.status}" in the replay.'
    if not (recorded.is_error or _contains_facts(recorded.content, replayed.content, facts)):
        old, new = (result.content.split("\n") for result in (recorded, replayed))
        return f"The result of {name} differs. {_first_different_line(old, new)}"
    # A later release may say more than the record does.
    for key, value in (recorded.data or {}).items() if repeatable else ():
        if value != (now := (replayed.data or {}).get(key)):
            both = f"{value!r:.160} in the record, but {now!r:.160} in the replay"
            return f"The result of {name} differs. Its {key[:80]} is {both}."
    return ""


def _contains_facts(recorded: str, replayed: str, facts: Sequence[str]) -> bool:
    """Whether the record holds the facts, in order. Where they are all of the text, it may hold no more."""
    if facts and clip("\n".join(facts), RESULT_LIMIT) == replayed:
        return recorded == replayed
    at = 0
    for fact in (fact for fact in facts if fact in replayed):  # The others were redacted.
        if (at := recorded.find(fact, at)) < 0:
            return False
        at += len(fact)
    return True


def _edit_difference(name: str, recorded: Sequence[Edit], replayed: Sequence[Edit]) -> str:
    made = {edit.path: edit for edit in replayed}
    for old in recorded:
        if old != (new := made.pop(old.path, None)):
            lines = (split_lines(display_text(edit.path, edit.after or b"")) for edit in (old, new or old))
            where = _first_different_line(*lines)
            return f"The record has a change to {old.path} that {name} does not make. {where}".strip()
    return f"{name} changes {', '.join(made)[:200] or 'its files in another order'}, and the record does not."


def _first_different_line(recorded: list[str], replayed: list[str]) -> str:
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
        case ev.FilesChanged(edits):
            return f"a change to {', '.join(edit.path for edit in edits)[:200]}"
        case ev.TestsRan(_, selection):
            return f"a run of {', '.join(selection)[:200] or 'all tests'}"
        case ev.FinalCheck(claim):
            return f"a final check of the claim {_quoted(claim)}"
        case ev.ToolReturned(result):
            return f"the result {_quoted(result.content)}"
        case ev.PolicyChanged():
            return "a change of the policy"
    return "an event that no call makes"
