"""Puts what the sandbox refused into the result of the test that asked for it. See guest/refusals.py."""

from dataclasses import replace

from pocket_agent.sandbox.frame import WorkerEvent
from pocket_agent.workspace.results import TestResult

MOST_HINTS = 2
MOST_NOTES = 5
HINT = "The sandbox may be the cause."


class Refusals:
    def __init__(self) -> None:
        self._hints: dict[str, str] = {}
        self._excuse = ""
        self._notes: dict[str, str] = {}

    def add(self, event: WorkerEvent) -> None:
        if event.outcome == "unsupported":
            self._excuse = event.message[:300]
        elif len(self._hints) < MOST_HINTS:
            self._hints[event.name] = event.message[:300]

    def explain(self, result: TestResult) -> TestResult:
        """With all that was refused since the last result."""
        if result.red and result.outcome != "not_run":
            if self._excuse:
                result = replace(result, outcome="unsupported", message=f"{self._excuse}\n{result.message}")
            elif self._hints:
                result = replace(result, message=f"{result.message}\n{HINT} {' '.join(self._hints.values())}")
        # What a fixture was refused may fail later tests too, so an error's hints become notes as well.
        if result.outcome not in ("passed", "skipped", "error"):
            self._hints = {}
        self.note()
        return result

    def note(self) -> None:
        """What has failed nothing so far still differs from home, and may fail a later test."""
        self._notes = dict(list((self._notes | self._hints | self._notes).items())[:MOST_NOTES])
        self._hints, self._excuse = {}, ""

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())
