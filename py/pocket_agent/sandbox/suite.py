"""One run of a test suite, over as many workers as its timeouts and crashes take."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from pocket_agent.errors import SandboxError
from pocket_agent.languages import LANGUAGES
from pocket_agent.sandbox.canaries import Canaries
from pocket_agent.sandbox.frame import Job, WorkerEvent
from pocket_agent.sandbox.progress import OnProgress, Progress
from pocket_agent.sandbox.refusals import RefusalLog
from pocket_agent.sandbox.time_limits import MAX_LOST_WORKERS, TimeLimits, loading_limit
from pocket_agent.workspace.edits import digest
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import SESSION, OpenedFile, TestOutcome, TestResult, TestRun, unrun_among
from pocket_agent.workspace.skipped import SkippedHints

MAX_NOTES = 30
_ENDINGS: dict[str, TestOutcome] = {"timeout": "timeout", "died": "crashed", "done": "error"}


StartJob = Callable[[Mapping[str, object], float], Job]


class Suite:
    def __init__(
        self, project: Project, selection: Sequence[str], on_progress: OnProgress | None = None
    ) -> None:
        self._project = project
        self._selection = list(selection)
        self._on_progress = on_progress
        self._limits = TimeLimits(project)
        self._lost_workers = 0
        self._results: dict[str, TestResult] = {}
        self._notes: dict[str, None] = {}
        self._reported = 0, 0
        self._collected = False
        self._pending: dict[str, None] = {}
        """The tests that have no result yet, in order."""
        self._abandoned: list[str] = []
        """Files and folders whose collection ended a worker."""
        self._started: list[str] = []
        self._current = SESSION
        self._finds_tests_late = project.language == "javascript"
        """A node:test file can declare more tests while it runs, so `_pending` may not be all."""
        self._set_aside: dict[str, None] = {}
        self._rewritten: set[str] = set()
        self._opened: dict[str, OpenedFile] = {}
        self._missed: dict[str, frozenset[int]] = {}
        self._read: frozenset[str] | None = frozenset()
        self._unrun: tuple[str, ...] = ()
        self._canaries = Canaries(project.language)
        self._refusals = RefusalLog()
        self._skipped = SkippedHints(project.skipped)
        self._overflowed: tuple[str, int] | None = None
        """The last test to overflow the browser's stack. guest/platform/stack.py gives it a second try."""
        self._expects_canaries = True
        """No worker has been lost, except to be retried, so the run must have reached its canaries."""

    @property
    def progress(self) -> Progress:
        results, files = tuple(self._results.values()), None if self._selection else self._project.files
        return Progress(
            "Testing", len(results), len(results) + len(self._pending), results=results, files=files
        )

    async def run(self, start_job: StartJob) -> TestRun:
        try:
            async with asyncio.timeout(seconds := self._project.time_limit):
                return await self._run(start_job)
        except TimeoutError:
            self._keep(TestResult(SESSION, "not_run", f"The run was ended after {seconds:g} s."))
            return TestRun(tuple(self._results.values()))

    async def _run(self, start_job: StartJob) -> TestRun:
        keep_going = True
        try:
            while keep_going:
                self._current = SESSION
                with start_job(self._request(), loading_limit(self._project)) as job:
                    ending = await self._follow(job)
                    # JavaScript's test files run in workers of their own, which the job's worker has ended.
                    job.reuse = ending.kind == "done" and self._project.language == "javascript"
                    self._note_reads(ending)
                    keep_going = self._handle_ending(ending)
                self._report()
        except (asyncio.CancelledError, SandboxError):
            self._give_up("not_run", "Not run: the test run was stopped.")
            if self._on_progress:
                self._on_progress(replace(self.progress, is_stopped=True))
            raise
        return self._outcome()

    def _outcome(self) -> TestRun:
        results, notes = tuple(self._results.values()), [*self._notes, *self._refusals.notes]
        for entry in () if self._selection else self._project.set_aside:
            if not any(entry in name for name in self._set_aside):
                notes.append(f"{entry} matches no test in this run, so nothing was set aside for it.")
        has_tested = self._started or any(result.passed for result in results)
        tampering = self._canaries.findings(
            expected=bool(self._uses_canaries and self._expects_canaries and has_tested)
        )
        return TestRun(
            results,
            tuple(notes),
            tuple(self._set_aside),
            tampering,
            tuple(sorted(self._rewritten)),
            self._unrun,
            tuple(self._opened.values()),
            self._missed if self._records_lines and self._expects_canaries else None,
            self._read,
        )

    def _note_reads(self, ending: WorkerEvent) -> None:
        if self._project.language == "javascript":  # It has no disk, and can only import.
            self._read = frozenset(path for path in self._project.files if path.endswith(("js", ".json")))
        elif self._read is not None:  # A worker that was lost has not said what it read.
            self._read = self._read.union(ending.names) if ending.kind == "done" and ending.names else None

    @property
    def _uses_canaries(self) -> bool:
        """A verdict may rest on this run. One that is cut short is red already, and has no time to spare."""
        return self._project.lineage is None and not self._limits.shortened

    @property
    def _records_lines(self) -> bool:
        """In Python that costs next to nothing. JavaScript's code has to be changed for it."""
        return self._project.records_lines or self._project.language == "python"

    def _request(self) -> dict[str, object]:
        return {
            "job": "run_tests",
            "test_paths": self._project.test_paths,
            "all_tests": self._project.all_tests,
            "set_aside": self._project.set_aside,
            "selection": self._selection,
            "canaries": self._canaries.names if self._uses_canaries else None,
            "abandoned": self._abandoned,
            "remaining": list(self._pending) if self._collected else None,
            "records_lines": self._records_lines,
            "set_order": self._project.set_order,
            "cut_after": self._limits.cut_after,
            **LANGUAGES[self._project.language].runner_settings,
        } | ({"started": self._started} if self._finds_tests_late else {"overflowed": self._overflowed})

    async def _follow(self, job: Job) -> WorkerEvent:
        """Process a worker's events, and return the one that ends it."""
        found: dict[str, None] = {}
        while True:
            if job.caught_up:
                self._report()
            match event := await job.next_event():
                case WorkerEvent(kind="result") if self._canaries.includes(event.name):
                    self._canaries.record(event.name, passed=event.outcome == "passed")
                    job.allow(loading_limit(self._project))
                case WorkerEvent(kind="set_aside") if self._project.set_aside:
                    self._set_aside |= dict.fromkeys(event.names)
                case WorkerEvent(kind="unrun") if not self._collected:
                    self._unrun = unrun_among(self._project, event.names)
                case WorkerEvent(kind="rewritten") if self._counts_as_rewritten(event):
                    self._rewritten.add(event.name)
                case WorkerEvent(kind="opened") if event.name in self._project.files and event.names:
                    earlier = self._opened.get(event.name, OpenedFile(event.name, ())).by
                    self._opened[event.name] = OpenedFile(event.name, tuple(sorted({*earlier, *event.names})))
                case WorkerEvent(kind="missed") if event.name in self._project.files:
                    path, lines = self._project.files.links.resolve(event.name), frozenset(event.lines)
                    self._missed[path] = self._missed.get(path, lines) & lines
                case WorkerEvent(kind="refused"):
                    self._refusals.add(event)
                case WorkerEvent(kind="collecting"):
                    self._refusals.turn_into_notes()
                    self._current = event.name or SESSION
                    job.allow(self._loading_limit(self._current))
                case WorkerEvent(kind="found") if self._collected and self._finds_tests_late:
                    self._pending |= dict.fromkeys(name for name in event.names if name not in self._results)
                case WorkerEvent(kind="subtest") if self._finds_tests_late:
                    self._record(event.name, event)
                case WorkerEvent(kind="found"):
                    found |= dict.fromkeys(event.names)
                case WorkerEvent(kind="collected") if not self._collected:
                    self._pending, self._collected = found, True
                case WorkerEvent(kind="testing") if (
                    event.name in self._pending and event.name != self._current
                ):
                    self._refusals.turn_into_notes()
                    self._current = event.name
                    self._started.append(event.name)
                    job.allow(self._limits.for_test)
                case WorkerEvent(kind="result") if (
                    event.name == self._current and event.name in self._pending
                ):
                    self._record(event.name, event)
                    self._current = SESSION
                    job.allow(loading_limit(self._project))
                case WorkerEvent(kind="uncollected") if event.outcome != "passed":
                    self._record(event.name or SESSION, event)
                case WorkerEvent(kind="note") if len(self._notes) < MAX_NOTES:
                    self._notes[event.message] = None
                case WorkerEvent(kind="timeout" | "died" | "aborted" | "again" | "done"):
                    return event

    def _counts_as_rewritten(self, event: WorkerEvent) -> bool:
        """Files that the tests write themselves do not count."""
        language, files = LANGUAGES[self._project.language], self._project.files
        support = language.test_data + language.test_settings
        if event.names and all(language.is_test_file(by) or matches(support, by) for by in event.names):
            return False
        # Data may well be written again as it was. Code that was restored may have run meanwhile.
        return event.name.endswith(".py") or event.message != digest(files.get(event.name))

    def _gets_full_limit(self, name: str) -> bool:
        """A file whose tests were collected always does, since a later worker must load it to run them."""
        loads_again = self._collected and name not in self._pending and not self._finds_tests_late
        return name == SESSION or loads_again or not self._limits.shortened

    def _loading_limit(self, path: str) -> float:
        full = loading_limit(self._project, path)
        return full if self._gets_full_limit(path) else max(full / 10, 1.5)

    def _handle_ending(self, ending: WorkerEvent) -> bool:
        """Attribute the ending to what was running, and say whether another worker has anything to do."""
        name = self._current
        if ending.stack and name in self._pending and not (self._overflowed and self._overflowed[0] == name):
            self._overflowed = name, ending.stack
            return True  # The run can still be green, so its canaries are still expected.
        self._expects_canaries &= ending.kind == "done"
        if ending.kind == "again" and self._limits.shortened:
            self._lost_workers += 1
            return self._should_continue()
        if ending.kind == "done" and name == SESSION and self._collected:
            self._give_up("error", "This test was collected, but it never ran.")
            return False
        if name in self._abandoned:
            name = SESSION
        testing = name in self._pending
        outcome = _ENDINGS.get(ending.kind, ending.outcome)
        message = self._timeout_message(name, testing) if ending.kind == "timeout" else ending.message
        if outcome == "passed" or not message:
            outcome, message = "error", "The test run ended here without a report."
        if ending.kind == "timeout" and not self._gets_full_limit(name):
            outcome, self._lost_workers = "not_run", self._lost_workers + 1
        self._record(name, replace(ending, outcome=outcome, message=message))
        if name == SESSION:
            self._give_up("error", f"This test did not run, because the test session failed: {message[:200]}")
            return False
        if not testing:
            self._abandoned.append(name)
        return self._should_continue()

    def _should_continue(self) -> bool:
        may_find_more = not self._collected or self._finds_tests_late
        if self._lost_workers == MAX_LOST_WORKERS:
            self._give_up("not_run", self._cut_short_message)
            if may_find_more:
                self._keep(TestResult(SESSION, "not_run", self._cut_short_message))
            return False
        return bool(self._pending) or may_find_more

    def _timeout_message(self, name: str, testing: bool) -> str:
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

    @property
    def _cut_short_message(self) -> str:
        return f"Not run: after {self._limits.shortened}, the time limit was shortened. Fix those first."

    def _give_up(self, outcome: TestOutcome, message: str) -> None:
        for name in list(self._pending):
            self._keep(TestResult(name, outcome, message))

    def _record(self, name: str, event: WorkerEvent) -> None:
        self._limits.count(event.outcome)
        message = self._cut_short_message if event.outcome == "not_run" else event.message
        if self._project.skipped and event.outcome in ("failed", "error"):
            message = "\n".join([message, *self._skipped.about(message)])
        self._keep(self._refusals.explain(TestResult(name, event.outcome, message, event.skipped_by_source)))

    def _keep(self, result: TestResult) -> None:
        self._pending.pop(result.name, None)
        if any(f"{result.name}/".startswith(f"{entry}/") for entry in self._project.set_aside):
            self._set_aside[result.name] = None  # A whole file, which has no tests to name.
            return
        earlier = self._results.get(result.name)
        if earlier is None or (result.red and not earlier.red):
            self._results[result.name] = result

    def _report(self) -> None:
        counts = len(self._results), len(self._pending)
        if self._on_progress and self._collected and counts != self._reported:
            self._reported = counts
            self._on_progress(self.progress)
