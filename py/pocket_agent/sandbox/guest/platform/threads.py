"""The standard library's threads, locks and thread pools, on the scheduler."""

import _thread
import _threading_local
import asyncio
import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

from .scheduler import Overlap, scheduler

_idents = itertools.count(1001)
_private: Any = threading


class Lock:
    """Events, semaphores, barriers, queues and futures all wait through this."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if blocking and self._lock.locked():
            scheduler.wait(lambda: not self._lock.locked(), None if timeout == -1 else timeout)
        return self._lock.acquire(blocking=False)

    __enter__ = acquire

    def release(self) -> None:
        self._lock.release()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def locked(self) -> bool:
        return self._lock.locked()

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle '_thread.lock' object")

    __class__ = property(lambda self: _thread.LockType)


class _Sleep:
    """Like the built-in function, this does not become a method in a class, and is pickled by its name."""

    __module__ = "time"

    def __init__(self) -> None:
        self.__name__ = self.__qualname__ = "sleep"

    def __call__(self, seconds: float, /) -> None:
        scheduler.sleep(seconds)

    def __reduce__(self) -> str:
        return "sleep"


def _wait_for_notice(self: Any, timeout: float | None = None) -> bool:
    """As `Condition.wait`, but a thread that is stopped stays listed, which shows whether it is missed."""
    if not self._is_owned():
        raise RuntimeError("cannot wait on un-acquired lock")
    (notice := Lock()).acquire()
    self._waiters.append(notice)
    state = self._release_save()
    try:
        scheduler.wait(lambda: not notice.locked(), timeout)
    finally:
        self._acquire_restore(state)
    if notice.locked():
        self._waiters.remove(notice)
    return not notice.locked()


class _Handle:
    """What a `Thread` knows of the system's thread."""

    has_ended = False

    def is_done(self) -> bool:
        return self.has_ended

    def join(self, timeout: float | None = None) -> None:
        scheduler.wait(self.is_done, timeout)


def _start(bootstrap: Any, **_: object) -> None:
    thread = bootstrap.__self__
    thread._ident = next(_idents)
    thread._started.set()
    del _private._limbo[thread]
    _schedule(thread)


def _schedule(thread: Any) -> None:
    thread._os_thread_handle.has_ended = False
    _private._active[thread.ident] = thread
    scheduler.start(thread, partial(_run, thread))


def _run(thread: Any) -> None:
    try:
        thread._context.run(thread.run)
    except Overlap:
        return  # It stays alive, as a real thread would.
    except BaseException:
        thread._invoke_excepthook(thread)
    thread._os_thread_handle.has_ended = True
    _private._active.pop(thread.ident, None)
    if isinstance(thread, _PoolWorker) and not thread.pool._work_queue.empty():
        _schedule(thread)


class _PoolWorker(threading.Thread):
    """Does one task and ends, since it could not wait for the next. It is run again as the same thread."""

    def __init__(self, pool: Any) -> None:
        super().__init__(name=f"{pool._thread_name_prefix}_{len(pool._threads)}")
        self.pool = pool
        self._tasks = pool._create_worker_context()
        self._initialize: Callable[[], object] | None = self._tasks.initialize

    def run(self) -> None:
        initialize, self._initialize = self._initialize, None
        try:
            if initialize:
                initialize()
        except Exception:
            logging.getLogger("concurrent.futures").critical("Exception in initializer:", exc_info=True)
            self.pool._initializer_failed()
        work = None if self.pool._work_queue.empty() else self.pool._work_queue.get()  # None: shut down.
        if work and work.future.set_running_or_notify_cancel():
            try:
                result = self._tasks.run(work.task)
            except Overlap:
                raise
            except BaseException as error:
                work.future.set_exception(error)
            else:
                work.future.set_result(result)


def _find_worker(pool: Any) -> None:
    if idle := [worker for worker in pool._threads if not worker.is_alive()]:
        _schedule(min(idle, key=lambda worker: worker.ident))
    elif len(pool._threads) < pool._max_workers:
        pool._threads.add(worker := _PoolWorker(pool))
        worker.start()


class _LoopOfThread(_threading_local.local):
    _loop = None


def join_all() -> None:
    """As Python does at the end of a script."""
    scheduler.wait(
        lambda: all(each.daemon or each is threading.main_thread() for each in threading.enumerate()), None
    )


def adapt() -> None:
    vars(threading).update(
        Lock=Lock,
        _CRLock=None,
        local=_threading_local.local,
        get_ident=scheduler.get_ident,
        get_native_id=scheduler.get_ident,
        _ThreadHandle=_Handle,
        _start_joinable_thread=_start,
    )
    threading.Condition.wait = _wait_for_notice  # type: ignore[method-assign]
    ThreadPoolExecutor._adjust_thread_count = _find_worker  # type: ignore[method-assign,assignment]
    vars(queue)["SimpleQueue"] = vars(queue)["_PySimpleQueue"]
    vars(asyncio.events)["_BaseDefaultEventLoopPolicy"]._Local = _LoopOfThread
    vars(time)["sleep"] = _Sleep()
