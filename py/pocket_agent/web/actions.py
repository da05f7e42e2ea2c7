"""Connects the page's events to Python, and makes sure that no failure is silent."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pyodide.ffi import create_proxy

from pocket_agent.errors import InputError, RunError, ToolError
from pocket_agent.web import focus, notices
from pocket_agent.web.dom import Element

Handler = Callable[..., object]

# The event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


def listen(target: Element, kind: str, handler: Handler) -> None:
    """For elements that last as long as the page: the proxy is never freed."""
    target.addEventListener(kind, create_proxy(lambda event: attempt(handler, event)))


def route(root: Element, handlers: Mapping[str, Handler]) -> None:
    """One listener serves every button under `root`, however often they are redrawn."""

    async def clicked(event: Any) -> None:
        source = event.target.closest("[data-action]")
        handler = source and handlers.get(source.dataset.action)
        if not handler:
            return
        event.stopPropagation()
        # The second click of a double click would answer whatever has taken the button's place.
        if event.detail > 1 and source.hasAttribute("data-once"):
            return
        # Many a button removes, hides or disables itself, which would leave the keyboard nowhere.
        places = focus.surroundings(source)
        outcome = handler(source.dataset.value) if source.hasAttribute("data-value") else handler()
        if inspect.iscoroutine(outcome):
            await outcome
        focus.rescue(places)

    listen(root, "click", clicked)


def attempt(handler: Handler, *arguments: object) -> None:
    try:
        outcome = handler(*arguments)
    except Exception as error:
        _report(error)
    else:
        if inspect.iscoroutine(outcome):
            # Begun at once, so that the page has answered one click before it takes the next.
            spawn(outcome, eager_start=True)


def spawn(work: Awaitable[object], **options: Any) -> asyncio.Task[None]:
    async def reporting() -> None:
        try:
            await work
        except Exception as error:
            _report(error)

    task = asyncio.Task(reporting(), loop=asyncio.get_running_loop(), **options)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    if inspect.iscoroutine(work):
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has begun.
    return task


def _report(error: Exception) -> None:
    if isinstance(error, InputError | ToolError | RunError):
        notices.problem(str(error))
    else:
        traceback.print_exception(error)
        notices.problem(f"The page hit a fault of its own ({type(error).__name__}: {error}). Try reloading.")
