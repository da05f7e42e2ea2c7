"""`subprocess.Popen`, for Python alone. static/sandbox/processes.js runs the child, whose job is in child.py.

A child cannot run beside its parent. It runs to its end once the parent waits for it or reads from it, and
its pipes are files.
"""

import itertools
import os
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from json import dumps  # Bound now, because tests patch `json`.
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from . import programs, worker
from .refusals import refusals, refuse
from .scheduler import scheduler

OVERLAP = "a process that runs beside the test"
TIMED_OUT = 128 + signal.SIGKILL
"""The exit status of a child that has ended itself because its time was up."""

_pids = itertools.count(100)
_real_get_handles = vars(subprocess.Popen)["_get_handles"]
unrun: dict[int, dict[str, Any]] = {}
"""The request for each child that is yet to run, by its pid."""
_PIPE_BYTES = 65536
_PATIENCE = 5


class Children:
    """The pytest plugin that knows whether a test's children have run as they would natively."""

    def __init__(self) -> None:
        self.lacking = ""
        """If they have not, then even a pass shows nothing."""
        self.seeds: set[str | None] = set()
        self._of_fixtures: set[int] = set()

    def note_overlap(self) -> None:
        """Makes the test `unsupported`, whether it passes or fails."""
        self.lacking = OVERLAP
        refusals.mark_unsupported(OVERLAP)

    def pytest_runtest_logstart(self) -> None:
        self.lacking, self.seeds = "", set()

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and unrun:
            refusals.mark_unsupported(OVERLAP)
        if call.when == "setup":
            self._of_fixtures = set(unrun)
        elif call.when == "teardown":
            for pid in unrun.keys() - self._of_fixtures:
                _forget(pid)


children = Children()


def _file_as_pipe() -> tuple[int, int]:
    with tempfile.NamedTemporaryFile() as file:
        return os.open(file.name, os.O_RDONLY), os.open(file.name, os.O_WRONLY)


class _Popen:
    """These methods replace Popen's own."""

    def _get_handles(self: Any, *streams: object) -> object:
        with mock.patch("os.pipe", _file_as_pipe):
            return _real_get_handles(self, *streams)

    def _execute_child(self: Any, args: Any, executable: Any, *settings: Any) -> None:
        before_exec, _, passed_fds, cwd, env, _, _, shell, *ends = settings[:14]
        words = [os.fsdecode(x) for x in ([args] if isinstance(args, str | bytes | os.PathLike) else args)]
        words = programs.split_command(words[0]) if shell else words
        folder = str(Path(os.fsdecode(cwd or ".")).absolute())
        os.listdir(folder)  # noqa: PTH208 (for its error)
        command = programs.python_arguments(
            os.fsdecode(executable or words[0]), folder, os.get_exec_path(env)
        )
        if before_exec or passed_fds:
            refuse("preexec_fn or pass_fds")()
        worker.job.need_multitasking()
        refusals.hint(
            OVERLAP, "A child process runs to its end here, and the test waits for that.", "timeout"
        )
        self.pid, self._child_created = next(_pids), True
        self._began = scheduler.now
        unrun[self.pid] = {
            "pid": self.pid,
            "arguments": command + words[1:],
            "folder": folder,
            "variables": {
                os.fsdecode(k): os.fsdecode(v) for k, v in (os.environ if env is None else env).items()
            },
            "streams": [os.dup(own if fd < 0 else fd) for own, fd in enumerate((ends[0], ends[3], ends[5]))],
        }
        self._close_pipe_fds(*ends)
        _call_first(
            partial(_run_unawaited, self), (self.stdout, self.stderr), "read", "readall", "readinto", "fileno"
        )

    def _internal_poll(self: Any, _deadstate: object = None) -> object:
        """Only for a child that the test has let go of."""
        _forget(self.pid)
        return self.returncode

    def poll(self: Any) -> object:
        if self.pid in unrun:
            refusals.hint(OVERLAP, "A child process runs to its end here as soon as it is polled.")
        _run_unawaited(self)
        return self.returncode

    def _wait(self: Any, timeout: float | None) -> object:
        if self.pid in unrun:
            pipes = [pipe for pipe in (self.stdout, self.stderr) if pipe and not pipe.closed]
            _run(self, timeout)
            is_full = any(os.fstat(pipe.fileno()).st_size > _PIPE_BYTES for pipe in pipes)
            if is_full or (self.stdin and not self.stdin.closed):  # Natively, the child may be stuck.
                children.lacking = "pipes that block"
        self._is_reaped = True
        return refuse(OVERLAP)() if self.returncode is None else self.returncode

    def communicate(self: Any, input: object = None, timeout: float | None = None) -> tuple[object, ...]:
        if self.stdin and not self.stdin.closed:
            self._stdin_write(input)
        try:
            _run(self, timeout)
        except subprocess.TimeoutExpired as error:
            pipes = self.stdout, self.stderr
            error.output, error.stderr = ((x and os.pread(x.fileno(), 2**23, 0)) or None for x in pipes)
            raise
        self._wait(None)
        if not hasattr(self, "_output"):
            self._output = tuple(pipe and _drain(pipe) for pipe in (self.stdout, self.stderr))
        return tuple(self._output)

    def send_signal(self: Any, sig: int) -> None:
        _forget(self.pid)
        if self.returncode is None:
            self.returncode = -sig
        elif not hasattr(self, "_is_reaped"):  # Natively, it may have been running still.
            refusals.mark_unsupported(OVERLAP)


def _forget(pid: int) -> None:
    if request := unrun.pop(pid, None):
        children.note_overlap()
        _close(request["streams"])


def _run_unawaited(process: Any) -> None:
    """The test only reads or polls, so the child may be one that never ends, such as a server."""
    try:
        _run(process, _PATIENCE)
    except subprocess.TimeoutExpired:
        children.note_overlap()


def _run(process: Any, timeout: float | None = None) -> None:
    if not (request := unrun.pop(process.pid, None)):
        return
    if scheduler.now > process._began:  # The test has waited meanwhile, as it would for a child at work.
        refusals.mark_unsupported(OVERLAP)
    elif unrun:
        refusals.hint("in turn", "Child processes run one after another here.")
    children.seeds.add(request["variables"].get("PYTHONHASHSEED"))
    if len(children.seeds) > 1:
        children.lacking = "a choice of PYTHONHASHSEED"
    given, began = request["streams"], time.monotonic()
    # Outside a test run, the worker's own output goes nowhere, and `sys.stdout` is what is read.
    reader, writer = _file_as_pipe()
    streams = [
        writer if n and stat.S_ISCHR(os.fstat(fd).st_mode) and os.path.sameopenfile(fd, n) else fd
        for n, fd in enumerate(given)
    ]
    settings = {"job": "run_child", "multitasking": True, "timeout": timeout, "watching": worker.job.watching}
    status = worker.spawn(dumps(request | settings | {"streams": streams}))
    _close([*given, writer])
    with os.fdopen(reader, errors="replace") as printed:
        if text := printed.read():
            sys.stdout.write(text)
    scheduler.give_way()
    _call_first(refuse(OVERLAP), [process.stdin], "write")
    if status == -signal.SIGSEGV:
        refusals.hint("child", "A child process has crashed, most likely as the browser's stack is small.")
    if status == TIMED_OUT and timeout is not None and time.monotonic() - began >= timeout:
        refusals.hint("slow child", "A child process timed out, and Python starts more slowly here.")
        raise subprocess.TimeoutExpired(process.args, timeout)
    process.returncode = status


def _call_first(action: Callable[[], object], pipes: Sequence[Any], *methods: str) -> None:
    def both(method: Callable[..., object], *args: object) -> object:
        action()
        return method(*args)

    for pipe in filter(None, pipes):
        buffered = getattr(pipe, "buffer", pipe)
        raw = getattr(buffered, "raw", buffered)
        vars(raw).update({name: partial(both, getattr(raw, name)) for name in methods})


def _drain(pipe: Any) -> object:
    with pipe:
        return pipe.read()


def _close(fds: Sequence[int]) -> None:
    for fd in fds:
        os.close(fd)


def _system(command: str) -> int:
    return subprocess.call(command, shell=True) << 8


def adapt() -> None:
    vars(subprocess)["_can_fork_exec"] = True
    for name, method in vars(_Popen).items():
        if callable(method):
            setattr(subprocess.Popen, name, method)
    vars(os).update(dict.fromkeys(("fork", "execv", "execve"), refuse("processes")), system=_system)
    os.environ["PATH"] = programs.BIN
