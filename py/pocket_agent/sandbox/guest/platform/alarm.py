"""Interrupts a test once the runner has shortened its limits. static/sandbox/limits.js sends the signal."""

import contextlib
import signal
import traceback
from collections.abc import Iterator
from types import FrameType

import pytest

from ..channel import ROOT


class CutShort(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """No `except Exception` catches this."""


class Alarm:
    def __init__(self) -> None:
        self.rang = False
        """Set even if the test swallows the exception. Cleared for each test."""
        self.has_ever_rung = False

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        earlier = signal.signal(signal.SIGXCPU, self._interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGXCPU, earlier)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """Only the project's code, in a test or a fixture: anywhere else, pytest itself would fail."""
        stack = [each.f_code for each, _ in traceback.walk_stack(frame)]
        if (call := pytest.CallInfo.from_call.__code__) in stack and any(
            code.co_filename.startswith(f"{ROOT}/") for code in stack[: stack.index(call)]
        ):
            self.rang = self.has_ever_rung = True
            raise CutShort(pytrace=False)
