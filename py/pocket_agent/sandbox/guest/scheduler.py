"""Runs threads one at a time, on the only stack that there is.

A thread that is started joins a queue. Whoever waits runs the next in the queue, as an ordinary call. So a
thread cannot be paused for the one beneath it on the stack: it runs to its end, or it is stopped for good.
The clock here counts only the seconds that were asked for, so each run makes the same choices.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from signal import SIGURG, signal
from types import FrameType

import pytest

from .channel import ROOT
from .refusals import refusals

OVERLAP = "threads that overlap"
PATIENCE = 1.0
"""For so many seconds, a thread may keep another waiting."""
NOTICEABLE = 0.1
"""Once queued threads have been kept waiting for so long in all, the test's own timing is off."""
TICK = 0.1
"""static/sandbox/limits.js sends a signal this often, to a test that has been running for a while."""
MOST_NESTED = 64

_sleep = getattr(time.sleep, "__wrapped__", time.sleep)


class Overlap(BaseException):
    """Ends a thread that only another could help. No `except Exception` catches this."""


@dataclass
class _Wait:
    thread: threading.Thread
    is_over: Callable[[], object]
    until: float
    over_since: float = math.inf

    def due(self, now: float) -> float:
        """When a real thread would go on."""
        self.over_since = min(self.over_since, now) if self.is_over() else math.inf
        return min(self.until, self.over_since)


class Scheduler:
    def __init__(self) -> None:
        self._current = threading.main_thread()
        self._now = self._began = self._queue_delay = 0.0
        self._queue: deque[tuple[threading.Thread, Callable[[], None]]] = deque()
        self._beneath: list[_Wait] = []
        self._stopped: list[_Wait] = []
        self._stopped_earlier: list[_Wait] = []
        self._has_started_any = False

    def get_ident(self) -> int | None:
        return self._current._ident  # type: ignore[attr-defined,no-any-return]

    def start(self, thread: threading.Thread, work: Callable[[], None]) -> None:
        if not self._has_started_any:
            self._has_started_any = True
            refusals.channel.note("Threads ran one at a time, so no test can have seen a race between them.")
            signal(SIGURG, self._tick)
        self._queue.append((thread, work))

    def wait(self, is_over: Callable[[], object], timeout: float | None) -> bool:
        """False if the time ran out."""
        wait = self._wait(math.inf if timeout is None else timeout, is_over)
        self._give_way(wait)
        if is_over():
            return True
        self._idle(wait)
        return False

    def sleep(self, seconds: float, /) -> None:
        if not (self._has_started_any and isinstance(seconds, int | float) and seconds >= 0):
            _sleep(seconds)
            return
        wait = self._wait(seconds)
        # A thread may sleep with a lock held, for which the next would then be stopped.
        if not self._beneath or wait.until - self._began > PATIENCE:
            self._give_way(wait)
        self._idle(wait)

    def finish(self) -> None:
        """Threads that nobody waited for get as far as they can at once, and not in some later test."""
        self._give_way(self._wait(-math.inf))
        self._stopped_earlier += self._stopped
        self._stopped, self._queue_delay = [], 0.0

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self) -> None:
        self.finish()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.failed:
            return
        if any(wait.due(self._now) <= self._now for wait in self._stopped):
            refusals.excuse(OVERLAP)
        elif self._queue or self._queue_delay:
            refusals.hint(OVERLAP, "Threads run one at a time here, and only when another waits or sleeps.")

    def _wait(self, seconds: float, is_over: Callable[[], object] = lambda: False) -> _Wait:
        return _Wait(self._current, is_over, self._now + seconds)

    def _give_way(self, wait: _Wait) -> None:
        while self._queue and not wait.is_over() and len(self._beneath) < MOST_NESTED:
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

    def _idle(self, wait: _Wait) -> None:
        """Nothing that can run will end this wait, so only time passes."""
        self._check_others(wait)
        seconds = max(0.0, wait.until - self._now)
        self._queue_delay += seconds * bool(self._queue)
        if self._queue_delay >= NOTICEABLE:
            refusals.excuse(OVERLAP)
        while seconds == math.inf:  # A deadlock, as at home. The test's time limit ends it.
            _sleep(1)
        self._now += seconds
        _sleep(seconds)

    def _check_others(self, wait: _Wait) -> None:
        """At home, would another thread go on before this wait ends?"""
        is_endless = wait.until == math.inf
        others = self._beneath + self._stopped + self._stopped_earlier * is_endless
        due = min((other.due(self._now) for other in others), default=math.inf)
        is_too_long = wait.until > due + PATIENCE
        if self._beneath and (is_endless or is_too_long):
            if (is_endless and self._queue) or any(each.thread is wait.thread for each in self._stopped):
                refusals.excuse(OVERLAP)
            self._stopped.append(wait)
            raise Overlap
        if due < wait.until:
            refusals.excuse(OVERLAP)
        if is_too_long:
            raise Overlap
        if any(other.due(self._now) < wait.until for other in self._stopped_earlier):
            refusals.hint(OVERLAP, "A thread that an earlier test left running has been stopped.")

    def _tick(self, number: int, frame: FrameType | None) -> None:
        """Code that never waits may be spinning until another thread has done something."""
        if not (frame and frame.f_code.co_filename.startswith(f"{ROOT}/")):
            return
        self._now += TICK
        if not self._beneath:
            self._give_way(self._wait(0))
        elif self._queue and self._now - self._began > PATIENCE:
            # It is never due: two loops without end are likelier a bug than two threads that take turns.
            refusals.hint(OVERLAP, "Threads run one at a time here, and one of them never waited.")
            self._give_way(self._wait(math.inf))
        self._check_others(self._wait(0))


scheduler = Scheduler()
