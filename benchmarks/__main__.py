"""Runs the benchmarks that are named, or all of them, and prints a Markdown table."""

import asyncio
import platform
import sys
import tempfile
from pathlib import Path

import psutil
from playwright.async_api import async_playwright

from benchmarks import cluster, grading, growth, published, runs, scale, speedups, visits
from benchmarks.bench import Bench
from pocket_agent.sitegen.publish import write_site

BENCHMARKS = {
    "run-tests": runs.run_tests,
    "published": published.published,
    "return-visit": visits.return_visit,
    "first-visit": visits.first_visit,
    "timeout": runs.timeout,
    "shared-loop": runs.shared_loop,
    "pause": runs.pause,
    "steps": runs.steps,
    "memory": runs.memory,
    "scale": scale.scale,
    "growth": growth.growth,
    "sending": growth.sending,
    "classroom": visits.classroom,
    "speedups": speedups.speedups,
    "grading": grading.grading,
    "cluster": cluster.cluster,
}


async def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
    with tempfile.TemporaryDirectory() as folder:
        async with async_playwright() as playwright:
            bench = Bench(playwright, Path(folder))
            write_site(bench.site)
            async with bench.tab() as page:
                version = page.context.browser.version if page.context.browser else ""
            memory = psutil.virtual_memory().total / 2**30
            print(f"{platform.platform(terse=True)}, {psutil.cpu_count()} cores, {memory:.0f} GiB")
            print(
                f"Chromium {version}, Python {platform.python_version()}, load {psutil.getloadavg()[0]:.1f}\n"
            )
            print("| Measure | Product | Baseline | Result | Target |\n|---|---|---|---|---|")
            for name in names or BENCHMARKS:
                async for row in BENCHMARKS[name](bench):
                    print(row, flush=True)


asyncio.run(main(sys.argv[1:]))
