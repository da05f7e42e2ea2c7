"""The test bar with its scope, the step counter and the budget meter."""

from pocket_agent.core.log import Log
from pocket_agent.verdict.cost import describe_cost, dollars
from pocket_agent.verdict.report import outcome_of
from pocket_agent.verdict.run import verification
from pocket_agent.web.browser.dom import Element, Memo, fill, h
from pocket_agent.web.state.run.session import Session
from pocket_agent.workspace.results import TestRun, describe_scope

CHECKING = "Running the final check…"


class Gauges:
    def __init__(self, host: Element) -> None:
        self._count, self._fill, self._is_new = h("p.count"), h("div.fill"), Memo()
        self._bar = h(
            "div.bar", self._count, h("div.track", self._fill), role="progressbar", aria_label="Tests"
        )
        self._scope, self._counters, self._note = h("p.scope"), h("div.counters"), h("p.hint")
        fill(host, self._bar, self._scope, self._counters, self._note)

    def show(self, log: Log, session: Session | None) -> None:
        """A past moment has no session."""
        tests, progress = (session.tests, session.testing) if session else (log.tests, None)
        if self._is_new("bar", tests, progress, log.accepted, log.checked):
            state = _colour(log, tests) if tests else "unknown"
            if progress and progress.total:  # The bar never turns green before the last result is in.
                results = (*(tests.results if tests else ()), *(progress.results or ()))
                so_far = TestRun(tuple({result.name: result for result in results}.values()))
                state = "red" if any(result.red for result in so_far.results) else state
                self._draw_bar(min(so_far.passing, progress.total), progress.total, state)
            else:
                self._draw_bar(tests.passing if tests else 0, len(tests.results) if tests else None, state)
        if self._is_new("scope", log.start, tests, log.accepted):
            scope = describe_scope(log.project, tests)
            fill(self._scope, scope and f"Scope: {scope}")
        if self._is_new("note", note := _note(log, session)):
            fill(self._note, note or "\N{NO-BREAK SPACE}")
        if self._is_new("counters", log.agent, log.limits, log.steps, log.usage):
            self._draw_counters(log)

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
        limit, budget = log.limits.max_steps, log.limits.budget
        tokens = f"{log.tokens:,}" + (f" of {budget:,}" if budget else "")
        cost, cap = describe_cost(log), log.limits.max_cost
        fill(
            self._counters,
            h(
                "span",
                f"Step {log.steps}",
                limit and (f" of {limit}" if log.steps <= limit else f", past the limit of {limit}"),
            ),
            h("span", f"{tokens} tokens{' (estimated)' if log.tokens_estimated else ''}"),
            cost and h("span", cost, cap and f" of {dollars(cap)}"),
            budget
            and h("meter", value=log.tokens, max=budget, high=budget * 0.8, optimum=0, aria_label="Budget"),
        )


def _colour(log: Log, tests: TestRun) -> str:
    """Amber where no test is red, but that is known not to be enough."""
    outcome = outcome_of(log.project, tests)
    if outcome == "failed":
        return "red"
    return "amber" if outcome == "unproven" or (log.checked and not verification(log).verified) else "green"


def _note(log: Log, session: Session | None) -> str:
    if session and session.checking:
        return CHECKING
    if session and session.testing:
        return "Running the tests…"
    return "Files have changed since these results." if log.tests and not log.tests_are_current else ""
