"""The sandbox's frame, from a terminal: the page's own frame, in headless Chromium."""

import asyncio
import base64
import contextlib
import json
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar

from playwright.async_api import Browser, Error, Page, async_playwright

from pocket_agent.errors import SandboxError
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.package_cache import FolderCache
from pocket_agent.native.runner import NativeRunner
from pocket_agent.packages.installer import Packages, check_index_url
from pocket_agent.sitegen.vendor import ensure_vendor
from pocket_agent.workspace.project import LanguageName

_INSTALLED = Path(__file__).parents[1] / "_site" / "static"

_OUT_OF_MEMORY = "The sandbox crashed, most likely out of memory. Look for data that grows without end."
_OPEN = "async () => { window.frame = (await import('./host.js')).openFrame(); }"
_START = """(frame, [job, language, request, encoded, pins]) => {
    const text = atob(encoded), files = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) files[at] = text.charCodeAt(at);
    frame.start(job, language, request, files.buffer, pins);
}"""


@contextlib.asynccontextmanager
async def open_sandbox(index_url: str = "") -> AsyncIterator[NativeRunner]:
    """A runner in a headless browser of its own, which closes with the block."""
    check_index_url(index_url)
    async with async_playwright() as playwright:
        browser = await launch_chromium(playwright)
        try:
            async with sandbox_in(browser, index_url) as runner:
                yield runner
        finally:
            with contextlib.suppress(Error):
                await browser.close()


@contextlib.asynccontextmanager
async def sandbox_in(browser: Browser, index_url: str = "") -> AsyncIterator[NativeRunner]:
    async with host_page(browser) as page:
        frame = BrowserFrame(page)
        runner = frame.runner(index_url)
        try:
            yield runner
        finally:
            runner.close()
            await frame.settled()


@contextlib.asynccontextmanager
async def host_page(browser: Browser, static: Path | None = None) -> AsyncIterator[Page]:
    """An otherwise empty page that holds the frame, from the site's `static` folder."""
    static = static or (
        _INSTALLED if _INSTALLED.is_dir() else (await asyncio.to_thread(ensure_vendor)).parent
    )
    with _serving(static) as url:
        page = await browser.new_page()
        try:
            await page.goto(f"{url}/sandbox/")
            await page.evaluate(_OPEN)
            yield page
        finally:
            with contextlib.suppress(Error):
                await page.close()


class BrowserFrame:
    def __init__(self, page: Page, name: str = "frame") -> None:
        """`name` is the page's variable that holds the frame."""
        self._page, self._name = page, name
        self._language: LanguageName = "python"
        self._sent: asyncio.Task[None] | None = None

    def runner(self, index_url: str = "") -> NativeRunner:
        cache = FolderCache(self._page, partial(BrowserFrame, self._page), index_url)
        return NativeRunner(self, Packages(cache))

    def start(
        self, job: int, language: LanguageName, request: str, files: bytes, pins: Sequence[str]
    ) -> None:
        self._language = language
        self._send(_START, [job, language, request, base64.b64encode(files).decode(), list(pins)])

    async def read(self, job: int, seconds: float) -> str:
        page = self._page
        try:
            return str(await self._ask("(frame, [job, seconds]) => frame.read(job, seconds)", [job, seconds]))
        except SandboxError as error:
            browser = page.context.browser
            if not (browser and self._language == "javascript" and "crashed" in str(error)):
                raise
        # JavaScript that fills the heap takes the page with it.
        if self._page is page:
            self._page = await browser.new_page()
            await self._page.goto(page.url)
            await self._page.evaluate(_OPEN)
            await page.close()
        return json.dumps({"kind": "died", "message": _OUT_OF_MEMORY})

    def stop(self, job: int, reuse: bool) -> None:
        self._send("(frame, [job, reuse]) => frame.stop(job, reuse)", [job, reuse])

    async def measure_speed(self) -> float:
        return float(await self._ask("(frame) => frame.measureSpeed()"))

    def close(self) -> None:
        self._send("(frame) => frame.close()")

    async def settled(self) -> None:
        """Wait until the page has had everything that was sent."""
        if self._sent:
            await asyncio.shield(self._sent)

    def _send(self, script: str, argument: object = None) -> None:
        """Calls arrive in order, and a cancelled caller cannot leave one half made."""

        async def send(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await earlier
            # If the browser has gone, the next question says so.
            with contextlib.suppress(Error):
                await self._call(script, argument)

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

    async def _call(self, script: str, argument: object) -> Any:
        return await self._page.evaluate(f"(argument) => ({script})({self._name}, argument)", argument)


class _Handler(SimpleHTTPRequestHandler):
    # Windows takes types from its registry, where .js is often plain text.
    extensions_map: ClassVar[dict[str, str]] = {".js": "text/javascript"}  # type: ignore[misc]

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()


@contextlib.contextmanager
def _serving(folder: Path) -> Iterator[str]:
    """Over loopback, because the runtime takes seconds to pass through Playwright."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
