"""What became of each test between two runs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from pocket_agent.core.log import Log
from pocket_agent.core.ports import Runner
from pocket_agent.policy.roles import holds_no_tests
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.results import SESSION, TestResult, TestRun


@dataclass(frozen=True)
class Comparison:
    """Two test runs, compared by test name."""

    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """Passed before and not now, or red now and not before. A skipped or missing test does not pass."""
    left_red: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """None of these is among the others."""


def compare(before: TestRun, after: TestRun, testless: Callable[[str], bool] = lambda _: False) -> Comparison:
    """`testless` is true of a file with no tests, which has a result only while it fails to load."""
    now = {result.name: result for result in after.results}
    fixed: list[str] = []
    broken: list[str] = []
    left_red: list[str] = []
    for old in before.results:
        new = now.pop(old.name, None)
        if old.outcome == "not_run":  # It may have passed all along, or been one that skips.
            inside = [new] if new else _inside(old.name, after)
            if not (all(map(_passes_or_skips_itself, inside)) if inside else testless(old.name)):
                left_red.append(old.name)
        elif old.red:
            is_fixed = new.passed if new else _collects_and_passes(old.name, after, testless)
            (fixed if is_fixed else left_red).append(old.name)
        elif (old.passed and not (new and new.passed)) or (new and new.red):
            broken.append(old.name)
    uncollected = tuple(prefix for name in left_red for prefix in _prefixes(name))
    for new in now.values():
        if new.red:
            (left_red if new.name.startswith(uncollected) else broken).append(new.name)
    return Comparison(tuple(fixed), tuple(broken), tuple(left_red))


def _prefixes(name: str) -> tuple[str, ...]:
    """How the names of the tests inside a file, a folder or the session begin."""
    return ("",) if name == SESSION else (f"{name}::", f"{name}/")


def prefixes_of_tests_in(results: Iterable[TestResult]) -> tuple[str, ...]:
    """How the names of tests would begin, in the files among these that could not be collected."""
    return tuple(prefix for r in results if r.red and "::" not in r.name for prefix in _prefixes(r.name))


def _inside(name: str, run: TestRun) -> list[TestResult]:
    return [result for result in run.results if result.name.startswith(_prefixes(name))]


def _collects_and_passes(name: str, run: TestRun, testless: Callable[[str], bool]) -> bool:
    if not (inside := _inside(name, run)):
        return run.passing > 0 and testless(name)
    return any(result.passed for result in inside) and all(map(_passes_or_skips_itself, inside))


def _passes_or_skips_itself(result: TestResult) -> bool:
    return result.passed or (result.outcome == "skipped" and not result.skipped_by_source)


def _flaky_names(log: Log) -> tuple[str, ...]:
    return tuple(test.name for test in log.checked.flaky) if log.checked else ()


def without_flaky(log: Log, run: TestRun) -> TestRun:
    """A file that only sometimes loads takes its tests with it, unless they are red when it does."""
    flaky = set(_flaky_names(log))
    inside = tuple(prefix for name in flaky if "::" not in name for prefix in _prefixes(name))
    kept = (r for r in run.results if not (r.name in flaky or (r.name.startswith(inside) and not r.red)))
    return replace(run, results=tuple(kept)) if flaky else run


def compare_in(log: Log, before: TestRun, after: TestRun) -> Comparison:
    """A refactor may rename tests, so one that is gone counts only if fewer pass than before."""
    flaky = _flaky_names(log)
    before, after = without_flaky(log, before), without_flaky(log, after)

    def testless(path: str) -> bool:
        return holds_no_tests(log, path) or any(name.startswith(_prefixes(path)) for name in flaky)

    found = replace(compare(before, after, testless), flaky=flaky)
    if not log.mode.keeps_behaviour:
        return found
    red = {result.name: None for result in after.results if result.red}
    broken = found.broken if after.passing < before.passing else tuple(filter(red.__contains__, found.broken))
    return replace(found, broken=broken, left_red=tuple(filter(red.__contains__, found.left_red)))


def turned_green(before: TestRun, after: TestRun) -> list[str]:
    """The tests that pass now, and were red or in a file that could not be collected."""
    red = {result.name: result for result in before.results if result.red and result.outcome != "not_run"}
    uncollected = prefixes_of_tests_in(red.values())
    return [r.name for r in after.results if r.passed and (r.name in red or r.name.startswith(uncollected))]


async def try_edit(log: Log, runner: Runner, *edits: Edit) -> Comparison:
    """What edits would do to the tests, found out on a copy."""
    project = log.project
    before = log.tests if log.tests and log.tests_are_current else await runner.run_tests(project)
    after = await runner.run_tests(project.with_files(project.files.apply(*edits)))
    return compare_in(log, before, after)
