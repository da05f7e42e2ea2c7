"""Where a browser's Python differs from native Python: what can be patched, and what cannot."""

import asyncio
import errno
import functools
import inspect
import itertools
import locale
import os
import re
import shutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..channel import PACKAGES, ROOT
from . import missing, processes, programs, sqlite, threads, wakeup
from .refusals import refusals, refuse
from .scheduler import scheduler

_MAX_WRAPPERS = 100
_NO_ATTRIBUTE = r"module '(\w+)'.* attribute '(\w+)'"
"""As Python, `mock.patch` and `monkeypatch` each say it."""
_PLATFORM = r"(?i)\b(platform|operating system|emscripten|pyodide)\b"


class _EventLoop(asyncio.BaseEventLoop):
    """Pyodide's own loop is the browser's, so it cannot run until something is complete."""

    def __init__(self) -> None:
        super().__init__()
        self._selector, self._is_woken = self, False

    def select(self, timeout: float | None) -> list[object]:
        """With no sockets, only a thread can wake the loop."""
        scheduler.wait(lambda: self._is_woken, timeout)
        self._is_woken = False
        return []

    def _write_to_self(self) -> None:
        self._is_woken = True

    def _process_events(self, events: object) -> None:
        pass

    def add_signal_handler(self, sig: int, callback: Callable[..., object], *args: object) -> None:
        signal.signal(sig, lambda *_: self.call_soon_threadsafe(callback, *args))

    def remove_signal_handler(self, sig: int) -> bool:
        usual = signal.default_int_handler if sig == signal.SIGINT else signal.SIG_DFL
        return signal.signal(sig, usual) != usual

    sock_connect = create_unix_connection = create_unix_server = refuse("the network")
    _make_socket_transport = add_reader = add_writer = refuse("the network")  # type: ignore[assignment]
    _make_subprocess_transport = refuse("asyncio's subprocesses")
    _make_read_pipe_transport = _make_write_pipe_transport = refuse("blocking pipes")


def _plain_lru_cache() -> Any:
    """The C version recurses on the browser's stack, which gives out at a depth of about 240."""
    # Tracers pass over code with such a file name, as they do C. Hypothesis's would trace itself for ever.
    code = compile(inspect.getsource(functools), "<frozen functools>", "exec", dont_inherit=True)
    accelerator = sys.modules["_functools"]
    sys.modules["_functools"] = None  # type: ignore[assignment]
    try:
        exec(code, names := {"__name__": "functools"})
    finally:
        sys.modules["_functools"] = accelerator
    return names["_lru_cache_wrapper"]


_lru_cache_wrapper = _plain_lru_cache()
_unwrap = inspect.unwrap
_read, _pipe = os.read, os.pipe
_setlocale = vars(locale)["_setlocale"]


def _short_unwrap(func: Any, *, stop: Callable[[Any], object] | None = None) -> Any:
    """`mock.call` makes up one `__wrapped__` after another, and freeing a long chain kills the worker."""
    depth = itertools.count()

    def should_stop(wrapper: Any) -> object:
        if next(depth) > _MAX_WRAPPERS:
            raise ValueError(f"wrapper loop when unwrapping {func!r}")
        return stop and stop(wrapper)

    return _unwrap(func, stop=should_stop)


def _read_or_refuse(fd: int, length: int, /) -> bytes:
    """Emscripten's pipes never wait and never end. Natively, a blocking read cannot raise this error."""
    try:
        return _read(fd, length)
    except BlockingIOError:
        if not os.get_blocking(fd):
            raise
    return refuse("blocking pipes")()


def _pipe_and_report() -> tuple[int, int]:
    refusals.report("blocking pipes")
    return _pipe()


def _set_locale_or_report(category: int, name: str | None = None) -> Any:
    """Any name is accepted, but each has the rules of C."""
    if re.match(r"[a-z]+_", name or ""):
        refusals.report(f"locales such as {name!s:.40}")
    return _setlocale(category, name)


def _only_local(look_up: Callable[..., Any]) -> Callable[..., Any]:
    """Emscripten makes up an address for any name."""

    @functools.wraps(look_up)
    def look_up_or_refuse(host: Any, *args: Any, **kwargs: Any) -> Any:
        name = os.fsdecode(host or "")
        name = "127.0.0.1" if name in ("localhost", socket.gethostname()) else name
        if ":" not in name and name.strip("0123456789."):
            refuse("the network")()
        return look_up(name or host, *args, **kwargs)

    return look_up_or_refuse


def adapt() -> None:
    """Only for a worker: the page starts from the same snapshot, and needs Pyodide's loop."""
    sys.setrecursionlimit(2000)
    vars(functools)["_lru_cache_wrapper"] = _lru_cache_wrapper
    vars(inspect)["unwrap"] = _short_unwrap
    # Pyodide's is the root folder, so that Flask, for one, would take every file for an installed one.
    sys.prefix = sys.exec_prefix = PACKAGES.removesuffix("/site-packages")
    missing.adapt()
    threads.adapt()
    processes.adapt()
    sqlite.adapt()
    wakeup.adapt()

    asyncio.run = asyncio.runners.run
    asyncio._set_running_loop(None)
    vars(asyncio).update(SelectorEventLoop=_EventLoop, EventLoop=_EventLoop)
    vars(asyncio)["unix_events"]._DefaultEventLoopPolicy._loop_factory = _EventLoop
    vars(asyncio.events)["_event_loop_policy"] = None

    # Left alone, these hang, or fail in a way that looks like the project's fault.
    vars(os).update(read=_read_or_refuse, pipe=_pipe_and_report)
    vars(shutil)["which"] = programs.which
    vars(locale)["_setlocale"] = _set_locale_or_report
    for name in ("bind", "connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, refuse("the network"))
    socket.socket.setsockopt = lambda *args: None  # type: ignore[method-assign]
    for name in ("getaddrinfo", "gethostbyname"):
        setattr(socket, name, _only_local(getattr(socket, name)))

    # urllib3 would swap its sockets for the browser's requests, which no mock of a socket sees.
    sys.modules["urllib3.contrib.emscripten"] = unused = ModuleType("urllib3.contrib.emscripten")
    vars(unused)["inject_into_urllib3"] = lambda: None


def lacking(error: BaseException) -> str:
    """What a browser lacks, if that is the cause of this error."""
    match error:
        case FileNotFoundError(lacking=str(what)):  # type: ignore[misc]
            return what
        case OSError(errno=errno.ENOTSUP | errno.ENOSYS, strerror=str(text)):
            what = text.partition("does not support ")[2].rstrip(".")
            return what or "a system call"
        case OSError(args=("out of pty devices",)):
            return "terminals"
        case NotImplementedError(args=("SSL is not supported in Pyodide",)):
            return "TLS"
        case _ if type(error).__name__ == "JsException" and "NetworkError" in str(error):
            return "the network"
        case ImportError(path=str(path)) if path.startswith(f"{ROOT}/"):
            return ""  # The project has a module of its own by a name such as `dbm` or `resource`.
        case ImportError(name=str(name)) if name.partition(".")[0] in missing.MODULES:
            return "processes" if "process" in name else f"the {name} module"
        case ImportError(name=str(module)) if missing.is_missing(
            module, name := getattr(error, "name_from", "")
        ):
            return f"{module}.{name}"
        case AttributeError() if (found := re.search(_NO_ATTRIBUTE, str(error))) and missing.is_missing(
            *found.groups()
        ):
            return ".".join(found.groups())
        case NotImplementedError() if found := re.match(r"(\S+)\(\) .* on this system", str(error)):
            return found[1]
        case ImportError() | OSError() | RuntimeError() if package := _package_that_rejects_us(error):
            return f"a platform that {package} runs on"
    return ""


def _package_that_rejects_us(error: BaseException) -> str:
    """Such as trio, which checks the platform as it is imported."""
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not (codes and codes[-1].co_name == "<module>" and re.search(_PLATFORM, str(error))):
        return ""
    package = re.match(rf"{PACKAGES}/(\w+)", codes[-1].co_filename)
    return package[1] if package else ""
