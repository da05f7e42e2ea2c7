"""The sandbox's frame, from a terminal: the page's own frame, in headless Chromium."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, Page

from pocket_agent.errors import SandboxError
from pocket_agent.native.chromium import driver, launch_chromium, unless_frozen, wait_briefly
from pocket_agent.native.package_cache import FolderCache
from pocket_agent.native.runner import NativeRunner
from pocket_agent.native.server import serving, shared_buffer
from pocket_agent.packages.installer import Packages
from pocket_agent.packages.sources import Sources
from pocket_agent.sandbox.frame import JobSpec, Runtime
from pocket_agent.sandbox.pack import pack
from pocket_agent.sitegen.vendor import ensure_vendor

_INSTALLED = Path(__file__).parents[1] / "_site" / "static"

_OUT_OF_MEMORY = "The sandbox crashed, most likely out of memory. Look for data that grows without end."
_OPEN = "async () => { window.frame = (await import('./host.js')).openFrame(); }"
_START = """async (frame, [job, spec, ...files]) =>
    frame.start(job, spec, await (await import('./terminal.js')).gather(frame, ...files))"""
_MAX_HELD_BYTES = 256 * 2**20
_MAX_READ_SECONDS = 1.0
"""Seconds. The page is asked again and again, so that its silence can be told from a test's."""


@contextlib.asynccontextmanager
async def open_sandbox(index_url: str = "", pyodide_url: str = "") -> AsyncIterator[NativeRunner]:
    """A runner in a headless browser of its own, which closes with the block."""
    Sources(index_url, pyodide_url).checked()
    async with driver() as playwright:
        browser = await launch_chromium(playwright)
        try:
            async with sandbox_in(browser, index_url, pyodide_url) as runner:
                yield runner
        finally:
            await wait_briefly(browser.close())


@contextlib.asynccontextmanager
async def sandbox_in(
    browser: Browser, index_url: str = "", pyodide_url: str = ""
) -> AsyncIterator[NativeRunner]:
    async with host_page(browser) as page:
        frame = BrowserFrame(page)
        runner = frame.runner(index_url, pyodide_url)
        try:
            yield runner
        finally:
            runner.close()
            await wait_briefly(frame.settled())


@contextlib.asynccontextmanager
async def host_page(browser: Browser, static: Path | None = None) -> AsyncIterator[Page]:
    """An otherwise empty page that holds the frame, from the site's `static` folder."""
    static = static or (
        _INSTALLED if _INSTALLED.is_dir() else (await asyncio.to_thread(ensure_vendor)).parent
    )
    with serving(static) as url:
        page = await browser.new_page()
        try:
            await page.goto(f"{url}/sandbox/")
            await page.evaluate(_OPEN)
            yield page
        finally:
            await wait_briefly(page.close())


class BrowserFrame:
    def __init__(self, page: Page, name: str = "frame") -> None:
        """`name` is the page's variable that holds the frame."""
        self._page, self._name = page, name
        self._language: Runtime = "python"
        self._sent: asyncio.Task[None] | None = None
        self._held: dict[str, bytes] = {}
        """The files that the page has."""
        self._failure = ""

    def runner(self, index_url: str = "", pyodide_url: str = "") -> NativeRunner:
        cache = FolderCache(self._page, partial(BrowserFrame, self._page), Sources(index_url, pyodide_url))
        return NativeRunner(self, Packages(cache))

    def start(self, job: int, spec: JobSpec) -> None:
        self._language = spec.language
        self._send(partial(self._start, job, spec))

    async def read(self, job: int, seconds: float) -> str:
        page, seconds = self._page, min(seconds, _MAX_READ_SECONDS)
        try:
            return str(await self._ask("(frame, [job, seconds]) => frame.read(job, seconds)", [job, seconds]))
        except SandboxError as error:
            browser = page.context.browser
            if not (browser and self._language == "javascript" and "crashed" in str(error)):
                raise
        # JavaScript that fills the heap takes the page with it.
        if self._page is page:
            self._page, self._held = await browser.new_page(), {}
            await self._page.goto(page.url)
            await self._page.evaluate(_OPEN)
            await page.close()
        return json.dumps({"kind": "died", "message": _OUT_OF_MEMORY})

    def stop(self, job: int, reuse: bool) -> None:
        self._send(partial(self._call, "(frame, [job, reuse]) => frame.stop(job, reuse)", [job, reuse]))

    async def measure_speed(self) -> float:
        return float(await self._ask("(frame) => frame.measureSpeed()"))

    def close(self) -> None:
        self._send(partial(self._call, "(frame) => frame.close()"))

    async def settled(self) -> None:
        """Wait until the page has had everything that was sent."""
        if self._sent:
            await asyncio.shield(self._sent)

    async def _start(self, job: int, spec: JobSpec) -> None:
        """Only the files that the page lacks are sent. It forgets them all once it holds too many."""
        files = dict(spec.files)
        held = self._held if sum(map(len, self._held.values())) < _MAX_HELD_BYTES else {}
        changed = {path: data for path, data in files.items() if held.get(path) != data}
        self._held = {}  # If this fails, nobody knows what it has.
        with shared_buffer(pack(changed)) as (address, _):
            await self._call(
                _START, [job, spec.to_json(), json.dumps(list(files)), address if changed else "", not held]
            )
        self._held = held | changed

    def _send(self, call: Callable[[], Awaitable[object]]) -> None:
        """Calls arrive in order, and a cancelled caller cannot leave one half made."""

        async def send(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await earlier
            # If the browser has gone, the next `_ask` says so.
            with contextlib.suppress(Error, SandboxError):
                await call()

        self._sent = asyncio.create_task(send(self._sent))

    async def _ask(self, script: str, argument: object = None) -> Any:
        await self.settled()
        try:
            return await self._call(script, argument)
        except Error as error:
            cause = error.message.splitlines()[0]
            raise SandboxError(
                f"The sandbox's browser has stopped ({cause}). Run the command again."
            ) from None

    async def _call(self, script: str, argument: object = None) -> Any:
        if self._failure:
            raise SandboxError(self._failure)
        try:
            return await unless_frozen(
                self._page.evaluate(f"(argument) => ({script})({self._name}, argument)", argument)
            )
        except SandboxError as error:
            self._failure = error.message  # Or each later call would wait as long.
            raise
