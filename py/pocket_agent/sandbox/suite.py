"""One run of a test suite, over as many workers as its timeouts and crashes take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pocket_agent.languages import LANGUAGES
from pocket_agent.sandbox.frame import Job, WorkerEvent
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import SESSION, TestOutcome, TestResult, TestRun

MAX_NOTES = 30
_ENDINGS: dict[str, TestOutcome] = {"timeout": "timeout", "died": "crashed", "done": "error"}


@dataclass(frozen=True)
class Progress:
    """News of a test run that is still going."""

    total: int
    """All the tests that were collected."""
    results: tuple[TestResult, ...]
    """Only those that arrived since the last report."""


OnProgress = Callable[[Progress], None]


def loading_limit(project: Project, path: str = "") -> float:
    """Seconds to import one file and what it needs. A fresh worker compiles all of that."""
    return max(3.0, 2 * project.timeout) + len(project.files.get(path, b"")) / 10_000


class Suite:
    def __init__(self, project: Project, selection: Sequence[str], on_progress: OnProgress | None) -> None:
        self._project = project
        self._selection = list(selection)
        self._on_progress = on_progress
        self._results: dict[str, TestResult] = {}
        self._notes: dict[str, None] = {}
        self._unreported: list[TestResult] = []
        self._reported_total = 0
        self._collected = False
        self._pending: dict[str, None] = {}
        """The tests that have no result yet, in order."""
        self._abandoned: list[str] = []
        """Files and folders whose collection ended a worker."""
        self._started: list[str] = []
        self._current = SESSION
        self._finds_tests_late = project.language == "javascript"
        """A node:test file can declare more tests while it runs, so `_pending` may not be all."""

    async def run(self, start_job: Callable[[Mapping[str, object], float], Job]) -> TestRun:
        go_on = True
        while go_on:
            self._current = SESSION
            with start_job(self._request(), loading_limit(self._project)) as job:
                ending = await self._follow(job)
                # JavaScript's test files run in workers of their own, which the job's worker has ended.
                job.reuse = ending.kind == "done" and self._project.language == "javascript"
                go_on = self._settle(ending)
            self._report()
        return TestRun(tuple(self._results.values()), tuple(self._notes))

    def _request(self) -> dict[str, object]:
        return {
            "job": "run_tests",
            "test_paths": self._project.test_paths,
            "selection": self._selection,
            "abandoned": self._abandoned,
            "remaining": list(self._pending) if self._collected else None,
            **LANGUAGES[self._project.language].runner_settings,
        } | ({"started": self._started} if self._finds_tests_late else {})

    async def _follow(self, job: Job) -> WorkerEvent:
        """Take in a worker's events, and return the one that ends it."""
        found: dict[str, None] = {}
        while True:
            if job.caught_up:
                self._report()
            match event := await job.next_event():
                case WorkerEvent(kind="collecting"):
                    self._current = event.name or SESSION
                    job.allow(loading_limit(self._project, event.name))
                case WorkerEvent(kind="found") if self._collected and self._finds_tests_late:
                    self._pending |= dict.fromkeys(name for name in event.names if name not in self._results)
                case WorkerEvent(kind="subtest") if self._finds_tests_late:
                    self._record(
                        TestResult(event.name, event.outcome, event.message, event.skipped_by_source)
                    )
                case WorkerEvent(kind="found"):
                    found |= dict.fromkeys(event.names)
                case WorkerEvent(kind="collected") if not self._collected:
                    self._pending, self._collected = found, True
                case WorkerEvent(kind="testing") if (
                    event.name in self._pending and event.name != self._current
                ):
                    self._current = event.name
                    self._started.append(event.name)
                    job.allow(self._project.timeout)
                case WorkerEvent(kind="result") if (
                    event.name == self._current and event.name in self._pending
                ):
                    self._record(
                        TestResult(event.name, event.outcome, event.message, event.skipped_by_source)
                    )
                    self._current = SESSION
                    job.allow(loading_limit(self._project))
                case WorkerEvent(kind="uncollected") if event.outcome != "passed":
                    self._record(
                        TestResult(
                            event.name or SESSION, event.outcome, event.message, event.skipped_by_source
                        )
                    )
                case WorkerEvent(kind="note") if len(self._notes) < MAX_NOTES:
                    self._notes[event.message] = None
                case WorkerEvent(kind="timeout" | "died" | "aborted" | "done"):
                    return event

    def _settle(self, ending: WorkerEvent) -> bool:
        """Blame the ending on what was running, and say whether another worker has anything to do."""
        name = self._current
        if ending.kind == "done" and name == SESSION and self._collected:
            self._give_up("This test was collected, but it never ran.")
            return False
        if name in self._abandoned:
            name = SESSION
        testing = name in self._pending
        outcome = _ENDINGS.get(ending.kind, ending.outcome)
        message = self._timed_out(name, testing) if ending.kind == "timeout" else ending.message
        if outcome == "passed" or not message:
            outcome, message = "error", "The test run ended here without a report."
        self._record(TestResult(name, outcome, message, ending.skipped_by_source))
        if name == SESSION:
            self._give_up(f"This test did not run, because the test session failed: {message[:200]}")
            return False
        if not testing:
            self._abandoned.append(name)
        return bool(self._pending) or not self._collected or self._finds_tests_late

    def _timed_out(self, name: str, testing: bool) -> str:
        if testing:
            return f"Timed out after {self._project.timeout:g} s. Look for a loop or a wait that never ends."
        what = "The test session's own code (such as conftest.py)" if name == SESSION else f"Loading {name}"
        limit = loading_limit(self._project, name)
        if self._finds_tests_late:
            return (
                f"{name} timed out after {limit:.0f} s outside its tests. "
                "Look for a loop or a wait that never ends: on import, in a hook or in a timer."
            )
        return f"{what} timed out after {limit:.0f} s. Look for a loop that runs on import and never ends."

    def _give_up(self, message: str) -> None:
        for name in list(self._pending):
            self._record(TestResult(name, "error", message))

    def _record(self, result: TestResult) -> None:
        self._pending.pop(result.name, None)
        earlier = self._results.get(result.name)
        if earlier is None:
            self._unreported.append(result)
        if earlier is None or (result.red and not earlier.red):
            self._results[result.name] = result

    def _report(self) -> None:
        total = len(self._results) + len(self._pending)
        if self._on_progress and self._collected and (self._unreported or total != self._reported_total):
            results, self._unreported, self._reported_total = tuple(self._unreported), [], total
            self._on_progress(Progress(total, results))
