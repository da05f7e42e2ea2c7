"""The test bar, the step counter and the budget meter."""

from pocket_agent.core.log import Log
from pocket_agent.sandbox.suite import Progress
from pocket_agent.web.dom import Element, fill, h
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestResult, TestRun


class Gauges:
    def __init__(self, host: Element) -> None:
        self._count, self._fill = h("p.count"), h("div.fill")
        self._bar = h(
            "div.bar", self._count, h("div.track", self._fill), role="progressbar", aria_label="Tests"
        )
        self._counters, self._note = h("div.counters"), h("p.hint")
        fill(host, self._bar, self._counters, self._note)
        self.tests: TestRun | None = None
        self._tested: Project | None = None
        self._streamed: dict[str, TestResult] = {}

    def show(self, log: Log) -> None:
        # A new run tests its files afresh. Meanwhile the bar keeps what it knows of the very same project.
        if log.tests or log.project != self._tested:
            self._tested, self.tests = log.project, log.tests
        self._streamed = {}
        if tests := self.tests:
            self._draw_bar(tests.passing, len(tests.results), "green" if tests.green else "red")
        else:
            self._draw_bar(0, None, "unknown")
        stale = log.tests and not log.tests_are_current
        self.show_note("Files have changed since these results." if stale else "")
        self._draw_counters(log)

    def show_progress(self, progress: Progress) -> None:
        """Old results stand until new ones replace them. The bar never turns green before the last is in."""
        if self.tests and not self._streamed:
            self._streamed = {result.name: result for result in self.tests.results}
        self._streamed.update((result.name, result) for result in progress.results)
        so_far = TestRun(tuple(self._streamed.values()))
        red = any(result.red for result in so_far.results)
        state = "red" if red else self._bar.dataset.state
        self._draw_bar(min(so_far.passing, progress.total), progress.total, state)

    def show_note(self, text: str) -> None:
        self._note.textContent = text or "\N{NO-BREAK SPACE}"

    def _draw_bar(self, passing: int, total: int | None, state: str) -> None:
        text = "No results yet" if total is None else f"{passing} / {total} passing"
        self._count.textContent, self._bar.dataset.state = text, state
        self._fill.style.width = f"{100 * passing / (total or 1):.1f}%"
        for name, value in ("valuemax", total or 1), ("valuenow", passing), ("valuetext", text):
            self._bar.setAttribute(f"aria-{name}", str(value))

    def _draw_counters(self, log: Log) -> None:
        if not log.agent:
            fill(self._counters, h("span", "Step 0"))
            return
        limit, budget = log.agent.max_steps, log.agent.budget
        tokens = f"{log.tokens:,}" + (f" of {budget:,}" if budget else "")
        fill(
            self._counters,
            h("span", f"Step {log.steps}" + (f" of {limit}" if limit else "")),
            h("span", f"{tokens} tokens{' (estimated)' if log.usage.estimated else ''}"),
            budget
            and h("meter", value=log.tokens, max=budget, high=budget * 0.8, optimum=0, aria_label="Budget"),
        )
