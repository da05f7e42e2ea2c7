"""Shows how far a test run or a search has come, and keeps the results of a test run that does not end."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestResult, TestRun

if TYPE_CHECKING:
    import rich.progress

    from pocket_agent.sandbox.repair import SearchProgress, SearchResult
    from pocket_agent.sandbox.runner import SandboxRunner
    from pocket_agent.sandbox.suite import Progress

_QUIET_SECONDS = 0.5


class RunnerWithProgress:
    def __init__(self, runner: "SandboxRunner", unfinished: list[TestResult]) -> None:
        """`unfinished` holds the results of the current run, and so keeps those of one that does not end."""
        self._runner, self._results = runner, unfinished

    async def run_tests(self, project: Project, selection: Sequence[str] = ()) -> TestRun:
        self._results.clear()
        red = 0
        with _bar("Testing") as bar:
            task = bar.add_task("", total=None)

            def advance(progress: "Progress") -> None:
                nonlocal red
                self._results += progress.results
                red += sum(result.red for result in progress.results)
                so_far = f"[red]{red:,} red" if red else ""
                bar.update(task, total=progress.total, completed=len(self._results), description=so_far)

            tests = await self._runner.run_tests(project, selection, advance)
        self._results.clear()
        return tests

    async def search_fixes(
        self, project: Project, tests: TestRun, paths: Sequence[str], seconds: float
    ) -> "SearchResult":
        with _bar("Searching") as bar:
            task = bar.add_task("", total=None)

            def advance(now: "SearchProgress") -> None:
                state = "confirming" if now.is_confirming else f"{now.found:,} promising"
                bar.update(task, total=now.total or None, completed=now.tried, description=state)

            return await self._runner.search_fixes(project, tests, paths, seconds, advance)

    def __getattr__(self, name: str) -> object:
        return getattr(self._runner, name)


@contextlib.contextmanager
def _bar(title: str) -> Iterator["rich.progress.Progress"]:
    """On standard error, if that is a terminal and the run is not over at once. It leaves no trace."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        title,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "{task.description}",
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_interactive and console.file.isatty()),
    )
    timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, bar.start)
    try:
        yield bar
    finally:
        timer.cancel()
        if bar.live.is_started:
            bar.stop()
