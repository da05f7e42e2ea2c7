"""The page's packages, which static/sandbox/packages.js holds."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import astuple
from typing import Any

import js

from pocket_agent.packages.sources import Sources
from pocket_agent.sandbox.frame import Frame
from pocket_agent.web.browser.web_storage import this_browser

_SETTINGS = ("index-url", "pyodide-url")


def save_sources(sources: Sources) -> None:
    for setting, url in zip(_SETTINGS, astuple(sources), strict=True):
        this_browser.set(setting, url)


class PageCache:
    def __init__(self, wrap: Callable[[Any], Frame]) -> None:
        self._wrap = wrap

    @property
    def sources(self) -> Sources:
        return Sources(*map(this_browser.get, _SETTINGS))

    @contextlib.asynccontextmanager
    async def frames(self) -> AsyncIterator[tuple[Frame, Frame]]:
        module = await _module()
        with (
            contextlib.closing(self._wrap(module.openInstaller())) as installer,
            contextlib.closing(self._wrap(module.openTrials())) as trials,
        ):
            yield installer, trials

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
