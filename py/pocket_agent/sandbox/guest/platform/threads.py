"""What the standard library's threads are built on, `_thread`, `time.sleep` and signals, on the scheduler."""

import _thread
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from .refusals import refusals
from .scheduler import Handle, real_set_handler, real_sleep, scheduler

_RealLock = _thread.LockType
_real_kill = os.kill
_to_join: list[Handle] = []


class Lock:
    """Events, semaphores, barriers, queues and futures all wait through this."""

    def __init__(self) -> None:
        self._lock, self._wanted, self._won_at = _RealLock(), 0, -1.0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if timeout != -1 and (timeout < 0 or not blocking):
            self._lock.acquire(blocking, timeout)  # For its error.
        # A thread that has had its turn with the lock does not get it back before those who wait.
        is_free = not (blocking and self._wanted) or self._won_at == scheduler.now
        while not (is_free and self._lock.acquire(blocking=False)):
            if not blocking:
                return False
            self._wanted += 1
            try:
                is_free = scheduler.wait(lambda: not self._lock.locked(), None if timeout == -1 else timeout)
            finally:
                self._wanted -= 1
            if not is_free:
                return False
            self._won_at = scheduler.now
        return True

    __enter__ = acquire

    def release(self) -> None:
        self._lock.release()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def locked(self) -> bool:
        return self._lock.locked()

    def _at_fork_reinit(self) -> None:
        self._lock = _RealLock()

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle '_thread.lock' object")


class _Sleep:
    """Like the built-in function, this does not become a method in a class, and is pickled by its name."""

    __module__ = "time"

    def __init__(self) -> None:
        self.__name__ = self.__qualname__ = "sleep"

    def __call__(self, seconds: float, /) -> None:
        if isinstance(seconds, int | float) and seconds >= 0:
            scheduler.wait(bool, seconds)
        else:
            real_sleep(seconds)

    def __reduce__(self) -> str:
        return "sleep"


def _start(function: Callable[[], object], handle: Handle | None = None, daemon: bool = True) -> Handle:
    refusals.note("Threads took turns in a fixed order, so a race between them may not have shown.")
    scheduler.start(handle := handle or Handle(), function)
    if not daemon:
        _to_join.append(handle)
    return handle


def _start_new(function: Any, args: tuple[object, ...], kwargs: Mapping[str, object] | None = None) -> int:
    return _start(partial(function, *args, **kwargs or {})).ident


def _join_started() -> None:
    while _to_join:
        _to_join.pop().join()


def _set_handler(number: int, handler: object) -> object:
    if scheduler.current is not scheduler.main:
        raise ValueError("signal only works in main thread of the main interpreter")
    return real_set_handler(number, handler)


def _in_main(send: Callable[..., object], *args: object) -> None:
    if scheduler.current is scheduler.main:
        send(*args)
    else:
        scheduler.for_main.append(partial(send, *args))


def _kill(pid: int, number: int) -> None:
    if pid != os.getpid():
        _real_kill(pid, number)
    elif number:
        signal.raise_signal(number)


def join_all() -> None:
    """As Python does at the end of a script."""
    vars(threading)["_shutdown"]()


def adapt() -> None:
    scheduler.main.ident = _thread.get_ident()
    real_get_ident = _thread.get_ident

    def get_ident() -> int:
        return scheduler.current.ident

    # A real lock would stop the whole worker if it were held by a thread that is paused.
    for names in [vars(module) for module in sys.modules.values() if type(module) is ModuleType]:
        for name, value in names.items():
            if type(value) is _RealLock:
                names[name] = Lock()
            elif value is real_get_ident:
                names[name] = get_ident

    both = {"get_native_id": get_ident, "_ThreadHandle": Handle}
    vars(threading).update(
        both,
        Lock=Lock,
        _allocate_lock=Lock,
        _CRLock=type("RLock", (vars(threading)["_PyRLock"],), {"__module__": "_thread"}),
        _start_joinable_thread=_start,
        _thread_shutdown=_join_started,
    )
    vars(_thread).update(
        both,
        LockType=Lock,
        allocate_lock=Lock,
        start_joinable_thread=_start,
        start_new_thread=_start_new,
        interrupt_main=partial(_in_main, _thread.interrupt_main),
    )
    threading.Thread.native_id = threading.Thread.ident  # type: ignore[method-assign]
    vars(signal)["raise_signal"] = partial(_in_main, signal.raise_signal)
    vars(sys.modules["_signal"])["signal"], vars(os)["kill"] = _set_handler, _kill
    vars(queue)["SimpleQueue"] = vars(queue)["_PySimpleQueue"]
    vars(time)["sleep"] = _Sleep()
