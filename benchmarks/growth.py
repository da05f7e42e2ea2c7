"""Whether a cost grows faster than its job. At ten times the size, a linear cost is 10x, a quadratic 100x."""

import asyncio
import random
import time
import tracemalloc
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, ratio
from pocket_agent import Edit, Project, ToolError, Workspace, make_patch, parse_policy
from pocket_agent.cli.files import read_input
from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import sandbox_in

Job = Callable[[], object]

_LINEAR, _CONSTANT = 15, 1.5


def _edit(old: list[str], new: list[str]) -> Edit:
    return Edit("a.txt", "\n".join(old).encode(), "\n".join(new).encode())


def _one_line(lines: int) -> Job:
    old = [f"row {n % 200}" for n in range(lines)]
    return _edit(old, ["new" if n == lines // 2 else line for n, line in enumerate(old)]).diff


def _every_other_line(lines: int) -> Edit:
    old = [f"row {n}" for n in range(lines)]
    return _edit(old, [f"{line}!" if n % 2 else line for n, line in enumerate(old)])


def _shuffle(lines: int) -> Job:
    old = [f"row {n % 200}" for n in range(lines)]
    return _edit(old, random.Random(1).sample(old, lines)).diff


def _patch(lines: int) -> Job:
    edit = _every_other_line(lines)
    return partial(make_patch, Workspace().apply(edit.reverse()), Workspace().apply(edit))


def _long_line(characters: int) -> Edit:
    third = "x = 1; " * (characters // 21)
    return _edit(["before".join([third] * 3)], ["after!".join([third] * 3)])


def _miss(spaces: int) -> Job:
    files = Workspace({"a.txt": f"a{' ' * spaces}b\n"})

    def job() -> None:
        with suppress(ToolError):
            files.str_replace("a.txt", "not there", "c")

    return job


def _policy(rules: int) -> Job:
    rule = '[[rule]]\ndecision = "deny"\ntool = "read"\npath = "secret_{}/**"\n'
    policy = parse_policy("".join(map(rule.format, range(rules))))
    return lambda: [policy.decide("read_file", "read", f"src/{n}.py") for n in range(20)]


_TIMED: list[tuple[str, Callable[[int], Job], int]] = [
    ("Diff of one change in {:,} lines that repeat", _one_line, 80_000),
    ("Diff of {:,} lines, every other one changed", lambda lines: _every_other_line(lines).diff, 40_000),
    ("Patch of {:,} lines, every other one changed", _patch, 40_000),
    ("Diff of {:,} shuffled lines", _shuffle, 40_000),
    ("Diff of two changes in a line of {:,} characters", lambda size: _long_line(size).diff, 4_000_000),
    ("A missed edit beside {:,} spaces", _miss, 40_000),
    ("20 decisions by a policy of {:,} rules", _policy, 2000),
]


def _milliseconds(job: Job) -> float:
    began = time.perf_counter()
    job()
    return (time.perf_counter() - began) * 1000


def _kilobytes_to_read(path: Path, limit: int) -> float:
    tracemalloc.start()
    try:
        read_input(path, limit)
        return tracemalloc.get_traced_memory()[1] / 1000
    finally:
        tracemalloc.stop()


async def growth(bench: Bench) -> AsyncIterator[str]:
    for measure, make, size in _TIMED:
        jobs = make(size), make(size // 10)
        large, small = map(median, zip(*(map(_milliseconds, jobs) for _ in range(7)), strict=True))
        yield ratio(f"{measure.format(size)}, against a tenth", large, small, _LINEAR)
    large, small = (len("".join(_long_line(size).diff())) for size in (4_000_000, 400_000))
    yield ratio("Length of that long line's diff, against a tenth", large, small, _CONSTANT, "characters")
    (path := bench.folder / "trace.json").write_text("{}")
    large, small = (_kilobytes_to_read(path, limit) for limit in (500_000_000, 50_000_000))
    yield ratio(
        "Memory to read 2 bytes with a limit of 500 MB, against a tenth", large, small, _CONSTANT, "kB"
    )


async def sending(bench: Bench) -> AsyncIterator[str]:
    times: dict[tuple[int, str], list[float]] = defaultdict(list)
    async with await launch_chromium(bench.playwright) as browser, sandbox_in(browser) as runner:
        for count in (100, 10) * 5:
            data = {f"data/{n}.bin": random.randbytes(480_000) for n in range(count)}
            project = Project(Workspace(data))
            for kind in "first", "again":
                edited = project.with_files(
                    project.files.write("test_it.py", b"def test_%s(): 0" % kind.encode())
                )
                await asyncio.sleep(0.7)  # Until the spare workers are ready.
                began = time.perf_counter()
                assert (await runner.run_tests(edited)).green
                times[count, kind].append((time.perf_counter() - began) * 1000)
    first, tenth, again = (median(times[key]) for key in ((100, "first"), (10, "first"), (100, "again")))
    yield ratio("A terminal's first test run of 48 MB, against a tenth", first, tenth, _LINEAR)
    yield ratio("The run after an edit, against that first one", again, first, None)
