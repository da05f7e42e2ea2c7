"""Everything that can happen in a run. The page, the audit trail and a trace file all show just these."""

import time
from dataclasses import dataclass, field
from typing import Literal

from pocket_agent.core.messages import CallStatus, Reply, Stub, ToolResult, ToolSpec, ToolUse, Usage
from pocket_agent.core.policy import Action, Policy
from pocket_agent.core.ports import DecidedBy, Review
from pocket_agent.modes import TaskMode
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import FlakyTest, TestRun, UnseenLines

Status = Literal["finished", "stopped", "step_limit", "budget", "stuck", "error"]


@dataclass(frozen=True)
class _Timed:
    at: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class CallEvent(_Timed):
    call_id: str | None = field(default=None, kw_only=True)
    """The tool call that caused this. None if it came from the user or the loop."""


@dataclass(frozen=True)
class RunStarted(_Timed):
    """The first event. It holds everything needed to replay the others."""

    project: Project
    task: str
    system: str
    tools: tuple[ToolSpec, ...]
    policy: Policy
    custom_tools: tuple[str, ...] = ()
    """The names of the tools that are not built in. The log does not hold their code."""
    migrated_from: int | None = None
    """The version of the older trace format in which the run was first recorded."""
    mode: TaskMode | None = None
    """None in a demo."""
    opened: Workspace | None = None
    """The files as the project was opened, if they had changed before this run began."""


@dataclass(frozen=True)
class AgentStarted(_Timed):
    """The loop started or resumed. The limits are totals for the whole run."""

    model: str
    max_steps: int | None
    budget: int | None
    missing_tools: tuple[str, ...] = ()
    """Custom tools whose code is unavailable, as in a loaded trace. A call to one is an error."""
    max_cost: float | None = None
    """In US dollars."""
    added_tools: tuple[ToolSpec, ...] = ()
    """Tools that this model needs and the run lacked. They stay for the rest of the run."""


@dataclass(frozen=True)
class LimitsChanged(_Timed):
    """The user changed the limits while the loop ran."""

    max_steps: int | None
    budget: int | None
    max_cost: float | None = None


@dataclass(frozen=True)
class TestsRan(CallEvent):
    __test__ = False

    tests: TestRun
    selection: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelReplied(_Timed):
    reply: Reply
    seconds: float


@dataclass(frozen=True)
class Noticed(_Timed):
    """A notice for the user. The model does not see it."""

    kind: Literal["retry", "warning"]
    text: str
    usage: Usage | None = None
    """The tokens of a reply that failed, which are still billed."""


@dataclass(frozen=True)
class MessageSent(_Timed):
    """A message to the model, from the user or from the engine."""

    kind: Literal[
        "person",
        "nudge",
        "warning",
        "undo",
        "hand_edit",
        "opening",
        "instructions",
        "limit",
        "policy",
        "context",
    ]
    text: str
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class ContextTrimmed(_Timed):
    """Old results or steps were removed from the prompt. The log still has them."""

    stubs: tuple[Stub, ...]
    dropped: tuple[int, ...]
    """The indices of the assistant messages that are removed, each with its tool results."""
    tokens_before: int
    tokens_after: int
    window: int | None
    """The context window that the prompt was nearing. None if the provider refused the prompt."""


@dataclass(frozen=True)
class ReviewAsked(CallEvent):
    review: Review


@dataclass(frozen=True)
class FileHashes:
    path: str
    hash_before: str
    hash_after: str


@dataclass(frozen=True)
class Decided(CallEvent):
    """One entry of the audit trail."""

    call: ToolUse
    action: Action
    rule: str
    by: DecidedBy
    allowed: bool
    status: CallStatus
    """`ok` if the call was allowed, and otherwise why it was not."""
    note: str = ""
    files: tuple[FileHashes, ...] = ()
    is_edit: bool = False
    amended: bool = False
    warnings: tuple[str, ...] = ()
    """Warnings about lines of the edit that cast doubt on the tests."""
    accepted: tuple[str, ...] = ()
    """The warnings that a person was shown, and approved the edit with."""


@dataclass(frozen=True)
class FilesChanged(CallEvent):
    """These edits were applied or undone atomically."""

    edits: tuple[Edit, ...]
    cause: Literal["edit", "new_test", "undo", "hand_edit"]


@dataclass(frozen=True)
class PolicyChanged(CallEvent):
    policy: Policy


@dataclass(frozen=True)
class FinalCheck(CallEvent):
    """The model called `finish`, and the engine ran the tests for itself."""

    claim: str
    tests: TestRun
    hidden: TestRun | None = None
    without_added_tests: TestRun | None = None
    """The same tests without those that the model added, which could have helped them pass."""
    on_original_code: TestRun | None = None
    """The current tests on the original code. One that fails here and passes now proves the change."""
    flaky: tuple[FlakyTest, ...] = ()
    broken_outside: tuple[str, ...] = ()
    """Tests outside the user's `test_paths` that passed before and fail now."""
    outside_unfinished: bool = False
    """The run of those tests hit its time limit."""
    as_opened: TestRun | None = None
    """The tests on the files as opened, where the first test run will not do for that."""
    hidden_before: TestRun | None = None
    """The hidden tests on the original code, if no other test proves the change."""
    without_bodies: tuple[TestRun, ...] = ()
    """The new tests, with the new functions emptied."""
    too_new: tuple[str, ...] = ()
    """What the changes add that the project's oldest Python cannot run."""
    unseen: tuple[UnseenLines, ...] = ()
    goes_on: bool = False
    """The model was told of a gap, and the run goes on so that it can close it."""


@dataclass(frozen=True)
class GapAccepted(_Timed):
    """A person accepted one kind of gap in the evidence."""

    kind: str


@dataclass(frozen=True)
class ToolReturned(CallEvent):
    result: ToolResult
    seconds: float


@dataclass(frozen=True)
class ErrorInfo:
    kind: str
    message: str


@dataclass(frozen=True)
class RunEnded(_Timed):
    status: Status
    error: ErrorInfo | None = None
    limit: str = ""
    """With the status `budget`, what ran out if not the tokens: `cost`, or one of Inspect's limits."""


Event = (
    RunStarted
    | AgentStarted
    | LimitsChanged
    | TestsRan
    | ModelReplied
    | Noticed
    | MessageSent
    | ContextTrimmed
    | ReviewAsked
    | Decided
    | FilesChanged
    | PolicyChanged
    | FinalCheck
    | GapAccepted
    | ToolReturned
    | RunEnded
)
