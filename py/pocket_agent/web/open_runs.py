"""Which saved runs are open: in this tab, in the browser's last, and in any other."""

import asyncio
import contextlib
from functools import cache

import js
from pyodide.ffi import JsException, create_once_callable

from pocket_agent.web.actions import spawn
from pocket_agent.web.web_storage import this_browser, this_tab

_LOCK = "pocket-agent:run:"


class _Claim:
    """A Web Lock on this tab's run. Other tabs can see it, and it ends with the tab, even in a crash."""

    def __init__(self) -> None:
        self._run, self._released = "", asyncio.Event()

    def move_to(self, run: str) -> None:
        if run != self._run:
            self._released.set()
            self._run, self._released = run, asyncio.Event()
            if run:
                spawn(self._hold(run, self._released))

    @staticmethod
    async def _hold(run: str, released: asyncio.Event) -> None:
        # A page that is served over plain HTTP has no locks.
        with contextlib.suppress(JsException, AttributeError):
            await js.navigator.locks.request(
                _LOCK + run, create_once_callable(lambda _: spawn(released.wait()))
            )


_claim = cache(_Claim)


def remember(run: str) -> None:
    """`run` is what a reload brings back. It is empty while nothing that is open has been saved."""
    this_tab.set("run", run)
    this_browser.set("run", run)
    _claim().move_to(run)


def forget(run: str) -> None:
    """A run that the person has deleted is not looked for at the next load."""
    for storage in this_tab, this_browser:
        if storage.get("run") == run:
            storage.set("run", "")


async def everywhere() -> set[str]:
    runs = {this_tab.get("run"), this_browser.get("run")}
    with contextlib.suppress(JsException, AttributeError):
        locks = await js.navigator.locks.query()
        runs.update(lock.name.removeprefix(_LOCK) for lock in (*locks.held, *locks.pending))
    return runs
