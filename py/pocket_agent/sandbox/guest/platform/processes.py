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
        _call_first(partial(_run, self), (self.stdout, self.stderr), "read", "readall", "readinto", "fileno")

    def _internal_poll(self: Any, _deadstate: object = None) -> object:
        """Only for a child that the test has let go of."""
        _forget(self)
        return self.returncode

    def poll(self: Any) -> object:
        if self.pid in unrun:
            refusals.hint(OVERLAP, "A child process runs to its end here as soon as it is polled.")
        _run(self)
        return self.returncode

    def _wait(self: Any, timeout: float | None) -> object:
        _run(self, timeout)
        return refuse(OVERLAP)() if self.returncode is None else self.returncode

    def communicate(self: Any, input: object = None, timeout: float | None = None) -> tuple[object, ...]:
        if self.stdin and not self.stdin.closed:
            self._stdin_write(input)
        self._wait(timeout)
        if not hasattr(self, "_output"):
            self._output = tuple(pipe and _drain(pipe) for pipe in (self.stdout, self.stderr))
        return tuple(self._output)

    def send_signal(self: Any, sig: int) -> None:
        _forget(self)
        if self.returncode is None:
            self.returncode = -sig


def _forget(process: Any) -> None:
    if request := unrun.pop(process.pid, None):
        refusals.mark_unsupported(OVERLAP)
        _close(request["streams"])


def _run(process: Any, timeout: float | None = None) -> None:
    if not (request := unrun.pop(process.pid, None)):
        return
    if scheduler.now > process._began:  # The test has waited meanwhile, as it would for a child at work.
        refusals.mark_unsupported(OVERLAP)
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
        sys.stdout.write(printed.read())
    _call_first(refuse(OVERLAP), [process.stdin], "write")
    if status == -signal.SIGSEGV:
        refusals.hint("child", "A child process has crashed, most likely as the browser's stack is small.")
    if status == TIMED_OUT and timeout is not None and time.monotonic() - began >= timeout:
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
