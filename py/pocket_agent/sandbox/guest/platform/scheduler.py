"""Runs threads one at a time, on the only stack that there is.

A thread that is started joins a queue. Whoever waits runs the next in the queue, as an ordinary call. So a
thread cannot be paused for the one beneath it on the stack: it runs to its end, or it is stopped for good.
The clock here counts only the seconds that were asked for, so each run makes the same choices.
"""

import asyncio
import inspect
import math
import re
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from signal import SIGURG, signal
from types import FrameType
from typing import NoReturn

import pytest

from ..channel import GUEST, ROOT
from .refusals import refusals

OVERLAP = "threads that overlap"
MAX_DELAY = 1.0
"""For so many seconds, a thread may keep another waiting."""
TICK = 0.1
"""static/sandbox/limits.js sends a signal this often, to a test that has been running for a while."""
MAX_NESTED = 64

_MACHINERY = (GUEST, "_pytest", "importlib", "threading", "_threading", "queue", "concurrent")
_READS_A_CLOCK = r"\b(time|monotonic|perf_counter|now)(_ns)?\(\)"
_Timer = threading.Timer
_sleep = getattr(time.sleep, "__wrapped__", time.sleep)


class Overlap(BaseException):
    """Ends a thread that only another could help. No `except Exception` catches this."""

    def __str__(self) -> str:
        return "this waits for a thread that cannot go on."


@dataclass(eq=False)
class _Wait:
    thread: threading.Thread
    is_over: Callable[[], object]
    until: float
    over_since: float = math.inf

    def due(self, now: float) -> float:
        """When a real thread would go on."""
        self.over_since = min(self.over_since, now) if self.is_over() else math.inf
        return min(self.until, self.over_since)


Work = Callable[[], None]


class Scheduler:
    def __init__(self) -> None:
        self._current = threading.main_thread()
        self._now = 0.0
        self._began = 0.0
        """When the current thread left the queue."""
        self._queue: deque[tuple[threading.Thread, Work]] = deque()
        self._queue_delay = 0.0
        """For how long this test has slept while the queue had threads that could have run."""
        self._timers: list[tuple[_Wait, Work]] = []
        """Kept out of the queue until they are due, since most are cancelled."""
        self._beneath: list[_Wait] = []
        self._stopped: list[_Wait] = []
        self._stopped_by_earlier_tests: list[_Wait] = []
        self._has_started_any = False

    def get_ident(self) -> int | None:
        return self._current._ident  # type: ignore[attr-defined,no-any-return]

    def start(self, thread: threading.Thread, work: Work) -> None:
        if not self._has_started_any:
            self._has_started_any = True
            refusals.channel.note("Threads ran one at a time, so no test can have seen a race between them.")
            signal(SIGURG, self._tick)
        if isinstance(thread, _Timer):
            self._timers.append((_Wait(thread, thread.finished.is_set, self._now + thread.interval), work))
        else:
            self._queue.append((thread, work))

    def wait(self, is_over: Callable[[], object], timeout: float | None) -> bool:
        """False if the time ran out."""
        wait = self._wait(math.inf if timeout is None else timeout, is_over)
        self._run_others(wait)
        if is_over():
            return True
        self._idle(wait)
        if any(other.is_over() for other in self._stopped_by_earlier_tests):
            refusals.hint(OVERLAP, "A thread cannot be paused here, so one of an earlier test's was ended.")
        return False

    def sleep(self, seconds: float, /) -> None:
        if not (self._has_started_any and isinstance(seconds, int | float) and seconds >= 0):
            _sleep(seconds)
            return
        wait = self._wait(seconds)
        # A thread may sleep with a lock held, for which the next would then be stopped.
        if not self._beneath or wait.until - self._began > MAX_DELAY:
            self._run_others(wait)
        self._idle(wait)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None]:
        try:
            yield
        finally:
            self._finish()

    def _finish(self) -> None:
        """Threads that nobody waited for get as far as they can at once, and not in some later test."""
        self._queue += [(wait.thread, work) for wait, work in self._timers]
        self._timers = []
        self._run_others(self._wait(-math.inf))
        for wait in self._stopped:
            vars(threading)["_active"].pop(wait.thread.ident, None)
        self._stopped_by_earlier_tests += self._stopped
        self._stopped, self._queue_delay = [], 0.0

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if not (call.excinfo and self._has_started_any):
            return
        is_missed = any(wait.due(self._now) <= self._now for wait in self._stopped)
        if is_missed or (self._queue_delay and _reads_a_clock(call.excinfo.value)):
            refusals.mark_unsupported(OVERLAP)
        elif self._stopped:
            refusals.hint(OVERLAP, "A thread cannot be paused here, so one that had to wait was ended.")
        elif self._queue or self._queue_delay:
            refusals.hint(OVERLAP, "Threads run one at a time here, and only when another waits or sleeps.")

    def _wait(self, seconds: float, is_over: Callable[[], object] = lambda: False) -> _Wait:
        return _Wait(self._current, is_over, self._now + seconds)

    def _run_others(self, wait: _Wait) -> None:
        while not wait.is_over() and len(self._beneath) < MAX_NESTED and self._has_next(wait):
            began, loop = self._began, asyncio._get_running_loop()
            task = loop and asyncio.tasks._swap_current_task(loop, None)  # type: ignore[attr-defined]
            asyncio._set_running_loop(None)
            self._beneath.append(wait)
            (self._current, work), self._began = self._queue.popleft(), self._now
            try:
                work()
            finally:
                self._current, self._began = self._beneath.pop().thread, began
                asyncio._set_running_loop(loop)
                if task:
                    asyncio.tasks._swap_current_task(loop, task)  # type: ignore[attr-defined]

    def _has_next(self, wait: _Wait) -> bool:
        if self._timers and not self._queue:
            first, work = timer = min(self._timers, key=lambda timer: timer[0].due(self._now))
            if first.due(self._now) <= wait.until:
                self._timers.remove(timer)
                self._queue.append((first.thread, work))
        return bool(self._queue)

    def _idle(self, wait: _Wait) -> None:
        """Nothing that can run will end this wait, so only time passes."""
        self._check(wait)
        seconds = max(0.0, wait.until - self._now)
        if self._queue:
            self._queue_delay += seconds
            if self._queue_delay > MAX_DELAY:  # It may never end within its time limit.
                refusals.mark_unsupported(OVERLAP)
        while seconds == math.inf:  # A deadlock, as with real threads.
            _sleep(1)
        self._now += seconds
        _sleep(seconds)

    def _check(self, wait: _Wait) -> None:
        """Would another real thread go on before this wait ends? If so, this one must not last long."""
        is_endless = wait.until == math.inf
        others = self._beneath + self._stopped + (self._stopped_by_earlier_tests if is_endless else [])
        due = min((other.due(self._now) for other in others), default=math.inf)
        is_too_long = wait.until > due + MAX_DELAY
        if self._beneath and (is_endless or is_too_long):
            self._stop(wait)
        if due < wait.until:
            refusals.mark_unsupported(OVERLAP)
        if is_too_long:
            raise Overlap

    def _stop(self, wait: _Wait) -> NoReturn:
        """That alone does not make the test unsupported: it may never need this thread."""
        has_caught_it = any(other.thread is wait.thread for other in self._stopped)
        if has_caught_it or len(self._beneath) == MAX_NESTED:
            refusals.mark_unsupported(OVERLAP)
        self._stopped.append(wait)
        raise Overlap

    def _tick(self, number: int, frame: FrameType | None) -> None:
        """Code that never waits may be spinning until another thread has done something."""
        if not _can_switch_at(frame):
            return
        self._now += TICK
        if not self._beneath:
            self._run_others(self._wait(0))
        elif self._queue and self._now - self._began > MAX_DELAY:
            # It is never due: two loops without end are likelier a bug than two threads that take turns.
            refusals.hint(OVERLAP, "Threads run one at a time here, and one of them never waited.")
            self._run_others(self._wait(math.inf))
        self._check(self._wait(0))


def _can_switch_at(frame: FrameType | None) -> bool:
    """In the project's code or what that has called, but not halfway through the machinery."""
    for each, _ in traceback.walk_stack(frame):
        if each.f_code.co_filename.startswith(f"{ROOT}/"):
            return True
        if str(each.f_globals.get("__name__")).startswith(_MACHINERY):
            break
    return False


def _reads_a_clock(error: BaseException) -> bool:
    codes = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    with suppress(OSError):
        sources = (inspect.getsource(code) for code in codes if code.co_filename.startswith(f"{ROOT}/"))
        return any(re.search(_READS_A_CLOCK, source) for source in sources)
    return False


scheduler = Scheduler()
