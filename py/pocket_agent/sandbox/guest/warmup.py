"""Runs once, at build time. What it leaves in memory is the snapshot that every interpreter starts from."""

import contextlib
import gc
import importlib
import io
import json
import linecache
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from . import jobs
from .channel import ROOT, Channel
from .platform.worker import job
from .testing import speedups

PRELOADED = """
    asyncio base64 calendar csv dataclasses datetime decimal difflib doctest fractions hashlib html json
    pdb random secrets string tomllib unittest unittest.mock urllib.parse uuid zipfile
    encodings.ascii encodings.latin_1 encodings.utf_8_sig encodings.utf_16_le
    concurrent.futures.thread fastjsonschema pathspec pygments.lexers.python
"""

_SAMPLE = {
    "pyproject.toml": '[project]\nname = "sample"\n[tool.pytest.ini_options]\naddopts = "-ra"\n',
    "conftest.py": "",
    # In a folder, so that pytest compiles its patterns for folders too.
    "tests/test_sample.py": """
import pytest

@pytest.mark.parametrize("value", ["a", "b", ["a"], {"a": 1}])
def test_sample(value, tmp_path):
    assert value == "a"
""",
}


def warm_up(*without: str) -> None:
    for name in PRELOADED.split():
        importlib.import_module(name)
    _run_sample()
    speedups.patch_pytest(without)
    sys.path[:] = [entry for entry in sys.path if entry]
    for folder in [each for each in sys.path_importer_cache if not each.startswith("/lib/python")]:
        del sys.path_importer_cache[folder]
    linecache.clearcache()
    gc.collect()
    # No worker then spends time looking for garbage among these objects.
    gc.freeze()


def _run_sample() -> None:
    """Run a sample project, to import and compile all that a run needs, and then remove its traces."""
    path, argv, environment = list(sys.path), list(sys.argv), dict(os.environ)
    Path(ROOT, "tests").mkdir(parents=True)
    for name, text in _SAMPLE.items():
        Path(ROOT, name).write_text(text)
    events: list[str] = []
    request: object = {
        "job": "run_tests",
        "test_paths": [],
        "set_aside": [],
        "canaries": {way: f"test_{way}" for way in ("assert", "pytest", "unittest")},
        "selection": [],
        "abandoned": [],
        "remaining": None,
        "test_folders": [],
    }
    # An audit hook can never be removed, so it would be in the snapshot, and slow every interpreter.
    no_hook = mock.patch("sys.addaudithook")
    with no_hook, contextlib.chdir("."), contextlib.redirect_stdout(io.StringIO()):
        idle, job.channel = job.channel, Channel(lambda lines: events.extend(lines.split("\n")))
        jobs.run(json.dumps(request))
        job.channel = idle
    outcomes = [event["outcome"] for event in map(json.loads, events) if "outcome" in event]
    if outcomes != ["passed", *["failed"] * 6]:
        raise RuntimeError(f"The sample project did not run as it should: {events}")

    del sys.modules["test_sample"], sys.modules["test_assert"], sys.modules["conftest"]
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    sys.path[:], sys.argv[:] = path, argv
    os.environ.clear()
    os.environ.update(environment)
    vars(tempfile).update(_name_sequence=None, tempdir=None)
