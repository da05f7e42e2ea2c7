import asyncio
import os
import signal
import sys

import pytest

from pocket_agent.errors import SandboxError
from pocket_agent.native import chromium
from pocket_agent.native.sandbox import BrowserFrame, host_page, open_sandbox
from tests.sandbox.samples import PASSING, project

INTERRUPTED = """
import asyncio, signal
from pocket_agent.native.sandbox import open_sandbox
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.files import Workspace

async def main():
    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    async with open_sandbox() as runner:
        print("open", flush=True)
        await interrupted.wait()
        print(await runner.run_python(Project(Workspace()), "print(6 * 7)"))

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
async def test_ctrl_c_leaves_the_browser_alive_until_it_is_closed():
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", INTERRUPTED, stdout=asyncio.subprocess.PIPE, start_new_session=True
    )
    assert await process.stdout.readline() == b"open\n"
    os.killpg(process.pid, signal.SIGINT)
    output, _ = await process.communicate()
    assert (output.strip(), process.returncode) == (b"42", 0)


async def test_a_setting_that_names_no_program_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv(chromium.SETTING, str(tmp_path / "absent"))
    with pytest.raises(SandboxError, match=r"POCKET_AGENT_CHROMIUM is .*absent"):
        async with open_sandbox():
            pass


async def test_without_a_browser_the_error_says_how_to_install_one(monkeypatch, tmp_path):
    monkeypatch.delenv(chromium.SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(chromium, "_PLACES", ())
    with pytest.raises(SandboxError, match="playwright install chromium"):
        async with open_sandbox():
            pass


async def test_a_browser_that_has_gone_is_a_sandbox_error(browser):
    async with host_page(browser) as page:
        await page.close()
        with pytest.raises(SandboxError, match="browser has stopped"):
            await BrowserFrame(page).runner().run_tests(project(PASSING))
