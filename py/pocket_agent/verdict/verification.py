"""Whether a green bar can be believed. The model's own words play no part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.ports import Runner
from pocket_agent.policy.protection import holds_no_tests, protection
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.results import SESSION, TestResult, TestRun


@dataclass(frozen=True)
class Comparison:
    """Two test runs, compared by test name."""

    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """Passed before and not now, or red now and not before. A skipped or missing test does not pass."""
    left_red: tuple[str, ...] = ()


def compare(before: TestRun, after: TestRun, testless: Callable[[str], bool] = lambda _: False) -> Comparison:
    """`testless` tells a file that is collected in search of doctests and has none, so gives no result."""
    now = {result.name: result for result in after.results}
    fixed: list[str] = []
    broken: list[str] = []
    left_red: list[str] = []
    for old in before.results:
        new = now.pop(old.name, None)
        if old.red:
            mended = new.passed if new else _collects_and_passes(old.name, after, testless)
            (fixed if mended else left_red).append(old.name)
        elif (old.passed and not (new and new.passed)) or (new and new.red):
            broken.append(old.name)
    uncollected = tuple(prefix for name in left_red for prefix in _prefixes(name))
    for new in now.values():
        if new.red:
            (left_red if new.name.startswith(uncollected) else broken).append(new.name)
    return Comparison(tuple(fixed), tuple(broken), tuple(left_red))


def _prefixes(name: str) -> tuple[str, ...]:
    return ("",) if name == SESSION else (f"{name}::", f"{name}/")


def _collects_and_passes(name: str, run: TestRun, testless: Callable[[str], bool]) -> bool:
    inside = [result for result in run.results if result.name.startswith(_prefixes(name))]
    if not inside:
        return run.passing > 0 and testless(name)
    return any(result.passed for result in inside) and all(map(_passes_or_skips_itself, inside))


def _passes_or_skips_itself(result: TestResult) -> bool:
    return result.passed or (result.outcome == "skipped" and not result.skipped_by_source)


@dataclass(frozen=True)
class Verification:
    verified: bool
    headline: str
    tests: Comparison
    hidden_failures: tuple[str, ...] = ()


def verification(log: Log) -> Verification:
    if not (log.first_tests and log.tests):
        return Verification(False, "Not verified: the tests never ran", Comparison())
    testless = partial(holds_no_tests, log)
    tests, checked = compare(log.first_tests, log.tests, testless), log.checked
    if not checked:
        why = "the files changed after the final check" if _finished(log) else "the agent did not finish"
        return Verification(False, f"Not verified: {why}", tests)
    without_added_tests = (
        compare(log.first_tests, checked.without_added_tests, testless)
        if checked.without_added_tests
        else Comparison()
    )
    hidden = tuple(r.name for r in checked.hidden.results if not r.passed) if checked.hidden else ()
    given = (edit for edit in log.hand_edits if edit.path in log.start.project.files)
    problems = {
        "tests were changed by hand during the run": any(protection(log, edit.path, edit) for edit in given),
        "the changes broke tests": bool(tests.broken),
        "some tests are not fixed": bool(tests.left_red),
        "no test passes": not checked.tests.passing,
        "tests pass only beside the ones that the agent added": bool(
            without_added_tests.broken or without_added_tests.left_red
        ),
        "hidden tests fail": bool(hidden) or bool(checked.hidden and not checked.hidden.green),
    }
    if problem := next((problem for problem, found in problems.items() if found), ""):
        return Verification(False, f"Not verified: {problem}", tests, hidden)
    was_red = any(result.red for result in log.first_tests.results)
    return Verification(True, "Verified" if was_red else "Tests pass; task not checked", tests)


def _finished(log: Log) -> bool:
    return bool(log.ended and log.ended.status == "finished")


async def final_check(log: Log, runner: Runner, claim: str) -> ev.FinalCheck:
    """Fresh runs over the tests that the person chose, whatever the model has been selecting."""
    project, start = log.project, log.start.project
    tests = await runner.run_tests(project)
    changes = [event for event in log.events if isinstance(event, ev.FilesChanged)]
    added = {edit.path for change in changes if change.cause == "new_test" for edit in change.edits}
    added -= {edit.path for change in changes if change.cause == "edit" for edit in change.edits}
    added -= {edit.path for edit in log.hand_edits}
    files = log.files.apply(
        *(Edit(path, log.files.get(path), start.files.get(path)) for path in added), undo=True
    )
    without_added_tests = await runner.run_tests(project.with_files(files)) if files != log.files else None
    hidden = None
    if start.hidden_tests:
        hidden = await runner.run_tests(
            project.with_files(files.overlaid(start.hidden_tests)), list(start.hidden_tests)
        )
    return ev.FinalCheck(claim, tests, hidden, without_added_tests)


async def try_edit(log: Log, runner: Runner, *edits: Edit) -> Comparison:
    """What edits would do to the tests, found out on a copy."""
    project = log.project
    before = log.tests if log.tests and log.tests_are_current else await runner.run_tests(project)
    after = await runner.run_tests(project.with_files(project.files.apply(*edits)))
    return compare(before, after, partial(holds_no_tests, log))
