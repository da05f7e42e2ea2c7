"""Finds the tests whose result is a matter of chance, by running them again with sets in other orders."""

import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pocket_agent.core.ports import Runner
from pocket_agent.verdict.comparison import renamed_like, turned_green
from pocket_agent.workspace.project import OwnWorker, Project
from pocket_agent.workspace.results import SESSION, FlakyTest, TestResult, TestRun

REPEATS = 5
MORE_REPEATS = 30
"""Where only one version of the files has varied, to make sure of the other."""
SECONDS = 30
"""After so long, a series of repeats gets no further one."""
QUICK = 5
"""Seconds. So long may be spent on repeating all the tests, and not only those in question."""
_MAX_NAMES = 100

Passes = dict[str, list[bool]]
"""Whether each test passed, each time that it ran on the same files."""


@dataclass(frozen=True)
class Observed:
    project: Project
    tests: TestRun

    @cached_property
    def results(self) -> dict[str, TestResult]:
        return {result.name: result for result in self.tests.results}

    @cached_property
    def _loaded(self) -> set[str]:
        return {name.partition("::")[0] for name in self.results}

    def named_like(self, other: "Observed") -> "Observed":
        return Observed(self.project, renamed_like(self.tests, other.tests))

    def passed(self, name: str) -> bool | None:
        """None if that is not known. A file passes if it loads."""
        if result := self.results.get(name):
            return None if result.outcome == "not_run" else result.passed or result.passed_unexpectedly
        return name in self._loaded or None

    def can_repeat(self, name: str) -> bool:
        """Each repeat of a timeout would wait for it again."""
        timed_out = name in self.results and self.results[name].outcome == "timeout"
        return name != SESSION and self.passed(name) is not None and not timed_out


async def find_flaky(
    runner: Runner, originals: Sequence[Observed], final: Observed, names: Collection[str], *, is_quick: bool
) -> tuple[FlakyTest, ...]:
    """Among `names`, and if the suite `is_quick` among all. `originals` are runs on the original code."""
    # The changes could make a red test pass in a used worker, so only fresh ones can excuse it.
    now = _Repeats(runner, final, is_quick, in_one_worker=all(final.passed(n) is not False for n in names))
    await now.repeat(names, all_first=is_quick)
    names = [*names, *(name for name, passes in now.passes.items() if _varies(passes) and name not in names)]
    found: list[FlakyTest] = []
    runs = [run.named_like(final) for run in originals]
    # A test that has been added to is tried as it is now. It may have failed only for that.
    chosen = {n: next((r for r in runs if r.passed(n) is False), None) or _first_with(runs, n) for n in names}
    for run in runs:
        before, own = _Repeats(runner, run, is_quick), [name for name in names if chosen[name] is run]
        await before.repeat(own)
        if run.project.files != final.project.files:
            await before.make_sure([name for name in own if _varies(now.passes.get(name, []))])
            await now.make_sure([name for name in own if _varies(before.passes.get(name, []))])
        for name in own:
            old, new = before.passes.get(name, []), now.passes.get(name, [])
            is_settled = len(new) > MORE_REPEATS / 2 and not _varies(new) and old.count(not new[0]) > 1
            if _varies(old + new if run.project.files == final.project.files else new) or (
                _varies(old) and not is_settled
            ):
                found.append(FlakyTest(name, tuple(old), tuple(new)))
    return tuple(found)


async def failing_by_chance(runner: Runner, original: Observed, final: Observed) -> Observed | None:
    """The bug may be that a test fails at times. This looks for a run in which it does."""
    async for tests in _Repeats(runner, original, is_quick=True).runs((), REPEATS, QUICK):
        if turned_green(tests, final.tests):
            return Observed(original.project, tests)
    return None


def _first_with(runs: list[Observed], name: str) -> Observed:
    return next((run for run in runs if run.passed(name) is not None), runs[0])


def _varies(passes: Sequence[bool]) -> bool:
    return len(set(passes)) > 1


class _Repeats:
    def __init__(self, runner: Runner, main: Observed, is_quick: bool, *, in_one_worker: bool = True) -> None:
        self._runner, self._main, self._is_quick, self._order = runner, main, is_quick, 0
        # A rewound worker is several times quicker, and this one will have run nothing but these files.
        self._project = replace(main.project, lineage=OwnWorker()) if in_one_worker else main.project
        self.passes: Passes = {}

    async def repeat(self, names: Collection[str], *, all_first: bool = False) -> None:
        main = self._main
        everything = [name for name in main.results if main.passed(name)] if all_first else []
        self.passes = {n: [passed] for n in (*names, *everything) if (passed := main.passed(n)) is not None}
        if everything:
            self._add(await self._rounds((), list(self.passes), REPEATS, QUICK))
        await self._again(list(filter(main.can_repeat, names)), REPEATS - self._order)

    async def make_sure(self, names: list[str]) -> None:
        steady = [n for n in names if self._main.can_repeat(n) and not _varies(self.passes.get(n, []))]
        if self._is_quick:
            self._add(await self._rounds((), steady, MORE_REPEATS, SECONDS, until=self._all_vary))
        else:
            await self._again(steady, MORE_REPEATS)

    async def runs(
        self, selection: Sequence[str], most: int, seconds: float, *, fresh: bool = False
    ) -> AsyncIterator[TestRun]:
        """Each has its sets in another order."""
        began = time.monotonic()
        for _ in range(most):
            self._order += 1
            project = replace(self._main.project if fresh else self._project, set_order=self._order)
            yield await self._runner.run_tests(project, selection)
            if time.monotonic() - began > seconds:
                break

    async def _again(self, names: list[str], most: int) -> None:
        # A case's id may differ from run to run, so it is chosen by its function or its file.
        is_python = self._project.language == "python" and len(names) <= _MAX_NAMES
        selection = list(dict.fromkeys(name.partition("[" if is_python else "::")[0] for name in names))
        alone = await self._rounds(selection, names, most, SECONDS)
        # A test that is steady alone, but not as it was among the others, may only depend on them.
        doubtful = [name for name in names if set(alone[name]) == {not self.passes[name][0]}]
        self._add(alone | await self._rounds((), doubtful, most, SECONDS, fresh=True))

    async def _rounds(
        self,
        selection: Sequence[str],
        names: list[str],
        most: int,
        seconds: float,
        *,
        fresh: bool = False,
        until: Callable[[Passes], bool] = lambda _: False,
    ) -> Passes:
        found: Passes = {name: [] for name in names}
        async for tests in self.runs(selection, most if names else 0, seconds, fresh=fresh):
            run = Observed(self._main.project, tests).named_like(self._main)
            for name in names:
                found[name] += [passed] if (passed := run.passed(name)) is not None else []
            if until(found):
                break
        return found

    def _all_vary(self, found: Passes) -> bool:
        return all(_varies(self.passes[name] + passes) for name, passes in found.items())

    def _add(self, found: Passes) -> None:
        for name, passes in found.items():
            self.passes[name] += passes
