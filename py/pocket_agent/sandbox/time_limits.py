"""A test run's time limits. They are shortened after many timeouts, or the rest would take minutes."""

from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import MAX_TIMEOUTS_IN_A_ROW, TestOutcome

MAX_TIMEOUTS = 20
MAX_LOST_WORKERS = 20
"""To tests that were cut short. The run then ends."""


def loading_limit(project: Project, path: str = "") -> float:
    """Seconds to import one file and what it needs. A fresh worker compiles all of that."""
    return max(3.0, 2 * project.timeout) + len(project.files.get(path, b"")) / 10_000


class TimeLimits:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._in_a_row = self._timeouts = 0
        self.shortened = ""
        """Why the limits were shortened. Empty until they are."""

    def count(self, outcome: TestOutcome) -> None:
        if outcome == "timeout":
            self._in_a_row, self._timeouts = self._in_a_row + 1, self._timeouts + 1
        elif outcome != "skipped":
            self._in_a_row = 0
        if not self.shortened and self._in_a_row == MAX_TIMEOUTS_IN_A_ROW:
            self.shortened = f"{MAX_TIMEOUTS_IN_A_ROW} timeouts in a row"
        if not self.shortened and self._timeouts == MAX_TIMEOUTS:
            self.shortened = f"{MAX_TIMEOUTS} timeouts"

    @property
    def for_test(self) -> float:
        full = self._project.timeout
        return min(full / 2, max(full / 10, 0.5)) if self.shortened else full

    @property
    def cut_after(self) -> float | None:
        """When a Python worker interrupts a test itself, which saves starting another."""
        return min(self.for_test / 2, max(self._project.timeout / 100, 0.05)) if self.shortened else None
