"""The interfaces that the loop depends on. Cancelling a task that awaits one abandons its work at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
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
    """Runs project code where it can do no harm. It may also have the other methods of `SandboxRunner`."""

    async def run_tests(self, project: Project, selection: Sequence[str] = ()) -> TestRun:
        """Run the selected paths or test names, or else `project.test_paths`. Raises `SandboxError`."""


@dataclass(frozen=True)
class Review:
    call: ToolUse
    rule: str
    """The rule that said to ask."""
    edit: Edit | None = None
    """The edit, where there is exactly one."""
    edits: tuple[Edit, ...] = ()
    """What approval would change. Empty if a rule asks about a call that changes nothing."""

    def __post_init__(self) -> None:
        edits = self.edits or ((self.edit,) if self.edit else ())
        object.__setattr__(self, "edits", edits)
        object.__setattr__(self, "edit", edits[0] if len(edits) == 1 else None)


@dataclass(frozen=True)
class Verdict:
    approved: bool
    note: str = ""
    amended: bytes | Mapping[str, bytes] | None = None
    """The file as the reviewer wants it, in place of what was proposed. For several, by path."""
    always: bool | tuple[str, ...] = False
    """Also grant all later edits to the reviewed files, or to these of them."""
    by: DecidedBy = "person"

    def amend(self, edits: Sequence[Edit]) -> tuple[Edit, ...]:
        wanted = self.amended
        if not isinstance(wanted, Mapping | None) and len(edits) > 1:
            raise TypeError("To amend a change of several files, give a mapping of paths to bytes.")
        files = Workspace(wanted if isinstance(wanted, Mapping | None) else {e.path: wanted for e in edits})
        return tuple(replace(edit, after=files.get(edit.path, edit.after)) for edit in edits)

    def grants(self, edits: Sequence[Edit]) -> list[str]:
        paths = [edit.path for edit in edits if self.always]
        return [path for path in paths if path in self.always] if isinstance(self.always, Sequence) else paths


class Reviewer(Protocol):
    """It is asked about one file at a time, unless it has the attribute `whole_changes = True`."""

    async def review(self, review: Review) -> Verdict:
        """Answer a call that the policy says to ask about."""
