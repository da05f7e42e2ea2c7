"""The commands `verify` and `grade`, from their start to their end, on a small exercise."""

import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

import pocket_agent as pa
from benchmarks.bench import Bench, amount, ratio

_LEAP = "def is_leap(year):\n    return year % 4 == 0\n"
_TEST = (
    "from leap import is_leap\n"
    "def test_leap():\n    assert is_leap({})\n"
    "def test_not():\n    assert not is_leap({})\n"
)
_TASK = {
    "leap.py": _LEAP,
    "test_leap.py": _TEST.format(2024, 1900),
    "hidden_tests/test_more.py": _TEST.format(2000, 2100),
}
_RIGHT = "% 4 == 0 and (year % 100 != 0 or year % 400 == 0)"
_ANSWERS = _RIGHT, _RIGHT, _RIGHT, "% 4 == 0 and year % 100 != 0", "== 2024"
_PLAIN = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_COMMAND = "-c", "from pocket_agent.cli.main import main; main()"


def _seconds(folder: Path, expected: str, *arguments: str) -> float:
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=_PLAIN, capture_output=True, text=True
    )
    assert expected in done.stdout, done.stdout + done.stderr
    return time.perf_counter() - began


async def grading(bench: Bench) -> AsyncIterator[str]:
    task, patches = bench.folder / "leap", [str(bench.folder / f"{number}.patch") for number in range(300)]
    (task / "hidden_tests").mkdir(parents=True)
    for path, text in _TASK.items():
        (task / path).write_text(text)
    for number, patch in enumerate(patches):  # No two are equal, so each is judged.
        answer = _LEAP.replace("% 4 == 0", f"{_ANSWERS[number % 5]}  # {number}")
        Path(patch).write_bytes(pa.make_patch(*(pa.Workspace({"leap.py": each}) for each in (_LEAP, answer))))
    native = median(_seconds(task, "2 failed", "-m", "pytest", "-p", "no:cacheprovider") for _ in range(7))
    one = median(_seconds(task, "Verified", *_COMMAND, "verify", ".", patches[0]) for _ in range(5))
    few, many = (
        _seconds(task, f"{count * 3 // 5} verified", *_COMMAND, "grade", ".", *patches[:count])
        for count in (30, 300)
    )
    yield ratio("`verify`, against one native pytest process", one, native, None, "s")
    yield amount("`grade`, 30 hand-ins", few, "s", 60)
    yield ratio("The same, against one native pytest process for each", few, 30 * native, None, "s")
    yield ratio("`grade`, 300 hand-ins, against 30", many, few, 10, "s")
