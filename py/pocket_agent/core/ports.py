"""The interfaces that the loop depends on. Cancelling a task that awaits one abandons its work at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from pocket_agent.core.messages import Fragment, Prompt, Reply, ToolUse
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun

OnFragment = Callable[[Fragment], None]
DecidedBy = Literal["policy", "person", "auto-approve", "grant"]


class Model(Protocol):
    @property
    def name(self) -> str:
        """How the trace names this model."""

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        """The next turn, with call ids that the conversation has not used. Raises `ModelError`."""


class Runner(Protocol):
    """Runs project code where it can do no harm. This is enough for a verdict: tools want a `Sandbox`."""

    async def run_tests(self, project: Project, selection: Sequence[str] = ()) -> TestRun:
        """Run the selected paths or test names, or else `project.test_paths`. Raises `SandboxError`."""


@dataclass(frozen=True)
class Review:
    call: ToolUse
    rule: str
    """The rule that said to ask."""
    edits: tuple[Edit, ...] = ()
    """What approval would change. Empty if a rule asks about a call that changes nothing."""


@dataclass(frozen=True)
class Verdict:
    approved: bool
    note: str = ""
    amended: Mapping[str, bytes] = field(default_factory=dict)
    """Files as the reviewer wants them, by path, in place of what was proposed."""
    always: bool = False
    """Also grant all later edits to the reviewed files."""
    by: DecidedBy = "person"
    accepted: tuple[str, ...] = ()
    """The warnings that a person has seen and accepts. Without this, they leave the run unproven."""

    def __post_init__(self) -> None:
        if not (isinstance(self.amended, Mapping) and isinstance(self.always, bool)):
            raise TypeError("In a Verdict, amended maps paths to bytes, and always is True or False.")
        if self.amended:  # Under another spelling of its path, an amendment would be lost.
            object.__setattr__(self, "amended", Workspace(self.amended))

    def amend(self, edits: Sequence[Edit]) -> tuple[Edit, ...]:
        return tuple(replace(edit, after=self.amended.get(edit.path, edit.after)) for edit in edits)


class Reviewer(Protocol):
    async def review(self, review: Review) -> Verdict:
        """Answer a call that the policy says to ask about. A change to several files is one review."""


class AutoApprove:
    """A reviewer who approves whatever is asked. What the policy denies is never asked."""

    async def review(self, review: Review) -> Verdict:
        return Verdict(approved=True, by="auto-approve")
