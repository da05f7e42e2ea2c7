"""Which saved runs are open, in this tab and in any other."""

import asyncio
import contextlib
from collections.abc import Collection

import js
from pyodide.ffi import JsException, create_once_callable

from pocket_agent.web.browser.actions import spawn

_LOCK = "pocket-agent:run:"

_released: dict[str, asyncio.Event] = {}


def claim(runs: Collection[str]) -> None:
    """A Web Lock on each. Other tabs can see it, and it ends with the tab, even in a crash."""
    for run in _released.keys() - runs:
        _released.pop(run).set()
    for run in {*runs} - _released.keys():
        spawn(_hold(run, _released.setdefault(run, asyncio.Event())))


async def claimed() -> set[str]:
    runs = set(_released)
    with contextlib.suppress(JsException, AttributeError):
        locks = await js.navigator.locks.query()
        runs.update(lock.name.removeprefix(_LOCK) for lock in (*locks.held, *locks.pending))
    return runs


async def _hold(run: str, released: asyncio.Event) -> None:
    # A page that is served over plain HTTP has no locks.
    with contextlib.suppress(JsException, AttributeError):
        await js.navigator.locks.request(_LOCK + run, create_once_callable(lambda _: spawn(released.wait())))
