"""Watches the project's code through `sys.monitoring`: which lines it runs, and how many steps it takes."""

import contextlib
import math
import signal
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ..channel import ROOT
from ..platform.alarm import CutShort

Line = tuple[str, int]

STEPS_PER_TICK = 20_000
"""Code outside the project takes no steps, so each tick of the worker's clock counts as these."""

_FREE_TICKS = 2
_TOOL = 4
"""One of the ids that Python gives to no kind of tool."""
_PREFIX = f"{ROOT}/"

_monitoring: Any = vars(sys)["monitoring"]


class Meter:
    """A step is a call or a jump, so a loop or a recursion without end soon runs out of them."""

    def __init__(self) -> None:
        self.steps = self._ticks = 0
        self._limit = math.inf
        self._events = _monitoring.events.JUMP | _monitoring.events.LINE
        self._watched: dict[int, CodeType] = {}
        self._lines: list[tuple[CodeType, int]] = []
        _monitoring.use_tool_id(_TOOL, "pocket-agent")
        for event, callback in ("PY_START", self._call), ("JUMP", self._jump), ("LINE", self._line):
            _monitoring.register_callback(_TOOL, getattr(_monitoring.events, event), callback)
        _monitoring.set_events(_TOOL, _monitoring.events.PY_START)
        signal.signal(signal.SIGXCPU, self._tick)

    @contextlib.contextmanager
    def limited(self, steps: float) -> Iterator[None]:
        """Few steps also mean a shallow stack: the browser's own would overflow, and end the worker."""
        usual, self.steps, self._ticks, self._limit = sys.getrecursionlimit(), 0, 0, steps
        sys.setrecursionlimit(int(min(usual, 180 + steps / 400)))
        try:
            yield
        finally:
            self._limit = math.inf
            sys.setrecursionlimit(usual)

    def allow_teardown(self) -> None:
        """A fixture must get to clean up after a test that was cut short."""
        self._limit += self.steps

    def take_lines(self) -> set[Line]:
        """Those that have run since the last call."""
        lines, self._lines = self._lines, []
        # A line reports once, and is then as fast as ever. Setting the events anew wakes it again.
        for code in {id(code): code for code, _ in lines}.values():
            _monitoring.set_local_events(_TOOL, code, 0)
            _monitoring.set_local_events(_TOOL, code, self._events)
        return {(code.co_filename.removeprefix(_PREFIX), line) for code, line in lines}

    def stop_recording_lines(self) -> None:
        self._events = _monitoring.events.JUMP
        _monitoring.register_callback(_TOOL, _monitoring.events.LINE, lambda *_: _monitoring.DISABLE)

    def _line(self, code: CodeType, line: int) -> object:
        self._lines.append((code, line))
        return _monitoring.DISABLE

    def _call(self, code: CodeType, offset: int) -> object:
        if id(code) not in self._watched:
            if not code.co_filename.startswith(_PREFIX):
                return _monitoring.DISABLE
            self._watched[id(code)] = code
            _monitoring.set_local_events(_TOOL, code, self._events)
        self._jump(code, offset, offset)
        return None

    def _jump(self, code: CodeType, offset: int, target: int) -> None:
        self.steps += 1
        if self.steps > self._limit:
            raise CutShort(pytrace=False)

    def _tick(self, number: int, frame: FrameType | None) -> None:
        """The first few are free, so that a pause of a busy machine fails no test."""
        self._ticks += 1
        self.steps += STEPS_PER_TICK * (self._ticks > _FREE_TICKS)
        stack = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        if self.steps > self._limit and any(name.startswith(_PREFIX) for name in stack):
            raise CutShort(pytrace=False)
