"""Chooses which thread runs. Each has a stack of its own (static/sandbox/threads.js), and they take turns.

A thread runs until it waits, or has taken so many steps. Then the one that has waited longest and can go on
is next. The clock here counts steps and the seconds that were asked for, so each run makes the same choices.
Only long work counts with the time that it really took.
"""

import itertools
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable
from signal import SIGURG
from types import FrameType

from ..channel import ROOT
from . import worker
from .refusals import refusals

TURN = 0.02
"""The seconds that a full turn counts as. static/sandbox/limits.js sends a signal at its end."""
SWITCH = 0.0001
"""So that time passes while threads only wake one another."""
LONG = 0.1
"""Once long turns have really taken so many seconds, those count."""
NO_PAUSING = (
    "Needs threads that can pause, which this browser lacks (JSPI). "
    "A current Chrome, Edge or Firefox would run this test."
)

real_sleep = getattr(time.sleep, "__wrapped__", time.sleep)
real_set_handler = sys.modules["_signal"].signal
_idents = itertools.count(1001)


class Handle:
    """A thread as the system knows it. It has the methods of `_thread._ThreadHandle`."""

    def __init__(self) -> None:
        self.ident = next(_idents)
        self.work: Callable[[], object] | None = None
        self.is_over: Callable[[], object] = lambda: True
        self.until = math.inf
        self.frame: FrameType | None = None
        """Where it waits."""
        self._has_ended = False

    def __call__(self) -> None:
        scheduler.begin_turn(self)
        try:
            if self.work:
                self.work()
        except SystemExit:
            pass
        except BaseException:
            traceback.print_exc()
        scheduler.count_long_work()
        self.work, self._has_ended = None, True

    def is_done(self) -> bool:
        return self._has_ended

    def join(self, timeout: float | None = None) -> None:
        scheduler.wait(self.is_done, timeout)


class Scheduler:
    def __init__(self) -> None:
        self.main = self.current = Handle()
        self.on_deadlock: Callable[[str], object] | None = None
        self._waiting: list[Handle] = []
        self.now = 0.0
        self._real_time = time.monotonic  # Where no library that freezes time finds it.
        self._turn_began = self._long_work = self._uncounted = 0.0
        self._has_ended_one = False
        self.for_main: list[Callable[[], object]] = []
        """Signals that another thread has sent. Python handles each in the main thread."""

    def start(self, thread: Handle, work: Callable[[], object]) -> None:
        thread.work = work
        if worker.job.can_pause:
            worker.job.need_multitasking()
            real_set_handler(SIGURG, self._end_turn)
            self._waiting.append(thread)
            return
        # Without JSPI a thread can only run at once, as a call, until it ends or has to wait.
        refusals.hint(NO_PAUSING, NO_PAUSING, "unsupported")
        starter = self.current
        thread()
        self.current = starter

    def wait(self, is_over: Callable[[], object], timeout: float | None) -> bool:
        """False if the time ran out."""
        me, seconds = self.current, math.inf if timeout is None else max(timeout, 0)
        if me is not self.main and not worker.job.can_pause and not is_over():
            self._has_ended_one = True
            raise SystemExit
        self.count_long_work()
        until, real_end, long_work = self.now + seconds, self._real_time() + seconds, self._long_work
        signals = self.for_main if me is self.main else []
        while True:
            self._pause(me, lambda: signals or is_over(), until)
            while signals:
                signals.pop(0)()
            if is_over():
                return True
            if until <= self.now:
                break
        if is_over is not bool and self._long_work > long_work:
            refusals.hint(
                "slower", "A wait timed out while another thread worked, and Python is slower here."
            )
        real_sleep(max(0.0, real_end - self._real_time()))
        self.begin_turn(me)
        return False

    def give_way(self) -> None:
        if self._waiting:
            self.wait(lambda: True, None)

    def _pause(self, me: Handle, is_over: Callable[[], object], until: float) -> None:
        me.is_over, me.until, me.frame = is_over, until, sys._getframe()
        self._waiting.append(me)
        try:
            while (chosen := self._choose()) is not me:
                if not chosen.frame:
                    self._waiting.remove(chosen)
                worker.switch(me, chosen)
                self.current = me
        finally:
            self._waiting.remove(me)
            me.is_over, me.frame = bool, None  # Neither may keep the caller's objects alive.
            self.begin_turn(me)

    def begin_turn(self, thread: Handle) -> None:
        self.current, self._turn_began = thread, self._real_time()
        worker.start_turn(bool(self._waiting))

    def count_long_work(self) -> None:
        if (took := self._real_time() - self._turn_began) >= TURN and self._waiting:
            self._uncounted += took
            if self._uncounted >= LONG:
                self.now, self._long_work = self.now + self._uncounted, self._long_work + self._uncounted
                self._uncounted = 0.0

    def _choose(self) -> Handle:
        self.now += SWITCH
        while True:
            for thread in self._waiting:
                if thread.until <= self.now or thread.is_over():
                    return thread
            if (due := min(thread.until for thread in self._waiting)) < math.inf:
                self.now = due
            elif self.current is not self.main:
                return self.main  # Only that one can be cut short.
            else:
                if self._has_ended_one:
                    refusals.hint(NO_PAUSING, NO_PAUSING, "unsupported")
                if self.on_deadlock:
                    self.on_deadlock(self._describe_deadlock())
                real_sleep(0.1)

    def _describe_deadlock(self) -> str:
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        lines = ["Deadlock: every thread waits for something that only another could do."]
        for thread in sorted(self._waiting, key=lambda thread: thread is not self.main):
            frames = traceback.StackSummary.extract(traceback.walk_stack(thread.frame))
            if own := next((each for each in frames if each.filename.startswith(f"{ROOT}/")), None):
                place = f"{own.filename.removeprefix(f'{ROOT}/')}:{own.lineno} in {own.name}"
                lines.append(f"{names.get(thread.ident, 'A thread')} waits at {place}: {own.line!s:.160}")
        return "\n".join(lines[:10])

    def _end_turn(self, number: int, frame: FrameType | None) -> None:
        # Not halfway through this module's own work. All else in a thread is called from `Handle.__call__`.
        own = (each.f_code.co_name for each, _ in traceback.walk_stack(frame) if each.f_globals is globals())
        if self._waiting and set(own) <= {"__call__"}:
            self.now += TURN
            self.give_way()


scheduler = Scheduler()


def end_in_deadlock(description: str) -> None:
    """There is no need to wait for the time limit."""
    worker.job.end("aborted", outcome="timeout", message=description)
