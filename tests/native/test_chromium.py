import asyncio
import sys

import psutil
import pytest
from playwright.async_api import async_playwright

from pocket_agent.errors import SandboxError
from pocket_agent.native.chromium import SETTING, driver, launch_chromium


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
async def test_the_browser_inherits_the_environment_but_no_key(monkeypatch, tmp_path):
    program = tmp_path / "browser"
    program.write_text(
        '#!/bin/sh\necho "$BROWSER_NEEDS,$POCKET_AGENT_API_KEY$OPENAI_API_KEY$HF_TOKEN" > "$0.saw"\nexit 1\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv(SETTING, str(program))
    monkeypatch.setenv("BROWSER_NEEDS", "this")
    for name in "POCKET_AGENT_API_KEY", "OPENAI_API_KEY", "HF_TOKEN":
        monkeypatch.setenv(name, "sk-test")
    async with async_playwright() as playwright:
        with pytest.raises(SandboxError, match="did not start"):
            await launch_chromium(playwright)
    assert (tmp_path / "browser.saw").read_text() == "this,\n"


@pytest.mark.parametrize("turns", [1, 9, 50])
async def test_a_start_that_is_cancelled_leaves_no_driver_behind(turns):
    async def start():
        async with driver():
            await asyncio.Future()

    before, task = set(psutil.Process().children()), asyncio.ensure_future(start())
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert set(psutil.Process().children()) <= before
