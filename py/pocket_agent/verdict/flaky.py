"""Finds the tests whose result is a matter of chance, by running them again."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from pocket_agent.core.ports import Runner
from pocket_agent.verdict.comparison import compare, turned_green
from pocket_agent.workspace.project import OwnWorker, Project
from pocket_agent.workspace.results import SESSION, FlakyTest, TestResult, TestRun

REPEATS = 5
"""On each side, so a test that passes half the time goes unnoticed once in 1,024 times."""
SECONDS = 30
"""After so long on one side, no further repeat starts."""
_MAX_NAMES = 100

Passes = list[bool]
"""Whether a test passed, each time that it ran on the same files."""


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

    def passed(self, name: str) -> bool | None:
        """None if that is not known. A file passes if it loads."""
        if result := self.results.get(name):
            return None if result.outcome == "not_run" else result.passed
        return name in self._loaded or None

    def can_repeat(self, name: str) -> bool:
        """Each repeat of a timeout would wait for it again."""
        timed_out = name in self.results and self.results[name].outcome == "timeout"
        return name != SESSION and self.passed(name) is not None and not timed_out


async def find_flaky(
    runner: Runner, before: Sequence[Observed], after: Sequence[Observed], names: Collection[str] = ()
) -> tuple[FlakyTest, ...]:
    """Each side has its main run first. Without `names`, tests that changed or still fail are rerun."""
    names = names or _candidates(before, after)
    old = await _passes(runner, before, names, reuse_worker=True)
    # The changes could make a red test pass in a used worker, so only fresh ones can excuse it.
    none_failed = all(after[0].passed(name) is not False for name in names)
    new = await _passes(runner, after, names, reuse_worker=none_failed)
    flaky = {name for name in names if any(len(set(passes)) > 1 for passes in old[name] + new[name])}
    if before[0].project.files == after[0].project.files:
        flaky |= {name for name in names if {before[0].passed(name), after[0].passed(name)} == {True, False}}
    # A flaky test can be broken too: it still passes at times on the original files, and never on the new.
    maybe_broken = [
        name
        for name in flaky
        if after[0].can_repeat(name) and any(_joined(old[name])[1:]) and not any(_joined(new[name]))
    ]
    more = await _rounds(runner, after[0].project, maybe_broken, maybe_broken, 4 * REPEATS)
    for name, passes in more.items():
        new[name].append(passes)
        if not any(passes):
            flaky.remove(name)
    return tuple(FlakyTest(name, _joined(old[name]), _joined(new[name])) for name in names if name in flaky)


async def _passes(
    runner: Runner, side: Sequence[Observed], names: Collection[str], *, reuse_worker: bool
) -> dict[str, list[Passes]]:
    """For each test, a series of results for each version of the files."""
    found: dict[str, list[Passes]] = {name: [] for name in names}
    main = side[0]
    for run in side:
        # A further run is looked into only where it says something else than the main one.
        own = [name for name in names if run is main or run.passed(name) != main.passed(name)]
        for name, passes in (await _repeat(runner, run, own, reuse_worker and run is main)).items():
            found[name].append(passes)
    return found


def _joined(series: list[Passes]) -> tuple[bool, ...]:
    return tuple(chain.from_iterable(series))


def _candidates(before: Sequence[Observed], after: Sequence[Observed]) -> dict[str, None]:
    names = [name for run in before for name in turned_green(run.tests, after[0].tests)]
    for run in after:
        found = compare(before[0].tests, run.tests)
        names += (*found.fixed, *found.broken, *found.left_red)
    return dict.fromkeys(names)


async def _repeat(runner: Runner, run: Observed, names: list[str], reuse_worker: bool) -> dict[str, Passes]:
    """This run's own result, and then those of the repeats that can be compared with it."""
    passes = {name: [passed] for name in names if (passed := run.passed(name)) is not None}
    chosen = list(filter(run.can_repeat, names))
    files = list(dict.fromkeys(name.partition("::")[0] for name in chosen))
    # A rewound worker is several times quicker, and this one will have run nothing but these files.
    project = replace(run.project, lineage=OwnWorker()) if reuse_worker else run.project
    repeats = await _rounds(runner, project, files if chosen[_MAX_NAMES:] else chosen, chosen)
    # A test that is steady alone, but not as it was among the others, may only depend on them.
    doubtful = [name for name in chosen if set(repeats[name]) == {not passes[name][0]}]
    repeats |= await _rounds(runner, run.project, (), doubtful)
    return {name: first + repeats.get(name, []) for name, first in passes.items()}


async def _rounds(
    runner: Runner, project: Project, selection: Sequence[str], names: list[str], most: int = REPEATS
) -> dict[str, Passes]:
    runs: list[Observed] = []
    began = time.monotonic()
    while names and len(runs) < most and time.monotonic() - began < SECONDS:
        runs.append(Observed(project, await runner.run_tests(project, selection)))
    return {name: [passed for run in runs if (passed := run.passed(name)) is not None] for name in names}
