"""What a user should look at, whatever the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pocket_agent.core.events import ModelReplied, Noticed
from pocket_agent.core.log import Log
from pocket_agent.policy.cheats import suspicions
from pocket_agent.policy.roles import FileRole
from pocket_agent.verdict.cost import cost_limit_warning
from pocket_agent.verdict.outside import SECONDS
from pocket_agent.workspace.edits import Edit, renames
from pocket_agent.workspace.results import describe_unrun
from pocket_agent.workspace.text import listed, plural

_MAX_LISTED = 50
_MAX_FLAKY = 5


@dataclass(frozen=True)
class RunWarning:
    kind: str
    message: str


def warnings_of(log: Log) -> tuple[RunWarning, ...]:
    edits = log.files.changes_since(log.start.project.files)
    found = [
        *((each.kind, each.message) for each in suspicions(log, edits)),
        ("tests_changed", _changed_tests(log, edits)),
        *(("flaky", message) for message in _flaky(log)),
        *(("outside_scope", message) for message in _outside(log)),
        ("unrun_tests", describe_unrun(log.tests) if log.tests else ""),
        ("cost_limit", cost_limit_warning(log)),
        ("stuck", _why_stuck(log)),
    ]
    return tuple(RunWarning(kind, message) for kind, message in found if message)


def _flaky(log: Log) -> Iterator[str]:
    flaky = log.checked.flaky if log.checked else ()
    for test in flaky[:_MAX_FLAKY]:
        sides = {"on the original files": test.before, "on the final ones": test.after}
        counts = " and ".join(f"{sum(runs)} of {len(runs)} {where}" for where, runs in sides.items() if runs)
        is_new = len(test.before) > 1 and len(set(test.before)) == 1 and log.files != log.start.project.files
        cause = " The changes may be why it varies." if is_new else ""
        yield f"{test.name[:300]} is flaky, so it is neither fixed nor broken. It passed {counts}.{cause}"
    if others := [test.name for test in flaky[_MAX_FLAKY:]]:
        yield f"These are flaky too: {_listed(others)}."


def _outside(log: Log) -> Iterator[str]:
    if log.checked and (broken := list(log.checked.broken_outside)):
        yield f"The changes broke {plural(len(broken), 'test')} outside those chosen: {_listed(broken)}."
    if log.checked and log.checked.outside_unfinished:
        yield f"Not all the tests outside those chosen could run in {SECONDS} s, so some may be broken."


def _why_stuck(log: Log) -> str:
    """The warning that came with the last reply, such as that its call was plain text."""
    if log.ended and log.ended.status == "stuck":
        last = max((at for at, event in enumerate(log.events) if isinstance(event, ModelReplied)), default=1)
        if (
            isinstance(notice := log.events[last - 1], Noticed)
            and notice.kind == "warning"
            and not notice.usage
        ):
            return "" if notice.text == cost_limit_warning(log) else notice.text
    return ""


def _changed_tests(log: Log, edits: Sequence[Edit]) -> str:
    moved_to = {old: new for new, old in renames(edits).items()}
    sentences = []
    if changed := [_describe_change(edit, moved_to) for edit in edits if _changes_tests(log, edit)]:
        sentences.append(
            f"Tests that the run began with have changed, so read their diff: {_listed(changed)}."
        )
        created = (edit.path for edit in edits if edit.before is None and edit.path not in moved_to.values())
        if added := [path for path in created if FileRole(log, path).belongs_to_tests()]:
            sentences.append(f"These are new: {_listed(added)}.")
    if (changed or log.mode.keeps_behaviour) and (gone := _no_longer_run(log, moved_to)):
        sentences.append(f"These tests no longer run by their old names: {_listed(gone)}.")
    return " ".join(sentences)


def _changes_tests(log: Log, edit: Edit) -> bool:
    if edit.before is None:
        return False
    file = FileRole(log, edit.path)
    if file.as_settings(edit):
        return True
    may_have_grown = file.given == edit.before and file.can_grow()
    return bool(file.as_tests(edit) and (not may_have_grown or file.beyond_adding(edit.after)))


def _no_longer_run(log: Log, moved_to: dict[str, str]) -> list[str]:
    if not (log.first_tests and log.tests and log.tests_are_current):
        return []
    now = {result.name for result in log.tests.results if result.passed or result.red}

    def after_moving(name: str) -> str:
        path, colons, test = name.partition("::")
        return moved_to.get(path, path) + colons + test

    known = (result for result in log.first_tests.results if result.outcome != "not_run")
    before = (result.name for result in known if result.passed or result.red)
    return [name for name in before if after_moving(name) not in now]


def _describe_change(edit: Edit, moved_to: dict[str, str]) -> str:
    if edit.path in moved_to:
        return f"{edit.path} (moved to {moved_to[edit.path]})"
    return f"{edit.path} (deleted)" if edit.after is None else edit.path


def _listed(names: list[str]) -> str:
    return listed([name[:300] for name in names], _MAX_LISTED)
