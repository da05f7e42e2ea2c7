"""Messages for the person. Each notice names the condition under which it is true."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pocket_agent.errors import InputError, RunError, ToolError

LATEST = "latest"
"""The topic of a notice that answers the last thing that the person did."""


@dataclass(frozen=True)
class Offer:
    """A button, with the action that it stands for."""

    label: str
    action: str
    value: str | None = None


OPEN_SETTINGS = Offer("Open Settings", "settings")


@dataclass(frozen=True, eq=False)
class Notice:
    topic: str
    text: str
    offers: tuple[Offer, ...]
    is_problem: bool
    visible_while: Callable[[], object]


class Notices:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.changed = changed
        self._by_topic: dict[str, Notice] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # The event loop holds its tasks only weakly.

    @property
    def current(self) -> list[Notice]:
        return [notice for notice in self._by_topic.values() if notice.visible_while()]

    def show(
        self,
        text: str,
        *offers: Offer | None,
        topic: str = LATEST,
        is_problem: bool = False,
        visible_while: Callable[[], object] = lambda: True,
    ) -> None:
        """A notice replaces the one before it on the same topic."""
        self._by_topic[topic] = Notice(topic, text, tuple(filter(None, offers)), is_problem, visible_while)
        self.changed()

    def dismiss(self, topic: str = LATEST) -> None:
        if self._by_topic.pop(topic, None):
            self.changed()

    def dismiss_problem(self) -> None:
        """One action's error is cleared when the next begins."""
        if (latest := self._by_topic.get(LATEST)) and latest.is_problem:
            self.dismiss()

    def report(self, error: Exception) -> None:
        self.show(explain(error), is_problem=True)

    def spawn(
        self, work: Awaitable[object], report: Callable[[Exception], None] | None = None, **options: Any
    ) -> "asyncio.Task[None]":
        """Work that nobody awaits. Its failure is never silent."""

        async def reporting() -> None:
            try:
                await work
            except Exception as error:
                (report or self.report)(error)

        task = asyncio.Task(reporting(), loop=asyncio.get_running_loop(), **options)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if inspect.iscoroutine(work):
            task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has begun.
        return task

    def running(self, name: str) -> "list[asyncio.Task[None]]":
        return [task for task in self._tasks if task.get_name() == name]


def explain(error: Exception) -> str:
    if isinstance(error, InputError | ToolError | RunError):
        return str(error)
    traceback.print_exception(error)
    return f"The page had an internal error ({type(error).__name__}: {error}). Try reloading."
