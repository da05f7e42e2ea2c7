"""Shows how far a test run or a tool has come, and keeps the results of a test run that does not end."""

import asyncio
from contextlib import ExitStack

from rich import progress as bars
from rich.console import Console

from pocket_agent.sandbox.progress import Progress
from pocket_agent.workspace.results import TestResult

_QUIET_SECONDS = 0.5


class ProgressBar:
    """On standard error, if that is a terminal and the work is not over at once. It leaves no trace."""

    def __init__(self) -> None:
        self.unfinished: tuple[TestResult, ...] = ()
        self._bar: bars.Progress | None = None
        self._closing = ExitStack()

    def show(self, progress: Progress | None) -> None:
        if not progress:
            self._closing.close()
            self._bar = None
            return
        results = progress.results or ()
        self.unfinished = results if progress.is_stopped else ()
        bar, red = self._bar or self._open(), sum(result.red for result in results)
        bar.update(bar.task_ids[0], total=progress.total or None, completed=progress.done)
        bar.update(bar.task_ids[0], description=progress.text, red=f"{red:,} red" if red else "")

    def _open(self) -> bars.Progress:
        console = Console(stderr=True)
        self._bar = bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            "[red]{task.fields[red]}",
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (console.is_interactive and console.file.isatty()),
        )
        bar.add_task("", total=None, red="")
        self._closing.callback(lambda: bar.stop() if bar.live.is_started else None)
        self._closing.callback(asyncio.get_running_loop().call_later(_QUIET_SECONDS, bar.start).cancel)
        return bar
