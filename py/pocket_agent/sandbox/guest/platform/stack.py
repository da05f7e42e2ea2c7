"""Gives a test that has overflowed the browser's stack a second try, in which Python stops it first.

Python cannot see that stack, only a smaller one in its own memory. How far the two grow together depends
on the browser and on the kind of recursion, so no one limit would do: the first try has measured it.
"""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from ..channel import short_name
from .refusals import refusals

SHARE = 0.8
"""Of the bytes that were in use at the overflow. The rest is for handling the `RecursionError`."""


class StackLimit:
    set_limit: Callable[[int], None]
    """`limitStack` in static/sandbox/limits.js. 0 lifts the limit."""

    def __init__(self, name: str, used: int) -> None:
        self._name, self._bytes = name, int(used * SHARE)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if short_name(item.nodeid) != self._name:
            return (yield)
        self.set_limit(self._bytes)
        try:
            return (yield)
        finally:
            self.set_limit(0)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and short_name(report.nodeid) == self._name:
            refusals.hint(
                "a deep stack",
                "The browser's stack holds only a few hundred such calls, which matters if the recursion "
                "is meant to end.",
            )
