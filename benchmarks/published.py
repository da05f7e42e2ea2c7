"""Other people's projects, tested again after a one-line edit: in the terminal's sandbox, and natively."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from statistics import median

from benchmarks.bench import Bench, ratio
from pocket_agent import verify
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.runner import NativeRunner
from pocket_agent.native.sandbox import sandbox_in
from tests.conformance.sdists import SDISTS, Sdist

# Of the conformance projects with 100 to 600 tests, those with the fewest that a browser cannot run.
_PROJECTS = ("inflection", "parse", "sqlparse", "pluggy", "itsdangerous")
_ROUNDS = 7


async def _milliseconds(bench: Bench, runner: NativeRunner, sdist: Sdist) -> list[float]:
    """Natively, in a rewound worker, in a fresh one, and for a whole verdict."""
    project, root = await sdist.project(runner), sdist.unpack(bench.folder / str(sdist))
    # Coverage would slow the baseline down, and the sandbox measures none.
    arguments = ["--no-cov"] if "pytest-cov" in sdist.native_needs else []
    times: list[list[float]] = [[], [], []]
    for turn in range(1 + _ROUNDS):  # The first warms the bytecode on both sides.
        source = project.files[sdist.source] + b"\nEDITED = %d\n" % turn
        (root / sdist.source).write_bytes(source)
        edited = project.with_files(project.files.write(sdist.source, source))
        for found, fresh in zip(times, (None, False, True), strict=True):
            await asyncio.sleep(0.7)  # Until the spare workers are ready.
            began = time.perf_counter()
            if fresh is None:
                sdist.pytest(root, *arguments)
            else:
                tests = await runner.run_tests(edited, fresh=fresh)
                assert tests.green and len(tests.results) == sdist.tests, tests.headline
            found.append((time.perf_counter() - began) * 1000)
    began = time.perf_counter()
    report = await verify(project, edited.files, runner=runner, mode="refactor", accept=["unsupported"])
    assert report.verified, report.verdict
    return [*(median(found[1:]) for found in times), (time.perf_counter() - began) * 1000]


async def published(bench: Bench, names: Collection[str] = _PROJECTS) -> AsyncIterator[str]:
    async with await launch_chromium(bench.playwright) as browser, sandbox_in(browser) as runner:
        times = {str(each): await _milliseconds(bench, runner, each) for each in SDISTS if str(each) in names}
    kinds = (1, "again after an edit", 1.0), (2, "in a fresh worker", 1.6), (3, "`verify`", None)
    for kind, title, target in kinds:
        for name, found in times.items():
            yield ratio(f"{name}, {title}", found[kind], found[0], None)
        middle = sorted(times.values(), key=lambda found: found[kind] / found[0])[len(times) // 2]
        yield ratio(f"Published projects, {title}: median of five", middle[kind], middle[0], target)
