"""Sandboxes that many runs share. Each takes one call at a time, so that load does not become a timeout."""

import asyncio
import contextlib
import itertools
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Protocol, TypeVar

import psutil

import pocket_agent as pa

BROWSER_BYTES = 2**30

_Result = TypeVar("_Result")


Request = Callable[[Any], Awaitable[Any]]
"""A call to be made on the runner of `open_sandbox`. None has an effect, so any can be made again."""


class Host(Protocol):
    """Where one sandbox is."""

    async def answer(self, request: Request) -> Any: ...


class Hosts(Protocol):
    async def available(self) -> Sequence[Host]:
        """At least one, busy or not. Raises `SandboxError`."""

    async def close(self) -> None: ...


class Browser:
    """A sandbox on this machine. It opens on first use, and again if it fails."""

    def __init__(self, index_url: str = "", pyodide_url: str = "") -> None:
        self.sources = index_url, pyodide_url
        self._stack = contextlib.AsyncExitStack()
        self._opening: asyncio.Future[Any] | None = None

    async def answer(self, request: Request) -> Any:
        with contextlib.suppress(pa.SandboxError):
            return await self._try(request)
        return await self._try(request)

    async def close(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            await asyncio.gather(opening, return_exceptions=True)
        await self._stack.aclose()

    async def _try(self, request: Request) -> Any:
        if not self._opening:
            sandbox = pa.open_sandbox(*self.sources)
            self._opening = asyncio.ensure_future(self._stack.enter_async_context(sandbox))
        try:
            runner = await asyncio.shield(self._opening)  # A caller who gives up leaves it for the next.
            return await request(runner)
        except pa.SandboxError:
            await self.close()
            raise


class Browsers:
    def __init__(self, count: int, index_url: str = "", pyodide_url: str = "") -> None:
        self._all = [Browser(index_url, pyodide_url) for _ in range(count)]

    async def available(self) -> Sequence[Host]:
        return self._all

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._all))


class Pool:
    def __init__(self, sandboxes: Hosts) -> None:
        self._sandboxes = sandboxes
        self._busy: set[Host] = set()
        self._last_user: dict[Host, PooledRunner] = {}
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()

    def size(self) -> int:
        """Raises `SandboxError`."""
        return len(in_background(self._sandboxes.available()).result())

    def close(self) -> None:
        in_background(self._sandboxes.close()).result()

    async def answer(self, user: "PooledRunner", request: Request, on_turn: Callable[[], object]) -> Any:
        sandbox = await self._take(user)
        try:
            on_turn()
            return await sandbox.answer(request)
        finally:
            self._busy.remove(sandbox)
            self._freed.set()

    async def _take(self, user: "PooledRunner") -> Host:
        async with self._queue:
            while True:
                self._freed.clear()
                if free := [each for each in await self._sandboxes.available() if each not in self._busy]:
                    break
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(1):  # A cluster may gain a worker meanwhile.
                        await self._freed.wait()
        sandbox = max(free, key=lambda each: self._last_user.get(each) is user)  # Its worker is still warm.
        self._busy.add(sandbox)
        self._last_user[sandbox] = user
        return sandbox


def open_pool(count: int | None, scheduler: str, index_url: str, pyodide_url: str, most: int = 1000) -> Pool:
    """So many browsers here, or a Dask cluster's. Each opens when it is first needed."""
    if count is not None and (scheduler or count < 1):
        raise pa.InputError("Give a number of sandboxes from 1, or a scheduler, whose workers have one each.")
    if scheduler:
        from pocket_agent.integrations.dask import Cluster

        return Pool(Cluster(scheduler, index_url, pyodide_url))
    return Pool(Browsers(min(count or room_for_browsers(), most), index_url, pyodide_url))


def room_for_browsers() -> int:
    """A browser keeps two cores busy: it starts the next worker while tests run in this one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores // 2, psutil.virtual_memory().available // BROWSER_BYTES))


@dataclass(eq=False)
class PooledRunner(pa.SandboxWrapper):
    """One run's sandbox. It works on any event loop."""

    pool: Pool
    waiting: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    """Entered for as long as a call is in the queue for a sandbox."""
    _number: int = field(default_factory=itertools.count().__next__)

    async def run_tests(
        self, project: pa.Project, selection: Sequence[str] = (), *, fresh: bool = False
    ) -> pa.TestRun:
        return await super().run_tests(project.as_evidence() if fresh else project, selection)

    async def install(
        self, project: pa.Project, requirements: Sequence[str] = (), **sources: str
    ) -> pa.Project:
        installed = await self.forward(project, lambda to, it: to.install(it, requirements, **sources))
        return replace(project, dependencies=installed.dependencies)

    async def forward(
        self, project: pa.Project, call: Callable[[Any, pa.Project], Awaitable[_Result]]
    ) -> _Result:
        # A sandbox keeps a worker for projects of one name. No run may find what another has left in it.
        own = replace(project, name=f"{project.name} {self._number}")
        turn = asyncio.Event()
        on_turn = partial(asyncio.get_running_loop().call_soon_threadsafe, turn.set)
        answer = asyncio.wrap_future(in_background(self.pool.answer(self, lambda to: call(to, own), on_turn)))
        answer.add_done_callback(lambda _: turn.set())
        try:
            with self.waiting():
                await turn.wait()
            result: _Result = await answer
            return result
        finally:
            answer.cancel()


def in_background(work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
    """Sandboxes have a thread of their own, since they outlast their users' event loops."""
    return asyncio.run_coroutine_threadsafe(work, _loop())


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="sandboxes", daemon=True).start()
    return loop
