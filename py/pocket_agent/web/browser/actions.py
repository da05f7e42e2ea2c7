"""Connects the page's events to Python, and makes sure that no failure is silent."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any

from js import document
from pyodide.ffi import create_proxy

from pocket_agent.web.browser import focus
from pocket_agent.web.browser.dom import Element, fill
from pocket_agent.web.state.notices import Notices, explain

Handler = Callable[..., object]

_notices: Notices


def connect(notices: Notices) -> None:
    """Say where failures go, and whom to tell when an event has been handled."""
    global _notices
    _notices = notices


def listen(target: Element, kind: str, handler: Handler, *, capture: bool = False) -> None:
    """For elements that last as long as the page: the proxy is never freed."""
    target.addEventListener(kind, create_proxy(lambda event: attempt(handler, event)), capture)


def act_on(target: Element, kind: str, handler: Handler) -> None:
    """As `listen`, for a handler that changes the state."""
    listen(target, kind, lambda event: act(handler, event))


async def act(handler: Handler, *arguments: object) -> None:
    try:
        if inspect.iscoroutine(outcome := handler(*arguments)):
            await outcome
    finally:
        _notices.changed()


def route(root: Element, handlers: Mapping[str, Handler]) -> None:
    """One listener serves every button under `root`, however often they are redrawn."""

    async def clicked(event: Any) -> None:
        source = event.target.closest("[data-action]")
        handler = source and handlers.get(source.dataset.action)
        if not handler:
            return
        event.stopPropagation()
        if source.matches("a"):
            event.preventDefault()
        # The second click of a double click would answer whatever has taken the button's place.
        if event.detail > 1 and source.hasAttribute("data-once"):
            return
        # Many a button removes, hides or disables itself, which would leave the keyboard nowhere.
        places = focus.surroundings(source)
        await act(handler, *([source.dataset.value] if source.hasAttribute("data-value") else []))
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
    return _notices.spawn(work, _report, **options)


async def import_gradually(modules: str) -> None:
    """A little at a time: imported all at once, they would freeze the page briefly."""
    for name in modules.split():
        if (module := f"pocket_agent.{name}") not in sys.modules:
            await asyncio.sleep(0.02)
            import_module(module)


def _report(error: Exception) -> None:
    # An open dialog covers the notices.
    if alerts := list(document.querySelectorAll("dialog[open] > .stack > [role=alert]")):
        fill(alerts[-1], explain(error))
        alerts[-1].scrollIntoView(False)
    else:
        _notices.report(error)
