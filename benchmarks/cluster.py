"""What a Dask cluster adds to a test run, and what a second worker gives."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from distributed import Client

import pocket_agent as pa
from benchmarks.bench import Bench, amount, ratio
from pocket_agent.integrations.dask import open_cluster

_WAITS = "import time\n\ndef test_waits():\n    time.sleep(1)\n"


@dataclass(frozen=True)
class LocalCluster:
    address: str
    scheduler: subprocess.Popen[bytes]
    workers: list[subprocess.Popen[bytes]]


@contextlib.contextmanager
def local_cluster(workers: int, folder: Path) -> Iterator[LocalCluster]:
    """Started with the commands that the docs give, on loopback. Nothing restarts a worker."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    file = folder / "scheduler.json"
    with contextlib.ExitStack() as stack, (folder / "dask.log").open("w") as log:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            common = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", str(file)]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        started = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(scheduler_file=str(file), set_as_default=False, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield LocalCluster(json.loads(file.read_text())["address"], scheduler, started)


async def _milliseconds(runner: pa.Runner, project: pa.Project, runs: int = 1) -> float:
    """For each of so many runs that are asked for at once."""
    began = time.perf_counter()
    done = await asyncio.gather(*(runner.run_tests(project) for _ in range(runs)))
    assert all(tests.passing for tests in done)
    return (time.perf_counter() - began) * 1000 / runs


async def cluster(bench: Bench) -> AsyncIterator[str]:
    demo, waits = pa.load_project("demo:python"), pa.Project({"test_waits.py": _WAITS})
    with local_cluster(1, bench.folder) as small, local_cluster(2, bench.folder) as large:
        async with (
            pa.open_sandbox() as here,
            open_cluster(small.address) as one,
            open_cluster(large.address) as two,
        ):
            for runner in here, one, two:
                await _milliseconds(runner, demo, 1 if runner is here else 4)
            await asyncio.sleep(5)
            pairs = [(await _milliseconds(one, demo), await _milliseconds(here, demo)) for _ in range(40)]
            yield ratio(
                "A test run on a Dask worker, against this process",
                *map(median, zip(*pairs, strict=True)),
                None,
            )
            yield amount("Overhead for each test run", median(far - near for far, near in pairs), "ms")
            for name, project, runs in ("The demo", demo, 40), ("A suite that waits 1 s", waits, 8):
                rounds = [[await _milliseconds(each, project, runs) for each in (two, one)] for _ in range(5)]
                rates = (60_000 / median(times) for times in zip(*rounds, strict=True))
                yield ratio(f"{name}: throughput of two workers, against one", *rates, None, "runs/min")
