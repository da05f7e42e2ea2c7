"""Where a browser's Python differs from the one at home: what can be mended, and what cannot."""

import asyncio
import errno
import functools
import importlib.util
import inspect
import itertools
import os
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from .channel import ROOT

_MAX_WRAPPERS = 100
_MISSING_MODULES = """
    _curses _curses_panel _dbm _gdbm _hashlib _interpchannels _interpqueues _interpreters _multiprocessing
    _posixshmem _posixsubprocess _pydecimal _ssl _tkinter _uuid curses dbm ensurepip fcntl grp idlelib pwd
    pydoc_data readline resource ssl syslog termios tkinter turtle turtledemo venv
"""
_MISSING_NAMES = {
    "hashlib": "pbkdf2_hmac scrypt",
    "os": """chroot fork forkpty getegid geteuid getgid getgroups getloadavg getpgid getpgrp getpriority
        getsid getuid getxattr killpg link listxattr mkfifo mknod nice openpty pipe2 posix_spawn
        register_at_fork sched_getaffinity sendfile setegid seteuid setgid setpgid setsid setuid
        setxattr wait3 wait4""",
    "select": "epoll",
    "signal": "alarm getitimer pause pthread_kill pthread_sigmask setitimer sigwait",
    "socket": "AF_UNIX",
    "time": "pthread_getcpuclockid thread_time thread_time_ns tzset",
}


class _SleepingSelector:
    def select(self, timeout: float | None) -> list[object]:
        # With no timer set, nothing could ever wake this loop. The test's time limit ends the wait.
        time.sleep(1 if timeout is None else timeout)
        return []


class _EventLoop(asyncio.BaseEventLoop):
    """Pyodide's own loop is the browser's, so it cannot run until something is complete."""

    _selector = _SleepingSelector()

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def _make_socket_transport(self, *args: object, **kwargs: object) -> NoReturn:
        _refuse("the network")()

    async def _make_subprocess_transport(self, *args: object, **kwargs: object) -> NoReturn:
        _refuse("processes")()


def _plain_lru_cache() -> Any:
    """The C version recurses on the browser's stack, which gives out at a depth of about 240."""
    spec = importlib.util.find_spec("functools")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    accelerator = sys.modules["_functools"]
    sys.modules["_functools"] = None  # type: ignore[assignment]
    try:
        spec.loader.exec_module(module)
    finally:
        sys.modules["_functools"] = accelerator
    return module._lru_cache_wrapper


_lru_cache_wrapper = _plain_lru_cache()
_unwrap = inspect.unwrap
_read = os.read


def _short_unwrap(func: Any, *, stop: Callable[[Any], object] | None = None) -> Any:
    """`mock.call` makes up one `__wrapped__` after another, and freeing a long chain kills the worker."""
    depth = itertools.count()

    def should_stop(wrapper: Any) -> object:
        if next(depth) > _MAX_WRAPPERS:
            raise ValueError(f"wrapper loop when unwrapping {func!r}")
        return stop and stop(wrapper)

    return _unwrap(func, stop=should_stop)


def _read_or_refuse(fd: int, length: int, /) -> bytes:
    """Emscripten's pipes never wait and never end. At home, a blocking read cannot raise this error."""
    try:
        return _read(fd, length)
    except BlockingIOError:
        if not os.get_blocking(fd):
            raise
    return _refuse("blocking pipes")()


def adapt() -> None:
    """Only for a worker: the page starts from the same snapshot, and needs Pyodide's loop."""
    sys.setrecursionlimit(2000)
    vars(functools)["_lru_cache_wrapper"] = _lru_cache_wrapper
    vars(inspect)["unwrap"] = _short_unwrap

    time.sleep = getattr(time.sleep, "__wrapped__", time.sleep)
    asyncio.run = asyncio.runners.run
    asyncio._set_running_loop(None)
    vars(asyncio).update(SelectorEventLoop=_EventLoop, EventLoop=_EventLoop)
    vars(asyncio)["unix_events"]._DefaultEventLoopPolicy._loop_factory = _EventLoop
    vars(asyncio.events)["_event_loop_policy"] = None

    # Left alone, these hang or report a failure that looks like the project's.
    vars(os).update(system=_refuse("processes"), read=_read_or_refuse)
    for name in ("bind", "connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, _refuse("the network"))
    vars(socket)["socketpair"] = _refuse("the network")


def _refuse(what: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise OSError(errno.ENOTSUP, f"emscripten does not support {what}.")

    return refuse


def lacking(error: BaseException) -> str:
    """What a browser lacks, if that is the cause of this error."""
    match error:
        case RuntimeError(args=("can't start new thread",)):
            return "threads"
        case OSError(errno=errno.ENOTSUP | errno.ENOSYS, strerror=str(text)):
            what = text.partition("does not support ")[2].rstrip(".")
            return what or "a system call"
        case ImportError(path=str(path)) if path.startswith(f"{ROOT}/"):
            return ""  # The project has a module of its own by a name such as `dbm` or `resource`.
        case ImportError(name=str(name)) if name in _MISSING_MODULES.split():
            return "processes" if "process" in name else f"the {name} module"
        case ImportError(name=str(module)) if _is_missing(module, name := getattr(error, "name_from", "")):
            return f"{module}.{name}"
        case AttributeError(name=str(name)) if _is_missing(
            module := getattr(error.obj, "__name__", ""), name
        ):
            return f"{module}.{name}"
    return ""


def _is_missing(module: object, name: object) -> bool:
    return isinstance(module, str) and name in _MISSING_NAMES.get(module, "").split()
