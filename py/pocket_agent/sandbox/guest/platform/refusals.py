"""Tells the runner what the sandbox has refused, so that the project is not blamed for it.

Code can catch a refusal and fail much later, or hang. So each is reported as it happens, and
sandbox/refusals.py puts it into the result of the test that was running.
"""

import errno
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

import pytest

from ..channel import ROOT, Channel


class Refusals:
    def __init__(self) -> None:
        self.channel = Channel(lambda events: None)
        """Only a test run listens."""
        self._reported: set[str] = set()
        self._has_failed = False

    def report(self, what: str) -> None:
        """A hint that the project's code has asked for this. It may well get by without."""
        if place := _place():
            self.hint(what, f"{place} asked for {what}, which the browser's sandbox does not have.")

    def hint(self, name: str, message: str, outcome: str = "failed") -> None:
        """For the test's message, should it be red. With `timeout`, only should it time out."""
        self._send(name, message, outcome)

    def note(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self.channel.note(message)

    def mark_unsupported(self, what: str) -> None:
        """Makes the test `unsupported`, should it be red. A failure that came before still stands."""
        if not self._has_failed:
            self._send(what, needs(what), "unsupported")

    def pytest_collectstart(self) -> None:
        self._reported, self._has_failed = set(), False

    def pytest_runtest_logstart(self) -> None:
        self.pytest_collectstart()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failed |= report.failed

    def _send(self, name: str, message: str, outcome: str) -> None:
        if outcome + name not in self._reported:
            self._reported.add(outcome + name)
            self.channel.send("refused", name=name, message=message, outcome=outcome)


refusals = Refusals()


def needs(what: str) -> str:
    return f"Needs {what}, which the browser's sandbox does not have."


def refuse(what: str) -> Callable[..., NoReturn]:
    """A function that fails in the words of Python's own refusals."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        refusals.report(what)
        raise OSError(errno.ENOTSUP, f"emscripten does not support {what}.")

    return refuse


def _place() -> str:
    """The project's innermost line. Empty where a library is only looking around, as on import."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        # Not the code's file name, which Hypothesis copies from the test to a wrapper of its own.
        if (path := str(frame.f_globals.get("__file__"))).startswith(f"{ROOT}/"):
            return f"{path.removeprefix(f'{ROOT}/')}:{line}"
        if frame.f_code.co_name == "<module>" and "__file__" in frame.f_globals:
            break
    return ""
