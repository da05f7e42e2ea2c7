"""What the tools need of a sandbox, beyond the one method of a `Runner`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeGuard, TypeVar

from pocket_agent.core.ports import Runner
from pocket_agent.sandbox.frame import Job
from pocket_agent.sandbox.progress import Progress
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun

Result = TypeVar("Result")

Matches = tuple[list[tuple[int, int, int]], dict[int, int]]
"""The file, line and column of the first matches, each counted from 0. And the count for each file."""


class Segment(NamedTuple):
    """A part of a file's text. If it is a function's body, it has the function's name and parameters."""

    text: str
    name: str = ""
    parameters: Sequence[str] = ()


@dataclass(frozen=True)
class Jobs:
    """A sandbox's workers, lent for work on one project that takes many jobs."""

    project: Project
    start: Callable[[Mapping[str, object], float], Job]
    """Starts one of the jobs in guest/jobs.py, with the seconds allowed until its first event."""
    loading_limit: float
    """The seconds that a test run allows for loading the project."""
    run_tests: Callable[[Project, Sequence[str]], Awaitable[TestRun]]
    report: Callable[[Progress], None]


class Sandbox(Runner, Protocol):
    """Calls may overlap. Each may raise `SandboxError`."""

    async def check_syntax(self, project: Project, path: str) -> str:
        """The file's syntax error, with its line. Empty if there is none, or if its syntax is not known."""

    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        """Why appending `code` to `path` would do more than add one test called `name`. Empty if not."""

    async def check_python_version(self, project: Project, path: str, minor: int) -> list[tuple[int, str]]:
        """The lines that the sandbox's Python can run and Python 3.`minor` cannot, each with why."""

    async def split_bodies(self, project: Project, path: str) -> list[Segment]:
        """The file's text, cut around the body of each outermost function."""

    async def run_python(self, project: Project, code: str) -> str:
        """What `code` prints when run from the project's root, with any traceback or timeout.

        If the text is a `Printed`, it also has the files that the code wrote.
        """

    async def search(
        self, project: Project, pattern: str, paths: Sequence[str], ignore_case: bool
    ) -> Matches:
        """The lines that a regular expression finds. Raises `ToolError`."""

    async def run_jobs(self, project: Project, work: Callable[[Jobs], Awaitable[Result]]) -> Result:
        """`work` runs beside the workers, which may be on another machine. So it must be picklable."""


def reads_code(runner: Runner) -> TypeGuard[Sandbox]:
    """A runner that only runs tests is enough for a verdict, but for the checks that need a parser."""
    return hasattr(runner, "split_bodies")


class SandboxWrapper:
    """A `Sandbox` that passes each call on to another. Override one method, or `forward` for them all."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox

    async def forward(
        self, project: Project, call: Callable[[Sandbox, Project], Awaitable[Result]]
    ) -> Result:
        return await call(self.sandbox, project)

    async def run_tests(self, project: Project, selection: Sequence[str] = ()) -> TestRun:
        return await self.forward(project, lambda to, it: to.run_tests(it, selection))

    async def check_syntax(self, project: Project, path: str) -> str:
        return await self.forward(project, lambda to, it: to.check_syntax(it, path))

    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        return await self.forward(project, lambda to, it: to.check_new_test(it, path, name, code))

    async def check_python_version(self, project: Project, path: str, minor: int) -> list[tuple[int, str]]:
        return await self.forward(project, lambda to, it: to.check_python_version(it, path, minor))

    async def split_bodies(self, project: Project, path: str) -> list[Segment]:
        return await self.forward(project, lambda to, it: to.split_bodies(it, path))

    async def run_python(self, project: Project, code: str) -> str:
        return await self.forward(project, lambda to, it: to.run_python(it, code))

    async def search(
        self, project: Project, pattern: str, paths: Sequence[str], ignore_case: bool
    ) -> Matches:
        return await self.forward(project, lambda to, it: to.search(it, pattern, paths, ignore_case))

    async def run_jobs(self, project: Project, work: Callable[[Jobs], Awaitable[Result]]) -> Result:
        return await self.forward(project, lambda to, it: to.run_jobs(it, work))
