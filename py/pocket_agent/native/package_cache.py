"""A terminal's packages: fetched as pip would reach an index, and kept in the user's cache folder."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir
from playwright.async_api import Error, Page

from pocket_agent.errors import SandboxError
from pocket_agent.native.chromium import unless_frozen
from pocket_agent.native.server import shared_buffer
from pocket_agent.packages.sources import Sources
from pocket_agent.sandbox.frame import Frame

SETTING = "POCKET_AGENT_CACHE"

_OPEN = """async (relay) => {
    const { openInstaller, openTrials } = await import('./packages.js');
    Object.assign(window, { installer: openInstaller(relay), trials: openTrials() });
}"""
_PUT = """async ([pin, address]) => {
    (await import('./host.js')).packs.set(pin, new Blob([await (await fetch(address)).arrayBuffer()]));
}"""
_GET = """async ([pin, address]) => {
    await fetch(address, { method: 'PUT', body: (await import('./host.js')).packs.get(pin) });
}"""


def cache_folder() -> Path:
    return Path(os.environ.get(SETTING) or user_cache_dir("pocket-agent", appauthor=False, opinion=False))


class FolderCache:
    def __init__(self, page: Page, frame_named: Callable[[str], Frame], sources: Sources) -> None:
        self.sources = sources
        self._page, self._frame_named = page, frame_named
        self._folder = cache_folder() / "packages"
        self._held: set[str] = set()

    @contextlib.asynccontextmanager
    async def frames(self) -> AsyncIterator[tuple[Frame, Frame]]:
        from pocket_agent.native.relay import open_relay  # httpx is slow to import.

        with open_relay() as relay:
            await self._ask(_OPEN, relay)
            try:
                yield self._frame_named("installer"), self._frame_named("trials")
            finally:
                with contextlib.suppress(SandboxError):
                    await self._ask("installer.close(), trials.close()")

    async def holds(self, pin: str) -> bool:
        if pin not in self._held and (pack := self._read(pin)):
            with shared_buffer(pack) as (address, _):
                await self._ask(_PUT, [pin, address])
            self._held.add(pin)
        return pin in self._held

    async def keep(self, pin: str) -> None:
        self._held.add(pin)
        with shared_buffer() as (address, pack):
            await self._ask(_GET, [pin, address])
        self._write(pin, bytes(pack))

    async def recall(self, key: str) -> str:
        return self._read(key).decode()

    async def remember(self, key: str, text: str) -> None:
        self._write(key, text.encode())

    def _read(self, key: str) -> bytes:
        """Empty if the file is missing or damaged."""
        try:
            stored = (self._folder / key).read_bytes()
        except OSError:
            return b""
        return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else b""

    def _write(self, key: str, data: bytes) -> None:
        # Without a folder to write to, packages last as long as the command.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(hashlib.sha256(data).digest() + data)
            Path(draft.name).replace(self._folder / key)

    async def _ask(self, script: str, argument: object = None) -> Any:
        try:
            return await unless_frozen(self._page.evaluate(script, argument))
        except Error as error:
            raise SandboxError(f"Packages could not be loaded ({error.message.splitlines()[0]}).") from None
