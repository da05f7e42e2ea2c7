"""Whether time and memory grow faster than the project."""

import asyncio
import statistics
import time
import zipfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, amount, browser_megabytes, in_page, ratio


class _Costs(NamedTuple):
    seconds: float
    """From picking the zip to a full bar."""
    megabytes: float
    pause: float
    save: float
    reload: float


def _project(path: Path, files: int) -> int:
    """Half source and half test files, with five tests in each. Gives the number of tests."""
    with zipfile.ZipFile(path, "w") as archive:
        for n in range(files // 2):
            source = "".join(f"def add_{k}(x):\n    return x + {k} + {n}\n\n\n" for k in range(5))
            tests = "".join(
                f"def test_{k}():\n    assert m.add_{k}(1) == {1 + k + n}\n\n\n" for k in range(5)
            )
            archive.writestr(f"big/src/part_{n // 50}/module_{n}.py", source)
            imports = f"from part_{n // 50} import module_{n} as m\n\n\n"
            archive.writestr(f"big/tests/part_tests_{n // 50}/test_module_{n}.py", imports + tests)
    return files // 2 * 5


async def _open(bench: Bench, files: int) -> _Costs:
    archive = bench.folder / f"project-{files}.zip"
    tests = _project(archive, files)
    async with bench.product() as page:
        before = peak = browser_megabytes()
        await page.evaluate("watchPauses()")
        began = time.perf_counter()
        await page.get_by_label("Open project").set_input_files(archive)
        finished = f"() => document.querySelector('[data-state=green]')?.innerText.startsWith('{tests} /')"
        waiting = asyncio.create_task(page.wait_for_function(finished, polling=100))
        while not waiting.done():
            peak = max(peak, browser_megabytes())
            await asyncio.wait([waiting], timeout=0.5)
        await waiting
        seconds = time.perf_counter() - began
        await page.wait_for_timeout(1000)
        pause, saves = await page.evaluate("longestPause"), await in_page(page, "await time_saves(5)")
        reloads = []
        for _ in range(5):
            await page.reload(wait_until="commit")
            loaded = await page.wait_for_function("() => window.loading?.hidden && performance.now()")
            reloads.append(await loaded.json_value())
            await page.wait_for_function(finished, polling=100)
        return _Costs(seconds, peak - before, pause, statistics.median(saves), statistics.median(reloads))


async def scale(bench: Bench) -> AsyncIterator[str]:
    small, large = await _open(bench, 500), await _open(bench, 2000)
    what = "Import and test 2,000 files and 5,000 tests"
    yield ratio(f"{what}, against a quarter", large.seconds, small.seconds, 4, "s")
    yield ratio("Memory that this adds, against a quarter", large.megabytes, small.megabytes, 4, "MB")
    yield amount("Longest main-thread pause meanwhile", large.pause, "ms")
    yield ratio("Save an edit to that project, against a quarter", large.save, small.save, 4)
    yield ratio("Reload it, until it can be edited, against a quarter", large.reload, small.reload, 4)
