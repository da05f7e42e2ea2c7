"""What a test run, a timeout and a step cost once the page is open."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, amount, browser_megabytes, in_page, ratio
from pocket_agent import Project, Workspace, load_project
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import sandbox_in

_NATIVE = {"python": [sys.executable, "-m", "pytest"], "javascript": ["node", "--test"]}
_ROUNDS = 5


def _native(language: str, folder: Path) -> float:
    # The plugins of this checkout's own tests would slow the baseline down.
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    began = time.perf_counter()
    done = subprocess.run(_NATIVE[language], cwd=folder, env=environment, capture_output=True, text=True)
    elapsed = (time.perf_counter() - began) * 1000
    assert "7 passed" in done.stdout or "pass 7" in done.stdout, done.stdout
    return elapsed


async def run_tests(bench: Bench) -> AsyncIterator[str]:
    for language in _NATIVE:
        folder = bench.folder / language
        for path, data in load_project(f"demo:{language}").files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        _native(language, folder)  # Warms the disk cache, and writes pytest's bytecode.
        native, rested, in_a_row = [], [], []
        async with bench.product(f"demo={language}") as page:
            for _ in range(_ROUNDS):
                native += [_native(language, folder) for _ in range(3)]
                rested += await in_page(page, "await time_tests(2, rest=1.5, fresh=True)")
                await asyncio.sleep(1)
                in_a_row.append(sum(await in_page(page, "await time_tests(10)")) / 10)
                await asyncio.sleep(1)
        if language == "python":
            yield ratio("`run_tests` again, each of ten back to back", median(in_a_row), median(native), 0.25)
            yield ratio("`run_tests` in a fresh worker", median(rested), median(native), 0.5)
        else:
            yield ratio("`run_tests` on the JavaScript demo", median(rested), median(native), 0.5)


async def timeout(bench: Bench) -> AsyncIterator[str]:
    plain, endless = "def test_first(): assert False", "def test_first():\n    while True: pass"
    async with bench.product() as page:
        without = await in_page(page, f"await time_tests(7, rest=1.5, added={plain!r}, fresh=True)")
        with_loop = await in_page(page, f"await time_tests(7, rest=3, added={endless!r}, fresh=True)")
    yield amount(
        "Cost of a timeout beyond its limit", (median(with_loop) - median(without)) / 1000 - 0.5, "s", 0.6
    )


async def shared_loop(bench: Bench) -> AsyncIterator[str]:
    source = "import pytest\n@pytest.mark.parametrize('n', range(200))\ndef test_it(n):\n    while True: pass"
    project = Project(Workspace({"test_it.py": source}))
    async with await launch_chromium(bench.playwright) as browser, sandbox_in(browser) as runner:
        began = time.perf_counter()
        assert (await runner.run_tests(project)).counts["not_run"] == 195
        seconds = time.perf_counter() - began
    yield ratio(
        "200 tests that never end, against waiting for each", seconds, 200 * project.timeout, None, "s"
    )


async def pause(bench: Bench) -> AsyncIterator[str]:
    longest = []
    for _ in range(3):
        async with bench.product("demo=python&seed=3") as page:  # This seed has the endless loop.
            await page.get_by_label("Auto-approve").check()
            await page.evaluate("watchPauses()")
            await page.get_by_role("button", name="Run", exact=True).click()
            await page.wait_for_function("() => document.querySelector('.summary')", polling=500)
            assert "Verified" in (summary := await page.locator(".summary").inner_text()), summary
            longest.append(await page.evaluate("longestPause"))
    yield amount("Longest main-thread pause in a page's first run", median(longest), "ms", 100)


async def steps(bench: Bench) -> AsyncIterator[str]:
    async with bench.product() as page:
        await in_page(page, "await time_steps(60)")  # Or the early steps would pay for warming up.
        runs = [await in_page(page, "await time_steps(262)") for _ in range(_ROUNDS)]
    late, early = (median((run[step + 10] - run[step - 10]) / 20 for run in runs) for step in (250, 25))
    yield ratio("Time per step, at step 250 against step 25", late, early, 1.5)


async def memory(bench: Bench) -> AsyncIterator[str]:
    after, peak = [], 0.0
    async with bench.product() as page:
        for count in 10, 90:
            running = asyncio.create_task(in_page(page, f"await time_tests({count})"))
            while not running.done():
                peak = max(peak, browser_megabytes())
                await asyncio.sleep(0.2)
            await running
            await asyncio.sleep(10)
            after.append(browser_megabytes())
    yield ratio("Browser memory after 100 test runs against 10", after[1], after[0], 1.1, "MB")
    yield amount("Peak memory of the whole browser", peak, "MB", 974)
