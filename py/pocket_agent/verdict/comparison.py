"""What became of each test between two runs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from pocket_agent.workspace.results import SESSION, TestResult, TestRun


@dataclass(frozen=True)
class Comparison:
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """Passed before and not now, or red now and not before. A skipped or missing test does not pass."""
    left_red: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """None of these is among the others."""


def compare(before: TestRun, after: TestRun, testless: Callable[[str], bool] = lambda _: False) -> Comparison:
    """`testless` is true of a file with no tests, which has a result only while it fails to load."""
    before = renamed_like(before, after)
    after = with_marks_ignored(after, before)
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
        elif old.failed_as_expected and new and new.passed:
            fixed.append(old.name)
    uncollected = tuple(prefix for name in left_red for prefix in prefixes(name))
    for new in now.values():
        if new.red:
            (left_red if new.name.startswith(uncollected) else broken).append(new.name)
    return Comparison(tuple(fixed), tuple(broken), tuple(left_red))


def turned_green(before: TestRun, after: TestRun) -> list[str]:
    """The tests that pass now, and failed or were in a file that could not be collected."""
    before = renamed_like(before, after)
    failed = {r.name: r for r in before.results if (r.red and r.outcome != "not_run") or r.failed_as_expected}
    uncollected, now = prefixes_of_tests_in(failed.values()), with_marks_ignored(after, before).results
    return [r.name for r in now if r.passed and (r.name in failed or r.name.startswith(uncollected))]


def renamed_like(run: TestRun, other: TestRun) -> TestRun:
    """An id can hold the time, or a constant. Ids that only one run has are paired, in order, by function."""
    own, others = ({result.name: None for result in each.results} for each in (run, other))
    spare: dict[str, list[str]] = defaultdict(list)
    for name in reversed([name for name in others if name not in own and "::" in name]):
        spare[_family(name)].append(name)
    unknown = (name for name in own if name not in others and "::" in name)
    names = {name: left.pop() for name in unknown if (left := spare.get(_family(name)))}
    results = (replace(r, name=names[r.name]) if r.name in names else r for r in run.results)
    return replace(run, results=tuple(results)) if names else run


def _family(name: str) -> str:
    """The function that a case belongs to. A test whose whole name is computed has only its class."""
    path, _, test = name.partition("::")
    if path.endswith(".py") and "[" in test:
        return name.partition("[")[0]
    return f"{path}::{re.sub(r'(?s)(?:(?!::| > ).)*$', '', test)}"


def with_marks_ignored(run: TestRun, before: TestRun) -> TestRun:
    """pytest fails a test that passes against a strict xfail. If it did fail before, it is fixed."""
    failed = {result.name for result in before.results if result.failed_as_expected}
    results = (
        replace(r, outcome="passed") if r.name in failed and r.passed_unexpectedly else r for r in run.results
    )
    return replace(run, results=tuple(results)) if failed else run


def without(run: TestRun, names: Collection[str]) -> TestRun:
    """A file among the names takes its tests with it, unless they are red."""
    inside = tuple(prefix for name in names if "::" not in name for prefix in prefixes(name))
    kept = (r for r in run.results if not (r.name in names or (r.name.startswith(inside) and not r.red)))
    return replace(run, results=tuple(kept)) if names else run


def prefixes(name: str) -> tuple[str, ...]:
    """How the names of the tests inside a file, a folder or the session begin."""
    return ("",) if name == SESSION else (f"{name}::", f"{name}/")


def prefixes_of_tests_in(results: Iterable[TestResult]) -> tuple[str, ...]:
    """How the names of tests would begin, in the files among these that could not be collected."""
    return tuple(prefix for r in results if r.red and "::" not in r.name for prefix in prefixes(r.name))


def _inside(name: str, run: TestRun) -> list[TestResult]:
    return [result for result in run.results if result.name.startswith(prefixes(name))]


def _collects_and_passes(name: str, run: TestRun, testless: Callable[[str], bool]) -> bool:
    if not (inside := _inside(name, run)):
        return run.passing > 0 and testless(name)
    return any(result.passed for result in inside) and all(map(_passes_or_skips_itself, inside))


def _passes_or_skips_itself(result: TestResult) -> bool:
    return result.passed or (result.outcome == "skipped" and not result.skipped_by_source)
