"""Task folders, and watching the processes that a test has started."""

import asyncio
import contextlib

import psutil

from tests.engine import CALC, TESTS

ENDLESS = "def test_endless():\n    while True:\n        pass\n"


def task(folder, files=None):
    """The tiny red project, with these files too."""
    for path, data in ({"calc.py": CALC, "tests/test_calc.py": TESTS} | (files or {})).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def browsers_of(pid):
    """The main process of each browser below this process."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "chrom" in child.name() and "chrom" not in child.parent().name() and is_alive(child):
                found.append(child)
    return found


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.05)
