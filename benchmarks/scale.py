"""Whether time and memory grow faster than the project."""

import asyncio
import time
import zipfile
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.bench import Bench, amount, browser_megabytes, ratio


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


async def _open(bench: Bench, files: int) -> tuple[float, float, float]:
    """Seconds from picking the zip to a full bar, the most memory that it added, and the longest pause."""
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
        return seconds, peak - before, await page.evaluate("longestPause")


async def scale(bench: Bench) -> AsyncIterator[str]:
    small, large = await _open(bench, 500), await _open(bench, 2000)
    yield ratio("Import and test 2,000 files and 5,000 tests, against a quarter", large[0], small[0], 4, "s")
    yield ratio("Memory that this adds, against a quarter", large[1], small[1], 4, "MB")
    yield amount("Longest main-thread pause meanwhile", large[2], "ms")
