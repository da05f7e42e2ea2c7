"""Puts what guest/platform/refusals.py reports into the result of the test that was refused."""

from dataclasses import replace

from pocket_agent.sandbox.frame import WorkerEvent
from pocket_agent.workspace.results import TestResult

MAX_KEPT = 20
MAX_HINTS = 2
MAX_NOTES = 5
HINT = "The sandbox may be the cause."


class RefusalLog:
    def __init__(self) -> None:
        self._recent: list[WorkerEvent] = []
        self._notes: dict[str, str] = {}

    def add(self, event: WorkerEvent) -> None:
        if len(self._recent) < MAX_KEPT or event.outcome == "unsupported":
            self._recent[MAX_KEPT:] = [replace(event, message=event.message[:300])]

    def explain(self, result: TestResult) -> TestResult:
        """With all that was refused since the last result."""
        if result.red and result.outcome != "not_run":
            if excuses := self._messages("unsupported"):
                result = replace(result, outcome="unsupported", message=f"{excuses[0]}\n{result.message}")
            elif hints := self._messages("failed", result.outcome)[:MAX_HINTS]:
                result = replace(result, message=f"{result.message}\n{HINT} {' '.join(hints)}")
        # What a fixture was refused may fail later tests too, so an error's hints become notes as well.
        if result.outcome not in ("passed", "skipped", "error"):
            self._recent = []
        self.turn_into_notes()
        return result

    def turn_into_notes(self) -> None:
        """A refusal that has failed no test is still a difference from native Python."""
        for event in self._recent:
            if event.outcome == "failed" and len(self._notes) < MAX_NOTES:
                self._notes.setdefault(event.name, event.message)
        self._recent = []

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    def _messages(self, *outcomes: str) -> list[str]:
        return [event.message for event in self._recent if event.outcome in outcomes]
