"""What the loop is handed. Cancelling the task that awaits any of these abandons the work at once."""

from collections.abc import Callable, Sequence
from typing import Protocol

from pocket_agent.core.messages import Fragment, Prompt, Reply
from pocket_agent.core.results import Progress, TestRun
from pocket_agent.core.review import Review, Verdict
from pocket_agent.workspace.project import Project

OnFragment = Callable[[Fragment], None]
OnProgress = Callable[[Progress], None]


class Model(Protocol):
    @property
    def name(self) -> str:
        """How the trace names this model."""

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        """The next turn, with call ids that the conversation has not used. Raises `ModelError`."""


class Runner(Protocol):
    """Runs project code where it can do no harm. Calls may overlap. Each may raise `SandboxError`."""

    async def run_tests(
        self, project: Project, selection: Sequence[str] = (), on_progress: OnProgress | None = None
    ) -> TestRun:
        """Run the selected paths or test names, or else `project.test_paths`, in a fresh interpreter."""

    async def check_syntax(self, project: Project, path: str) -> str:
        """The file's syntax error, with its line. Empty if there is none, or if it is not source code."""

    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        """Why appending `code` to `path` would do more than add one test called `name`. Empty if not."""

    async def run_python(self, project: Project, code: str) -> str:
        """What `code` prints when run from the project's root, with any traceback or timeout."""


class Reviewer(Protocol):
    async def review(self, review: Review) -> Verdict:
        """Answer a call that the policy says to ask about."""
