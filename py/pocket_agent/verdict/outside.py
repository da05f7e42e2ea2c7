"""Tries the tests outside those that the user chose."""

import asyncio
from dataclasses import dataclass, replace

from pocket_agent.core.ports import Runner
from pocket_agent.verdict.flaky import Observed, find_flaky
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import SESSION, FlakyTest, TestResult, TestRun

SECONDS = 30
"""For the new files, and as long again for the original ones."""
_GRACE = 4
"""A runner is given up after so many times as long, since it may first wait for its turn in a pool."""


@dataclass(frozen=True)
class Outside:
    broken: tuple[str, ...] = ()
    flaky: tuple[FlakyTest, ...] = ()
    unfinished: bool = False


async def try_outside(runner: Runner, start: Project, files: Workspace) -> Outside:
    if not start.is_narrowed or files == start.files:
        return Outside()
    others = replace(start.as_evidence(), test_paths=(), set_aside=start.test_paths + start.set_aside)
    after = await _run(runner, others.with_files(files))
    before = (await _run(runner, others)).named_like(after)
    unfinished = _is_unfinished(after) or _is_unfinished(before)

    def is_broken(name: str) -> bool:
        if name in after.results:
            return after.passed(name) is False
        path = name.partition("::")[0]  # A test that is gone may have been renamed, or not reached in time.
        return after.passed(path) is False or (not unfinished and files.get(path) == start.files.get(path))

    broken = [result.name for result in before.tests.results if result.passed and is_broken(result.name)]
    # Repeats have no limit of their own, so they are only for tests that have ended in time.
    flaky = (
        await find_flaky(runner, [before], after, broken, is_quick=False) if broken and not unfinished else ()
    )
    varying = {test.name for test in flaky}
    return Outside(tuple(name for name in broken if name not in varying), flaky, unfinished)


async def _run(runner: Runner, project: Project) -> Observed:
    """The sandbox keeps the results that it got in time. A runner that knows no limit gives all or none."""
    running = runner.run_tests(replace(project, time_limit=SECONDS), ())
    try:
        return Observed(project, await asyncio.wait_for(running, _GRACE * SECONDS))
    except TimeoutError:
        return Observed(project, TestRun((TestResult(SESSION, "not_run"),)))


def _is_unfinished(run: Observed) -> bool:
    return "not_run" in run.tests.counts
