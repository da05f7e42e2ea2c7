"""Whether a cost grows faster than its job. At ten times the size, a linear cost is 10x, a quadratic 100x."""

import random
import time
import tracemalloc
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, ratio
from pocket_agent import Edit, ToolError, Workspace, make_patch, parse_policy
from pocket_agent.cli.files import read_input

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
