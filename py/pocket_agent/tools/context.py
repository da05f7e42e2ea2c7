"""All that a tool call may see and do, whoever wrote the tool. Nothing here changes the run."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TypeGuard

from pocket_agent.core.events import FinalCheck, TestsRan
from pocket_agent.core.policy import BASIC_TOOLS
from pocket_agent.core.ports import Runner
from pocket_agent.core.tool import Call
from pocket_agent.errors import ToolError
from pocket_agent.policy.gate import PolicyGate
from pocket_agent.policy.redaction import WITHHELD, emptied, may_quote, screened, withheld
from pocket_agent.sandbox.ports import Jobs, Matches, Result, Sandbox
from pocket_agent.sandbox.progress import OnProgress, Progress, reporting_to
from pocket_agent.verdict.layout import Layout
from pocket_agent.verdict.protection import given_layout
from pocket_agent.verdict.report import Report
from pocket_agent.verdict.run import check_run, report_on
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestResult, TestRun


class Context:
    """It keeps to the files and results as they were when the call began. The user may edit meanwhile."""

    def __init__(self, gate: PolicyGate, runner: Runner, on_progress: OnProgress | None, call: Call) -> None:
        log = gate.log
        self._log, self._runner, self._on_progress, self._tool = log, runner, on_progress, call.tool
        self._all_files = log.files
        self.files, self.withheld = gate.visible_files(call)
        """The files that the policy lets this call see, and how many more it could see with approval."""
        self.language, self.mode = log.start.project.language, log.mode
        self._gate, self._call, self._tests = gate, call, log.tests
        self.tests_are_current = log.tests_are_current

    @cached_property
    def tests(self) -> TestRun | None:
        return self._tests and self._safe(self._tests)

    @property
    def known_results(self) -> dict[str, TestResult]:
        """Each test's last result from the first run or from a call. The model has seen no others."""
        runs = [event for event in self._log.events if isinstance(event, TestsRan)]
        known: dict[str, TestResult] = {}
        for run in runs[:1] + [run for run in runs[1:] if run.call_id]:
            results = self._safe(run.tests).results
            known = (known if run.selection else {}) | {result.name: result for result in results}
        return known

    def already_sent(self, text: str) -> bool:
        return self._log.conversation.contains(text)

    def may_edit(self, path: str) -> bool:
        return self._log.policy.decide(BASIC_TOOLS["edit"], "edit", path).action != "deny"

    def is_source(self, path: str) -> bool:
        """Never true of a test or its helpers, whatever the mode and the policy would let an edit change."""
        return self._layout.role(path) == "source"

    def report(self, progress: Progress | None) -> None:
        if self._on_progress:
            self._on_progress(progress)

    async def check_syntax(self, path: str, edits: Sequence[Edit] = ()) -> str:
        """Without a sandbox, no error is known."""
        runner = self._runner
        return await runner.check_syntax(self._project(edits), path) if _is_sandbox(runner) else ""

    async def search(self, pattern: str, paths: Sequence[str], ignore_case: bool = False) -> Matches:
        """A regular expression can take for ever, so it too runs in the sandbox."""
        return await self._sandbox.search(self._project().with_files(self.files), pattern, paths, ignore_case)

    async def run_tests(self, selection: Sequence[str] = (), edits: Sequence[Edit] = ()) -> TestRun:
        """On a copy of the whole project, with these edits in place."""
        with self._running_code():
            tests = await self._runner.run_tests(project := self._project(edits), selection)
            return await screened(tests, self._hidden, self._runner, project, selection)

    async def run_python(self, code: str) -> str:
        with self._running_code():
            return await self._sandbox.run_python(self._project().with_files(self.files), code)

    async def check_new_test(self, path: str, name: str, code: str) -> str:
        with self._running_code():
            check = partial(self._sandbox.check_new_test, path=path, name=name, code=code)
            problem = await check(self._project())
            if problem and self._hidden and problem != await check(emptied(self._project(), self._hidden)):
                return f"With this code, {path} would not gain just one test. {WITHHELD}"
            return problem

    async def run_jobs(self, work: Callable[[Jobs], Awaitable[Result]]) -> Result:
        with self._running_code():
            try:
                return await self._sandbox.run_jobs(self._project(), work)
            except ToolError as error:  # After its first line, it may say what the project's code said.
                lead, more, _ = str(error).partition("\n")
                raise (ToolError(f"{lead}\n{WITHHELD}") if more and self._hidden else error) from None

    async def final_check(self, claim: str) -> FinalCheck:
        if not self._tool.finishes:
            raise ToolError("Only a tool that ends the run can start the final check.")
        with reporting_to(self.report):
            return await check_run(self._log, self._runner, claim)

    def judge(self, check: FinalCheck) -> Report:
        return report_on(self._log, check)

    def _safe(self, tests: TestRun) -> TestRun:
        return withheld(tests, self.files) if self._hidden and may_quote(tests, self._hidden) else tests

    def _project(self, edits: Sequence[Edit] = ()) -> Project:
        return self._log.start.project.with_files(self._all_files.apply(*edits))

    @cached_property
    def _hidden(self) -> list[str]:
        return self._gate.unquotable_files(self._call)

    @cached_property
    def _layout(self) -> Layout:
        return given_layout(self._log)

    @property
    def _sandbox(self) -> Sandbox:
        if not _is_sandbox(self._runner):
            raise ToolError(
                f"This run's runner only runs tests, and {self._tool.name} needs more. Find another way."
            )
        return self._runner

    @contextmanager
    def _running_code(self) -> Iterator[None]:
        if not (self._tool.kind == "run" or self._tool.adds_tests):
            raise ToolError(f"{self._tool.name} cannot run code. Its author can give it the kind 'run'.")
        with reporting_to(self.report):
            yield


@contextmanager
def open_context(
    gate: PolicyGate, runner: Runner, on_progress: OnProgress | None, call: Call
) -> Iterator[Context]:
    context = Context(gate, runner, on_progress, call)
    try:
        yield context
    finally:
        context.report(None)


def _is_sandbox(runner: Runner) -> TypeGuard[Sandbox]:
    """Not `isinstance`, which would miss a runner that passes calls on through `__getattr__`."""
    return hasattr(runner, "check_syntax")
