"""Finds, starts and ends the headless Chromium that holds the sandbox in a terminal."""

import asyncio
import contextlib
import logging
import os
import re
import shutil
from collections.abc import AsyncIterator, Awaitable
from functools import partial
from pathlib import Path
from typing import TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright

from pocket_agent.errors import SandboxError

SETTING = "POCKET_AGENT_CHROMIUM"
GRACE_SECONDS = 15
CLOSING_SECONDS = 2
_POLLS_PER_SECOND = 50
_SECRET = re.compile(r"(?i)^POCKET_AGENT_|KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")

_Result = TypeVar("_Result")

_COMMANDS = (
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "chrome",
    "microsoft-edge",
)
_PLACES = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)
_HOW_TO_INSTALL = (
    "Install it with your system's packages (such as `apt install chromium`) or with "
    f"`python -m playwright install chromium`, or set {SETTING} to the path of Chrome, Chromium or Edge."
)


def find_chromium() -> str | None:
    """The browser that the setting names, or else one on PATH or in a usual place."""
    if setting := os.environ.get(SETTING):
        if found := shutil.which(setting):
            return found
        raise SandboxError(f"{SETTING} is {setting}, which is not a program. Correct it, or unset it.")
    return next(filter(None, map(shutil.which, (*_COMMANDS, *map(os.path.expandvars, _PLACES)))), None)


@contextlib.asynccontextmanager
async def driver() -> AsyncIterator[Playwright]:
    """Cancelled while it starts, Playwright would leave its process running, to outlive the event loop."""
    starting = asyncio.ensure_future(async_playwright().start())
    try:
        yield await asyncio.shield(starting)
    finally:
        with contextlib.suppress(Exception):  # Ctrl-C in a terminal may have ended the process already.
            await (await unless_frozen(starting)).stop()


async def launch_chromium(playwright: Playwright) -> Browser:
    path = find_chromium() or playwright.chromium.executable_path
    if not Path(path).exists():
        raise SandboxError(f"The sandbox needs Chromium, and none was found. {_HOW_TO_INSTALL}")
    # Project code runs in this browser, and variables hold API keys: ours, and those that Inspect reads.
    environment: dict[str, str | float] = {
        name: value for name, value in os.environ.items() if not _SECRET.search(name)
    }
    # On Ctrl-C the run still needs its browser to end in good order.
    launch = partial(playwright.chromium.launch, executable_path=path, env=environment, handle_sigint=False)
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    try:
        try:
            return await launch(chromium_sandbox=not is_root)
        except Error as error:
            if is_root or "sandbox" not in error.message.lower():
                raise
            logging.getLogger(__name__).warning(
                "This system does not let Chromium confine its own processes. "
                "Project code is still kept in the isolated frame."
            )
            return await launch(chromium_sandbox=False)
    except Error as error:
        raise SandboxError(
            f"{path} did not start: {error.message.splitlines()[0]}. {_HOW_TO_INSTALL}"
        ) from None


async def unless_frozen(call: Awaitable[_Result], seconds: int = 0) -> _Result:
    """Await a Playwright call, which has no timeout of its own. Raises `SandboxError`."""
    task, seconds = asyncio.ensure_future(call), seconds or GRACE_SECONDS
    try:
        # Not `asyncio.timeout`, whose clock runs on while this process is paused (Ctrl-Z) or the caller's
        # own work blocks the event loop. Counting polls gives the reply that many turns of the loop.
        for _ in range(seconds * _POLLS_PER_SECOND):
            await asyncio.wait([task], timeout=1 / _POLLS_PER_SECOND)
            if task.done():
                return task.result()
    finally:
        task.cancel()
    raise SandboxError(
        f"The sandbox's browser has not answered for {seconds} s. "
        "The machine may be out of memory. Run the command again."
    )


async def wait_briefly(closing: Awaitable[None]) -> None:
    """A browser that does not close is killed when Playwright stops."""
    with contextlib.suppress(Error, SandboxError):
        await unless_frozen(closing, CLOSING_SECONDS)
