"""The page's packages, which static/sandbox/packages.js holds."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import js

from pocket_agent.sandbox.frame import Frame
from pocket_agent.web.browser.web_storage import this_browser

INDEX_SETTING = "index-url"


class PageCache:
    def __init__(self, wrap: Callable[[Any], Frame]) -> None:
        self._wrap = wrap

    @property
    def index_url(self) -> str:
        return this_browser.get(INDEX_SETTING)

    @contextlib.asynccontextmanager
    async def installer(self) -> AsyncIterator[Frame]:
        with contextlib.closing(self._wrap((await _module()).openInstaller())) as frame:
            yield frame

    async def holds(self, pin: str) -> bool:
        return bool(await _ask("holds", pin))

    async def keep(self, pin: str) -> None:
        await _ask("keep", pin)

    async def recall(self, key: str) -> str:
        return str(await _ask("recall", key))

    async def remember(self, key: str, text: str) -> None:
        await _ask("remember", key, text)


# Shielded, because a promise that settles after its future was cancelled makes Pyodide log an error.
async def _module() -> Any:
    return await asyncio.shield(js.pocketSandbox.importPackages())


async def _ask(function: str, *arguments: str) -> Any:
    return await asyncio.shield(getattr(await _module(), function)(*arguments))
