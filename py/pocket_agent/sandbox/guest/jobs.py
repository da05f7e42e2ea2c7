"""The jobs that a worker can be given. static/sandbox/worker.js calls `prepare`, and later `run`."""

import io
import json
import os
import random
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest import compat, monkeypatch
from _pytest.capture import CaptureIO

from .channel import PACKAGES, ROOT, Channel
from .child import run_child
from .parsing import check_syntax, search, split_bodies
from .platform import browser
from .platform.processes import children
from .platform.refusals import refusals
from .platform.scheduler import end_in_deadlock, scheduler
from .platform.stack import StackLimit
from .platform.timezone import local_time
from .platform.worker import job
from .project import bytecode
from .project.clashes import RUNNER_MODULES, Clashes
from .project.halves import note_halves, try_half
from .project.install import install
from .project.links import make_links
from .repair.jobs import locate_fault, search_fixes
from .snippet import run_python
from .testing import new_test
from .testing.canaries import Canaries
from .testing.disk import Disk
from .testing.failures import tidy
from .testing.final_output import FinalOutput
from .testing.lines import MissedLines
from .testing.load_tests import LoadTests
from .testing.plugin import Reporter
from .testing.selection import Selection
from .testing.session import run_pytest
from .testing.set_order import reorder_sets
from .testing.unrun import UnrunTests

MAX_CAPTURE = 8 * 2**20

_ORDINARY_EXITS = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
_JAVASCRIPT = ("js", "pyodide_js")


def prepare(
    post: Callable[[str], None],
    set_zone: Callable[[bool, str, str], None],
    limit_stack: Callable[[int], None],
    can_pause: bool,
    store: object,
) -> object:
    """Gives the function that knows the offset of local time from UTC."""
    job.channel, job.can_pause, job.store = Channel(post), can_pause, store
    browser.adapt()
    local_time.adapt(set_zone)
    StackLimit.set_limit = limit_stack
    CaptureIO.write = _write_bounded  # type: ignore[method-assign,assignment]
    # Private, and gone since pytest 9.1, but Flask's conftest.py uses it, and projects have copied that.
    vars(monkeypatch)["notset"] = compat.NOTSET
    return local_time.utc_offset


def prepare_reuse() -> None:
    """Just before the state is saved that the worker will be rewound to."""
    bytecode.keep_in(job.store)
    for name in _JAVASCRIPT:
        sys.modules.pop(name, None)


def _write_bounded(capture: "io.TextIOWrapper[io.BytesIO]", text: str) -> int:
    """`capsys` captures in memory. static/sandbox/limits.js bounds what is captured in files."""
    return io.TextIOWrapper.write(capture, text) if capture.buffer.tell() < MAX_CAPTURE else len(text)


def address_of_run() -> int:
    return id(run)


def run(request: str) -> bool:
    """False if the job has imported JavaScript's globals, where no rewind could undo what it did."""
    try:
        _run(json.loads(request))
    except BaseException:
        job.end("died", message=f"The interpreter died: {traceback.format_exc()[-1000:]}")
    return sys.modules.keys().isdisjoint(_JAVASCRIPT)


def _run(arguments: dict[str, Any]) -> None:
    random.seed()
    job.multitasking = arguments.pop("multitasking", False)
    job.watching, scheduler.on_deadlock = {}, None  # The snapshot has those of a test run.
    arguments.pop("cut_after", None)  # For the worker's clock.
    for folder in (ROOT, PACKAGES):
        Path(folder).mkdir(parents=True, exist_ok=True)
    make_links(arguments.pop("links", {}))
    os.chdir(ROOT)
    os.environ.update(env := arguments.pop("env", {}))
    if "TZ" in env:
        local_time.tzset()
    sys.path[:0] = [str(Path(ROOT, each)) for each in env.get("PYTHONPATH", "").split(":") if each]
    _JOBS[arguments.pop("job")](job.channel, **arguments)


def run_tests(
    channel: Channel,
    test_paths: Sequence[str],
    set_aside: Sequence[str],
    selection: Sequence[str],
    abandoned: Sequence[str],
    remaining: Sequence[str] | None,
    test_folders: Sequence[str],
    canaries: Mapping[str, str] | None,
    overflowed: tuple[str, int] | None = None,
    all_tests: bool = False,
    records_lines: bool = False,
    set_order: int = 0,
) -> None:
    """`canaries` are given where a verdict may rest on the run. Then the disk is watched too."""
    chosen = Selection(selection, test_paths, set_aside)
    reporter = Reporter(channel, chosen, abandoned, remaining, test_folders)
    clashes = Clashes(install())
    note_halves(channel)
    refusals.channel, final_output = channel, FinalOutput()
    scheduler.on_deadlock = end_in_deadlock
    job.watching = {"lines": records_lines, "disk": bool(canaries), "set_order": set_order}
    plugins = [
        reporter,
        refusals,
        children,
        final_output,
        UnrunTests(channel, chosen, all_tests),
        LoadTests(),
    ]
    plugins += [MissedLines(channel)] if records_lines else []
    plugins += [Disk(channel), Canaries(canaries, reporter)] if canaries else []
    plugins += [StackLimit(*overflowed)] if overflowed else []
    if set_order:
        reorder_sets(set_order)
    try:
        status = run_pytest(channel, chosen.arguments(), *plugins)
    except BaseException as error:
        reporter.abort(error)
        return
    for name, path in clashes.shadowed():
        message = (
            f"`import {name}` gives the sandbox's own module, so the tests did not use {path} by that name."
        )
        if name in RUNNER_MODULES:
            channel.send("uncollected", name=path, outcome="error", message=f"{message} Rename it.")
        else:
            channel.note(message)
    if status not in _ORDINARY_EXITS and not reporter.explains_exit_status:
        message = f"No test failed, but pytest ended with exit status {status}.\n{final_output.text}"
        channel.send("aborted", message=message.strip())


def check_new_test(channel: Channel, path: str, name: str, code: str) -> None:
    Clashes(install())
    try:
        # Notes about dropped options are no part of the answer.
        new_test.check(Channel(lambda event: None), path, name, code)
    except new_test.InvalidTest as error:
        channel.output(str(error))
    except (SyntaxError, ValueError, OSError) as error:
        channel.output(f"A test cannot be added to {path}: {tidy(str(error))}")


_JOBS: dict[str, Callable[..., None]] = {
    each.__name__: each
    for each in (
        run_tests,
        check_syntax,
        search,
        split_bodies,
        check_new_test,
        run_python,
        run_child,
        locate_fault,
        search_fixes,
        try_half,
    )
}
