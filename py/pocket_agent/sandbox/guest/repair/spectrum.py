"""The pytest plugin that records which lines each test runs, and ranks the lines by Ochiai's formula."""

import difflib
import math
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pytest

from ..channel import ROOT, Channel, short_name
from ..platform.alarm import CutShort
from ..testing.failures import causes
from ..testing.selection import Selection
from .meter import Line, Meter
from .saved_state import SavedState

Result = Literal["passed", "failed", "cut short"]

_STEPS_IF_ENDLESS = 30_000


@dataclass(frozen=True, eq=False)
class Test:
    """A test, or a test file that fails as it is imported."""

    node: pytest.Item | pytest.Collector
    passed: bool
    steps: int
    """How many it took. 0 if it was cut short."""

    @property
    def name(self) -> str:
        return short_name(self.node.nodeid)


class Spectrum:
    def __init__(
        self,
        channel: Channel,
        selection: Selection,
        paths: Collection[str],
        endless: Collection[str],
        left_out: Collection[str],
        then: Callable[["Spectrum"], None],
    ) -> None:
        """Only lines in `paths` are ranked. `then` is called while the tests can still be run again."""
        self._channel, self._selection, self._then = channel, selection, then
        self.paths, self._endless, self._left_out = set(paths), set(endless), set(left_out)
        self.meter, self.began = Meter(), time.monotonic()
        self.tests: list[Test] = []
        self.tests_at: dict[Line, list[Test]] = defaultdict(list)
        self.on_import: set[Line] = set()
        self.in_tracebacks: set[Line] = set()
        self.spellings: dict[str, list[str]] = {}
        """For each name that a test found missing, the closest that exist."""
        self._outcomes: set[str] = set()
        self._errors: list[BaseException] = []
        self._is_collected = False

    @cached_property
    def failing(self) -> list[Test]:
        return [test for test in self.tests if not test.passed]

    @cached_property
    def scores(self) -> dict[Line, float]:
        """Of the lines that a failing test runs, the most suspicious first. A traceback breaks a tie."""
        found = {
            line: failing / math.sqrt(len(self.failing) * len(tests))
            for line, tests in self.tests_at.items()
            if (failing := sum(not test.passed for test in tests))
        }
        return {
            at: found[at]
            for at in sorted(found, key=lambda at: (-found[at], at not in self.in_tracebacks, at))
        }

    def run(self, node: pytest.Item | pytest.Collector, steps: float, then: object = None) -> Result:
        self._outcomes, self._errors = set(), []
        with self.meter.limited(steps):
            if isinstance(node, pytest.Item):
                node.ihook.pytest_runtest_protocol(item=node, nextitem=then)
                node._report_sections.clear()
            else:
                vars(node).pop("_obj", None)
                node.ihook.pytest_make_collect_report(collector=node)
        return self._result()

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_pass_over(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        is_left_out = collector.nodeid in self._left_out
        return pytest.CollectReport(collector.nodeid, "passed", None, []) if is_left_out else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        _explain_nothing(collector)
        if self._is_collected or not isinstance(collector, pytest.File):
            return self._note_collected((yield))
        self._channel.send("testing", name=collector.nodeid)
        self.on_import |= self.meter.take_lines()
        with self.meter.limited(self._limit(collector)):
            report = self._note_collected((yield))
        if report.failed:
            self._record(collector, self._result())
        return report

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        names = ((item, short_name(item.nodeid)) for item in items)
        items[:] = [
            item for item, name in names if self._selection.includes(name) and name not in self._left_out
        ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._is_collected, items = True, session.items
        self.on_import |= self.meter.take_lines()
        self._terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        self.state = SavedState(map(_data_of, items))
        for item, following in zip(items, [*items[1:], None], strict=False):
            self._channel.send("testing", name=short_name(item.nodeid))
            _explain_nothing(item)
            self._record(item, self.run(item, self._limit(item), following))
        self.state.note_written_files()
        self.meter.stop_recording_lines()
        self._channel.send("watched")
        self._then(self)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self.meter.allow_teardown()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        self._outcomes.add(report.outcome)
        if call.excinfo:
            self._errors += causes(call.excinfo.value)
        if self._terminal:
            self._terminal.stats.clear()  # It would keep the reports of thousands of runs.
        return report

    def _note_collected(self, report: Any) -> Any:
        failure = report.call.excinfo if getattr(report, "call", None) else None
        self._outcomes, self._errors = {report.outcome}, list(causes(failure.value)) if failure else []
        return report

    def _limit(self, node: pytest.Item | pytest.Collector) -> float:
        return _STEPS_IF_ENDLESS if short_name(node.nodeid) in self._endless else math.inf

    def _result(self) -> Result:
        if self._outcomes == {"passed"}:
            return "passed"
        is_cut_short = any(isinstance(error, CutShort | RecursionError) for error in self._errors)
        return "cut short" if is_cut_short else "failed"

    def _record(self, node: pytest.Item | pytest.Collector, result: Result) -> None:
        lines = self.meter.take_lines()
        self.tests.append(
            test := Test(node, result == "passed", 0 if result == "cut short" else self.meter.steps)
        )
        for line in lines:
            if line[0] in self.paths:
                self.tests_at[line].append(test)
        for error in self._errors:
            frames = list(traceback.walk_tb(error.__traceback__))
            self.in_tracebacks |= {(f.f_code.co_filename.removeprefix(f"{ROOT}/"), n) for f, n in frames}
            if frames and isinstance(error, NameError | AttributeError) and isinstance(error.name, str):
                frame = frames[-1][0]
                names = [*frame.f_locals, *frame.f_globals, *frame.f_builtins]
                names = dir(error.obj) if isinstance(error, AttributeError) else names
                self.spellings[error.name] = difflib.get_close_matches(error.name, names)


def _explain_nothing(node: pytest.Item | pytest.Collector) -> None:
    """pytest takes longer to word a failure than to run a test."""
    vars(node)["repr_failure"] = vars(node)["_repr_failure_py"] = lambda *_, **__: "failed"


def _data_of(item: Any) -> object:
    """What a run can change: a test's parameters, or a doctest's names."""
    return (
        item.callspec.params if hasattr(item, "callspec") else getattr(getattr(item, "dtest", 0), "globs", 0)
    )
