"""The pytest plugin that reports each test to the runner, as it starts and as it ends."""

import errno
import os
import unittest
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from _pytest.doctest import ReprFailDoctest
from _pytest.pathlib import fnmatch_ex
from _pytest.runner import runtestprotocol

from ..channel import ROOT, Channel, short_name
from ..platform import processes, programs
from ..platform.alarm import Alarm, CutShort
from ..platform.differences import hint_at_differences
from ..platform.refusals import needs
from .details import SEE_MORE, explain
from .failures import causes, clip, describe, project_frames, tidy, unsupported
from .scripts import script_test
from .selection import Selection

MAX_MESSAGE = 3000
MAX_PRINTED = 600
MAX_DETAILED = 3
"""Of the failures in a selection, so many get their full diff, locals and logs."""
NAMES_PER_EVENT = 200

# A test is reported in parts: setup, call, teardown and any subtests. The worst part decides.
_WORST_FIRST = ("failed", "error", "unsupported", "skipped", "passed")
_USUAL_DIFF = unittest.TestCase.maxDiff
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


@dataclass(frozen=True)
class _Part:
    outcome: str
    message: str = ""
    skipped_by_source: bool = False


class Reporter:
    def __init__(
        self,
        channel: Channel,
        selection: Selection,
        abandoned: Sequence[str],
        remaining: Sequence[str] | None,
        test_folders: Sequence[str],
    ) -> None:
        """After a worker has been lost, `abandoned` and `remaining` say where to take up the work."""
        self.explains_exit_status = False
        """Whether one of the project's own tests or files has failed."""
        self._saw_failure = False
        self._channel = channel
        self._selection = selection
        self._test_folders = set(test_folders)
        self._abandoned = set(abandoned)
        self._uncollected = set(abandoned)
        self._remaining = None if remaining is None else set(remaining)
        self._remaining_files = {name.partition("::")[0] for name in remaining or ()}
        self._alarm = Alarm()
        self._parts: list[_Part] = []
        self._error: BaseException | None = None
        self._skipped_by_source = self._is_exhausted = False
        self._reports: list[pytest.TestReport] = []
        self._details_left = MAX_DETAILED if selection.is_chosen else 0
        self._compared: tuple[object, object] | None = None

    def abort(self, error: BaseException) -> None:
        """pytest has stopped short. The runner blames whatever was running, and goes on without it."""
        reason = unsupported(error)
        outcome = "unsupported" if reason else "error"
        hint_at_differences(message := describe(error))
        self._channel.send("aborted", outcome=outcome, message=f"{reason}\n{message}".strip())

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.abort(excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.abort(excinfo.value)

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_pass_over(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if self._is_passed_over(collector):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        if isinstance(collector, pytest.File | pytest.Directory):
            self._channel.send("collecting", name=_path_of(collector))
        return None

    def _is_passed_over(self, collector: pytest.Collector) -> bool:
        path = _path_of(collector)
        return path in self._abandoned or (
            self._remaining is not None
            and isinstance(collector, pytest.File)
            and path not in self._remaining_files
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        vars(collector)["repr_failure"] = _explain
        report = yield
        if not report.passed:
            error = report.call.excinfo.value if getattr(report, "call", None) else None
            part = _classify(report, error, "error", _is_skip_by_source(error, collector, self._test_folders))
            self._saw_failure |= report.failed
            self._uncollected.add(_path_of(collector))
            self._channel.send("uncollected", name=_path_of(collector), **vars(part))
        elif not (report.result or self._is_passed_over(collector)):
            report.result = script_test(collector)
        if isinstance(collector, pytest.Session):
            # Otherwise one path that holds no tests would stop all the others.
            collector._notfound.clear()
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        self._channel.send("collecting", name="")
        items[:] = [item for item in items if self._selection.includes(short_name(item.nodeid))]
        yield
        if self._remaining is not None:
            items[:] = [item for item in items if short_name(item.nodeid) in self._remaining]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if self._remaining is None:
            for entry, is_empty in self._selection.unmatched(self._uncollected):
                if is_empty:
                    self._channel.note(f"{entry} holds no tests.")
                else:
                    message = f"No file or test matches {entry}. Use a path, or a name from the results."
                    self._channel.send(
                        "uncollected", name=short_name(entry), outcome="error", message=message
                    )
            found = [short_name(item.nodeid) for item in session.items]
            for kind, names in ("found", found), ("set_aside", self._selection.set_aside):
                for start in range(0, len(names), NAMES_PER_EVENT):
                    self._channel.send(kind, names=names[start : start + NAMES_PER_EVENT])
            self._channel.send("collected")
        try:
            with self._alarm.listening():
                return (yield)
        finally:
            self.explains_exit_status = self._saw_failure  # Canaries may follow, which fail on purpose.
            self._channel.flush()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, Any, Any]:
        name = short_name(item.nodeid)
        self._parts, self._reports, self._compared, self._alarm.rang = [], [], None, False
        self._channel.send("testing", name=name)
        vars(item)["_repr_failure_py"] = self._explain_failure
        if unittest.TestCase.maxDiff in (None, _USUAL_DIFF):
            unittest.TestCase.maxDiff = None if self._details_left else _USUAL_DIFF
        programs.sought.clear()
        result = yield
        part = self._result()
        if (
            programs.sought
            and part.outcome in ("failed", "error")
            and self._only_lacks_programs(item, nextitem)
        ):
            part = _Part(
                "unsupported", f"{needs(programs.describe(*sorted(programs.sought)))}\n{part.message}"
            )
        if processes.children.lacking and part.outcome == "passed":
            part = _Part("unsupported", needs(processes.children.lacking))
        if self._alarm.has_ever_rung and part.outcome in ("failed", "error"):
            # The cause may be what an interrupted test left half done.
            self._channel.send("again")
            os._exit(0)
        if self._details_left and part.outcome in ("failed", "error"):
            self._details_left -= 1
        # pytest would keep every test's output until the end.
        item._report_sections.clear()
        for report in self._reports:
            report.sections.clear()
        if self._is_exhausted:
            # What filled the memory or the disk may still be there, and would fail later tests.
            self._channel.send("aborted", **vars(part))
            os._exit(0)
        send = self._channel.hold if nextitem else self._channel.send
        send("result", name=name, **vars(part))
        return result

    def _only_lacks_programs(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Tries the test again as if they were there. It then passes, or gets as far as starting one."""
        self._parts = []
        with programs.pretending():
            runtestprotocol(item, nextitem=nextitem)
        return self._result().outcome in ("passed", "unsupported")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        # pytest's unittest support fills in or replaces the exception on the way.
        before = call.excinfo
        report = yield
        excinfo = before or call.excinfo
        self._error = excinfo.value if excinfo else None
        self._skipped_by_source = _is_skip_by_source(self._error, item, self._test_folders)
        if call.when == "setup" and self._error and unsupported(self._error):
            _forget_broken_fixtures(item)
        return report

    # First, before pytest fails a test for its subtests: each of those is judged on its own.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        part = _classify(
            report, self._error, "failed" if report.when == "call" else "error", self._skipped_by_source
        )
        if isinstance(report, pytest.SubtestReport):
            if report.failed or part.skipped_by_source:
                self._parts.append(
                    _Part(
                        part.outcome,
                        f"{part.message}\nIn subtest {report._sub_test_description()}",
                        part.skipped_by_source,
                    )
                )
        elif report.when == "call" or not report.passed:
            self._parts.append(part)
        if report.failed:
            self._saw_failure = True
            # A fixture's error is raised again in each later test that needs it.
            self._alarm.rang |= isinstance(self._error, CutShort)
            self._is_exhausted |= part.outcome != "unsupported" and _is_exhaustion(self._error)
        self._reports.append(report)
        self._error = None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = (left, right) if op == "==" else None

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, Any]:
        """pytest counts the test but prints no letter, which for a subtest would look like output."""
        return (yield)[0], "", ""

    def _explain_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
        compared, self._compared = self._compared, None
        return explain(excinfo.value, compared, in_full=self._details_left > 0)

    def _result(self) -> _Part:
        if self._alarm.rang:
            return _Part("not_run")
        if not self._parts:
            return _Part("error", "pytest ran this test, but gave no result for it.")
        worst = min(self._parts, key=lambda part: _WORST_FIRST.index(part.outcome))
        scale, advice = (3, "Print the values to see more.") if self._details_left else (1, SEE_MORE)
        message = clip(worst.message, MAX_MESSAGE * scale, advice)
        if worst.outcome in ("failed", "error"):
            if others := sum(part.outcome in ("failed", "error") for part in self._parts) - 1:
                message += f"\n{others} more of this test's subtests or fixtures failed."
            last, most = self._reports[-1], MAX_PRINTED * scale
            logged = last.caplog if self._details_left else ""
            for title, text in ("printed", last.capstdout + last.capstderr), ("logged", logged):
                if text := text.rstrip():
                    cut = f" (only the end. {advice})" if text[most:] else ""
                    message += f"\nIt {title}{cut}:\n{text[-most:]}"
        return _Part(worst.outcome, tidy(message), worst.skipped_by_source)


def _explain(excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
    return describe(excinfo.value)


def _classify(report: Any, error: BaseException | None, failure: str, skipped_by_source: bool) -> _Part:
    if report.skipped:
        if hasattr(report, "wasxfail"):
            return _Part(
                "skipped",
                f"Expected to fail (xfail): {report.wasxfail}".removesuffix(": "),
                skipped_by_source,
            )
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
        return _Part("skipped", tidy(reason), skipped_by_source)
    if not report.failed:
        return _Part("passed")
    message = (
        describe(error)
        if error and isinstance(report.longrepr, ReprFailDoctest)
        else tidy(str(report.longrepr))
    )
    if error and (lack := unsupported(error)):
        return _Part("unsupported", f"{lack}\n{message}")
    hint_at_differences(message)
    return _Part(failure, message)


def _is_skip_by_source(
    error: BaseException | None, node: pytest.Item | pytest.Collector, test_folders: set[str]
) -> bool:
    """Whether this is a skip that the code under test asked for."""
    if not isinstance(error, _SKIPS):
        return False
    frames = project_frames(error)
    # Inside a TestCase, pytest raises a skip of its own while unittest handles the real one.
    if not frames and isinstance(error.__context__, unittest.SkipTest):
        frames = project_frames(error.__context__)
    if not frames:
        return False
    path = Path(frames[-1][0])
    return not (
        path.name == "conftest.py"
        or (path == node.path and "Doctest" not in type(node).__name__)
        or test_folders.intersection(path.parent.parts)
        or any(fnmatch_ex(pattern, path) for pattern in node.config.getini("python_files"))
    )


def _forget_broken_fixtures(item: pytest.Item) -> None:
    """After a `SystemExit` or the like, pytest would fail the fixture's later tests with a bare assertion."""
    for fixture in getattr(getattr(item, "_request", None), "_arg2fixturedefs", {}).values():
        for each in fixture:
            if each.cached_result is None:
                each._finalizers.clear()


def _is_exhaustion(error: BaseException | None) -> bool:
    return error is not None and any(
        isinstance(each, MemoryError) or (isinstance(each, OSError) and each.errno == errno.ENOSPC)
        for each in causes(error)
    )


def _path_of(collector: pytest.Collector) -> str:
    path = collector.path
    return "/".join(path.relative_to(ROOT).parts) if path.is_relative_to(ROOT) else ""
