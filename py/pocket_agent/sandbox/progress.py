"""How far slow work has come. It is shown, and never logged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass

from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import TestResult


@dataclass(frozen=True)
class Progress:
    text: str
    done: int = 0
    total: int = 0
    """0 while it is not known."""
    _: KW_ONLY
    results: tuple[TestResult, ...] | None = None
    """Of a test run, so far."""
    files: Workspace | None = None
    """Of a test run that has no selection."""
    is_stopped: bool = False
    """The test run will not end. The tests that it did not reach are among the results, as `not_run`."""


OnProgress = Callable[[Progress | None], None]
"""Gets None once the work is over."""

# Not an argument, since a runner that wraps the sandbox passes on only the project and the selection.
_listener: ContextVar[OnProgress | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(on_progress: OnProgress | None) -> Iterator[None]:
    """The sandbox reports there on the calls that are made inside this block."""
    token = _listener.set(on_progress)
    try:
        yield
    finally:
        report(None)
        _listener.reset(token)


def report(progress: Progress | None) -> None:
    if on_progress := _listener.get():
        on_progress(progress)
