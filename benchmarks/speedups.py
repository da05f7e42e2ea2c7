"""What each patch of pytest gains: the runtime as it is, in turns with one that lacks it."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Collection
from statistics import median

from benchmarks.bench import Bench, ratio
from pocket_agent import Project, Runner, load_project
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import BrowserFrame, host_page
from pocket_agent.sandbox.guest.testing.speedups import PATCHES
from pocket_agent.sitegen.vendor import build_runtime, ensure_vendor
from tests.conformance.sdists import INFLECTION, PLUGGY

_PAIRS = {"the demo": 40, INFLECTION: 30, PLUGGY: 16}
# Where each is meant to gain, and whether in a fresh worker. The first shows the noise.
_WORKLOADS = {
    "nothing": (INFLECTION, False),
    "register_plugins_early": ("the demo", False),
    "index_builtin_fixtures": ("the demo", False),
    "skip_idle_hooks": (INFLECTION, False),
    "skip_empty_signatures": (INFLECTION, False),
    "locate_rewritten_nodes": (PLUGGY, True),
    "compile_zipped_modules_once": (PLUGGY, True),
}
_NAMES = ["nothing", *(patch.__name__ for patch in PATCHES)]


async def _milliseconds(runner: Runner, project: Project) -> float:
    await asyncio.sleep(0.1 if project.lineage else 0.6)  # Until the worker is rewound, or a spare is ready.
    began = time.perf_counter()
    assert (await runner.run_tests(project)).passing
    return (time.perf_counter() - began) * 1000


async def speedups(bench: Bench, names: Collection[str] = _NAMES) -> AsyncIterator[str]:
    async with await launch_chromium(bench.playwright) as browser:
        for name in names:
            static = shutil.copytree(ensure_vendor().parent, bench.folder / name)
            for file, data in build_runtime(name).items():
                (static / "vendor" / "runtime" / file).write_bytes(data)
            workload, fresh = _WORKLOADS[name]
            project = load_project("demo:python" if isinstance(workload, str) else workload.download())
            project = project.as_evidence() if fresh else project
            async with host_page(browser) as patched, host_page(browser, static) as plain:
                runners = [BrowserFrame(page).runner() for page in (patched, plain)]
                times: list[list[float]] = [[], []]
                for turn in range(2 * (2 + _PAIRS[workload])):
                    side = (0, 1, 1, 0)[turn % 4]
                    times[side].append(await _milliseconds(runners[side], project))
            # Neighbours in time are compared, since the machine's speed drifts by more than any of the gains.
            without = median(times[1][2:])
            share = median([first / second for first, second in zip(*times, strict=True)][2:])
            measure = f"With `{name}` against without, on {workload}{', fresh' if fresh else ''}"
            yield ratio(measure, share * without, without, None if name == "nothing" else 0.95)
