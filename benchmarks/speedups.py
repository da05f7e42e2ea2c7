"""What each patch of pytest gains: the runtime as it is, in turns with one that lacks it."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from statistics import median

from benchmarks.bench import Bench, ratio
from pocket_agent import Project, Runner, load_project
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import BrowserFrame, host_page
from pocket_agent.sandbox.guest.speedups import PATCHES
from pocket_agent.sitegen.vendor import build_runtime, ensure_vendor

_ROUNDS = 50


async def _milliseconds(runner: Runner, project: Project) -> float:
    await asyncio.sleep(0.6)  # Until the spare workers are ready.
    began = time.perf_counter()
    assert (await runner.run_tests(project)).passing
    return (time.perf_counter() - began) * 1000


async def speedups(bench: Bench) -> AsyncIterator[str]:
    demo = load_project("demo:python")
    targets = {"nothing": None} | {patch.__name__: 0.9 for patch in PATCHES}  # The first shows the noise.
    async with await launch_chromium(bench.playwright) as browser:
        for name, target in targets.items():
            static = shutil.copytree(ensure_vendor().parent, bench.folder / name)
            for file, data in build_runtime(name).items():
                (static / "vendor" / "runtime" / file).write_bytes(data)
            async with host_page(browser) as patched, host_page(browser, static) as plain:
                runners = [BrowserFrame(page).runner() for page in (patched, plain)]
                times: list[list[float]] = [[], []]
                for turn in range(2 * _ROUNDS):
                    side = (0, 1, 1, 0)[turn % 4]
                    times[side].append(await _milliseconds(runners[side], demo))
            # Neighbours in time are compared, since the machine's speed drifts by more than any of the gains.
            without = median(times[1])
            share = median(first / second for first, second in zip(*times, strict=True))
            yield ratio(f"With `{name}`, against without", share * without, without, target)
