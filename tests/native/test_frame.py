import asyncio
import os
import signal
import sys
import time

import psutil
import pytest

from pocket_agent.errors import SandboxError
from pocket_agent.native import chromium
from pocket_agent.native.sandbox import BrowserFrame, host_page, open_sandbox
from pocket_agent.workspace.files import Workspace
from tests.sandbox.samples import PASSING, project, watched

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
@pytest.mark.slow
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


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
@pytest.mark.slow
async def test_a_frozen_browser_is_a_sandbox_error_and_is_ended(monkeypatch):
    monkeypatch.setattr(chromium, "GRACE_SECONDS", 3)
    others, frozen = set(psutil.Process().children(recursive=True)), []

    def freeze(_):
        started = set(psutil.Process().children(recursive=True)) - others
        frozen.extend(process for process in started if "chrom" in process.name().lower())
        for process in frozen:
            process.suspend()

    with pytest.raises(SandboxError, match="has not answered for 3 s"):
        async with open_sandbox() as runner:
            await watched(runner, project("def test_loop():\n while True: pass", timeout=200), freeze)
    _, alive = psutil.wait_procs(frozen, timeout=20)
    assert frozen and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


async def test_a_busy_event_loop_is_not_taken_for_a_frozen_browser():
    async def answer_between_other_work():
        for _ in range(20):
            time.sleep(0.1)
            await asyncio.sleep(0)
        return "here"

    assert await chromium.unless_frozen(answer_between_other_work(), seconds=1) == "here"


@pytest.mark.slow
async def test_only_files_that_have_changed_are_sent_again(light_browser):
    first = project({"big.txt": "x" * 100_000, "a.txt": "one", "b.txt": ""})
    second = first.with_files(Workspace({"big.txt": first.files["big.txt"], "a.txt": "two", "c.txt": "new"}))
    code = "import os; print({name: open(name).read()[:3] for name in sorted(os.listdir())})"
    responses = []
    async with host_page(light_browser) as page:
        page.on("response", lambda response: responses.append(response.headers))
        runner = BrowserFrame(page).runner()
        seen = [await runner.run_python(each, code) for each in (first, second, second, first)]
    assert seen[0] == seen[3] == "{'a.txt': 'one', 'b.txt': '', 'big.txt': 'xxx'}\n"
    assert seen[1] == seen[2] == "{'a.txt': 'two', 'big.txt': 'xxx', 'c.txt': 'new'}\n"
    transfers = [headers for headers in responses if headers.get("cache-control") == "no-store"]
    assert [int(headers["content-length"]) > 100 for headers in transfers] == [True, False, False]
