"""The list of test results: what needs attention first."""

from collections import defaultdict

from pocket_agent.web.actions import route
from pocket_agent.web.dom import Child, Element, fill, first_of, h
from pocket_agent.workspace.results import TestResult, TestRun
from pocket_agent.workspace.text import reveal

_PAGE = 40
_GROUPS = {
    "red": "Failing",
    "unsupported": "Unsupported in a browser",
    "skipped": "Skipped",
    "passed": "Passing",
}
_MARKS = {"red": "✗", "unsupported": "!", "skipped": "-", "passed": "✓"}


class TestList:
    def __init__(self, host: Element) -> None:
        self._host = host
        self._tests: TestRun | None = None
        self._limits: dict[str, int] = defaultdict(lambda: _PAGE)
        route(host, {"more": self._show_more})

    def show(self, tests: TestRun | None) -> None:
        if tests != self._tests:
            self._tests = tests
            self._limits.clear()
            self._draw()

    def _show_more(self, group: str) -> None:
        self._limits[group] += 5 * _PAGE
        self._draw()

    def _draw(self) -> None:
        if not (tests := self._tests):
            fill(self._host)
            return
        groups = defaultdict(list)
        for result in tests.results:
            groups[_group(result)].append(result)
        parts: list[Child] = [not tests.results and h("p", "No tests were found. Choose them under Project.")]
        for group, title in _GROUPS.items():
            if results := groups[group]:
                parts += [
                    h("h3", f"{title} ({len(results):,})"),
                    *first_of(results, self._limits[group], _row, group),
                ]
        fill(self._host, *parts, *(h("p.hint", note) for note in tests.notes))


def _group(result: TestResult) -> str:
    return "red" if result.red else result.outcome


def short_name(name: str) -> str:
    return reveal(name.partition("::")[2] or name)


def _row(result: TestResult) -> Element:
    group = _group(result)
    outcome = result.red and result.outcome != "failed" and h("span.error", f" ({result.outcome})")
    label = h("span.mark", _MARKS[group], aria_hidden="true"), short_name(result.name), outcome
    if not result.message:
        return h(f"div.result.{group}", *label, title=result.name)
    message = reveal(result.message.strip())
    summary = h("summary", *label, h("span.gist", message.partition("\n")[0][:200]))
    return h(f"details.result.{group}", summary, h("pre", f"{reveal(result.name)}\n\n{message}"))
