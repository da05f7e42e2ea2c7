"""The test results by file, with what needs attention first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pocket_agent.core.log import Log
from pocket_agent.verdict.warnings import describe_unsupported
from pocket_agent.web.browser.actions import route
from pocket_agent.web.browser.dom import Child, Element, Memo, button, by_id, fill, first_of, h
from pocket_agent.web.state.project.unrun import misplaced_tests
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import SESSION, TestResult, TestRun, describe_unrun, in_words
from pocket_agent.workspace.text import listed

_PAGE = 60
_NONE_FOUND = "No tests were found. Choose them under File, Project."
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
        if self._is_new(
            "tests", tests, log.start.project.set_aside, log.accepted, None if unknown else log.files
        ):
            self._tests, self._files, self._limit = tests, log.files, _PAGE
            self._set_aside, self._accepted = log.start.project.set_aside, log.accepted
            self._unrun = misplaced_tests(tests, log.project, original) if tests and not unknown else []
            self._notes = log.project.env_notes
            if self._is_new("drawn", tests, self._notes, self._unrun, self._set_aside, self._accepted):
                self._draw()

    def allow_changes(self, allowed: bool) -> None:
        """Whether tests can be set aside and brought back. To draw again would close the open rows."""
        if self._is_new("allowed", allowed):
            for part in self._host, by_id("missing"):
                part.toggleAttribute("data-fixed", not allowed)

    def _show_more(self, _key: str) -> None:
        self._limit += 5 * _PAGE
        self._draw()

    def _draw(self) -> None:
        tests = self._tests
        fill(by_id("missing"), tests and not tests.green and _missing(tests.missing_modules))
        if not tests:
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
        nothing = (
            "Every test is set aside." if tests.set_aside else "No test ran." if tests.unrun else _NONE_FOUND
        )
        rows: list[str | TestResult] = []
        for path, found in by_file.items():
            rows += [path, *found]
        fill(
            self._host,
            h("p.hint", overview or nothing),
            self._set_aside and _set_aside_list(self._set_aside, tests.set_aside),
            counts["unsupported"] > 0 and "unsupported" not in self._accepted and _unsupported(tests),
            tests.unrun and _unrun_files(tests),
            *(h("p.aside.warning", advice) for advice in self._unrun),
            *first_of(rows, self._limit, draw, ""),
            *(h("p.hint", note) for note in (*self._notes, *tests.notes)),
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
    action = result.red and result.name != SESSION and _action("Set aside", "set_aside", result.name)
    if not result.message:
        return h(f"div.result.{kind}", *label, action, title=result.name)
    message = result.message.strip()
    summary = h("summary", *label, h("span.gist", message.partition("\n")[0][:200]))
    return h(f"details.result.{kind}", summary, h("pre", *_with_links(message, files)), action)


def _set_aside_list(entries: Sequence[str], tests: Sequence[str]) -> Element:
    """An entry can stand for many tests, or for none."""
    rows = (h("li", h("code", entry), _action("Bring back", "bring_back", entry)) for entry in entries)
    others = listed([short_name(name) for name in tests if name not in entries], _PAGE)
    return h(
        "div.set-aside",
        h("h3", "Set aside"),
        h("ul", *rows, aria_label="Tests set aside"),
        others and h("p.hint", f"That leaves out {others}."),
    )


def _unsupported(tests: TestRun) -> Element:
    text = f"{describe_unsupported(tests)} That leaves any change unproven."
    return h(
        "p.aside.warning",
        text,
        "\n",
        button("Leave them out of the scope", "accept", "unsupported", data_once=True),
    )


def _unrun_files(tests: TestRun) -> Element:
    return h(
        "p.aside.warning", describe_unrun(tests), "\n", button("Run them too", "all_tests", data_once=True)
    )


def _missing(modules: list[str]) -> Child:
    text = f"Python cannot find {listed(modules)}. If that is a package, install it."
    return modules and h(
        "p.aside.warning", text, "\n", button("Open Dependencies", "dependencies", data_once=True)
    )


def _action(label: str, action: str, name: str) -> Element:
    return button(label, action, name, aria_label=f"{label} {short_name(name)}", data_once=True)


def _with_links(message: str, files: Workspace) -> Iterator[Child]:
    """Both runners begin a frame's line with its path and its number."""
    for line in message.splitlines(keepends=True):
        frame = re.match(r"(.{1,1000}?)(?::|, line )(\d{1,9})\b", line)
        if frame and frame[1] in files:
            yield h("a", frame[0], href="#", data_action="go_to_line", data_value=f"{frame[1]}:{frame[2]}")
            line = line[frame.end() :]
        yield line
