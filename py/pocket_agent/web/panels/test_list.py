"""The test results by file, with what needs attention first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pocket_agent.core.log import Log
from pocket_agent.web.browser.actions import route
from pocket_agent.web.browser.dom import Child, Element, Memo, fill, first_of, h
from pocket_agent.web.state.unrun import misplaced_tests
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import TestResult, TestRun, in_words

_PAGE = 60
_KINDS = {
    "red": "Failing",
    "not_run": "Not run",
    "unsupported": "Unsupported in a browser",
    "skipped": "Skipped",
    "passed": "Passing",
}
_MARKS = {"red": "✗", "not_run": "?", "unsupported": "!", "skipped": "-", "passed": "✓"}


class TestList:
    def __init__(self, host: Element) -> None:
        self._host, self._is_new = host, Memo()
        route(host, {"more": self._show_more})

    def show(self, tests: TestRun | None, log: Log, original: Workspace) -> None:
        unknown = log.tests and not log.tests_are_current
        if self._is_new("tests", tests, None if unknown else log.files):
            self._tests, self._files, self._limit = tests, log.files, _PAGE
            self._unrun = misplaced_tests(tests, log.project, original) if tests and not unknown else []
            if self._is_new("drawn", tests, self._unrun):
                self._draw()

    def _show_more(self, _key: str) -> None:
        self._limit += 5 * _PAGE
        self._draw()

    def _draw(self) -> None:
        if not (tests := self._tests):
            fill(self._host)
            return
        by_file = defaultdict(list)
        for result in sorted(tests.results, key=lambda result: list(_KINDS).index(_kind(result))):
            by_file[result.name.partition("::")[0]].append(result)

        def draw(row: str | TestResult) -> Element:
            if isinstance(row, TestResult):
                return _row(row, self._files)
            count = f"{sum(result.passed for result in by_file[row]):,} / {len(by_file[row]):,}"
            return h("h3", h("code", row), h("span", count))

        counts = Counter(map(_kind, tests.results))
        overview = " · ".join(f"{title} ({counts[kind]:,})" for kind, title in _KINDS.items() if counts[kind])
        rows: list[str | TestResult] = []
        for path, found in by_file.items():
            rows += [path, *found]
        fill(
            self._host,
            h("p.hint", overview or "No tests were found. Choose them under File, Project."),
            *(h("p.aside.warning", advice) for advice in self._unrun),
            *first_of(rows, self._limit, draw, ""),
            *(h("p.hint", note) for note in tests.notes),
        )


def _kind(result: TestResult) -> str:
    return "red" if result.red and result.outcome != "not_run" else result.outcome


def short_name(name: str) -> str:
    return name.partition("::")[2] or name


def _row(result: TestResult, files: Workspace) -> Element:
    kind = _kind(result)
    outcome = result.outcome not in ("passed", "failed") and h(
        "span.outcome", f" ({in_words(result.outcome)})"
    )
    label = h("span.mark", _MARKS[kind], aria_hidden="true"), short_name(result.name), outcome
    if not result.message:
        return h(f"div.result.{kind}", *label, title=result.name)
    message = result.message.strip()
    summary = h("summary", *label, h("span.gist", message.partition("\n")[0][:200]))
    return h(f"details.result.{kind}", summary, h("pre", *_with_links(message, files)))


def _with_links(message: str, files: Workspace) -> Iterator[Child]:
    """Both runners begin a frame's line with its path and its number."""
    for line in message.splitlines(keepends=True):
        frame = re.match(r"(.{1,1000}?)(?::|, line )(\d{1,9})\b", line)
        if frame and frame[1] in files:
            yield h("a", frame[0], href="#", data_action="go_to_line", data_value=f"{frame[1]}:{frame[2]}")
            line = line[frame.end() :]
        yield line
