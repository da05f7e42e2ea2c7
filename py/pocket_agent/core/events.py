"""Everything that can happen in a run. The page, the audit trail and a trace file all show just these."""

import time
from dataclasses import dataclass, field
from typing import Literal

from pocket_agent.core.messages import CallStatus, Reply, Stub, ToolResult, ToolSpec, ToolUse, Usage
from pocket_agent.core.policy import Action, Policy
from pocket_agent.core.ports import Answerer, Review
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import FlakyTest, TestRun

Status = Literal["finished", "stopped", "step_limit", "budget", "stuck", "error"]
TaskMode = Literal["fix", "feature", "refactor"]


@dataclass(frozen=True)
class _Timed:
    at: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class CallEvent(_Timed):
    call_id: str | None = field(default=None, kw_only=True)
    """The tool call that caused this. None if it came from the person or the loop."""


@dataclass(frozen=True)
class RunStarted(_Timed):
    """The first event. It holds all that is needed to run the others again."""

    project: Project
    task: str
    system: str
    tools: tuple[ToolSpec, ...]
    policy: Policy
    custom_tools: tuple[str, ...] = ()
    """The tools that are not built in. Their code is no part of the log."""
    migrated_from: int | None = None
    """The version of the older trace format in which the run was first recorded."""
    mode: TaskMode | None = None
    stand_ins: tuple[str, ...] = ()
    """The tools that a deny or an ask also covers when it names the basic tool of their kind."""


@dataclass(frozen=True)
class AgentStarted(_Timed):
    """The loop began, or went on after an end. The limits are totals for the whole run."""

    model: str
    max_steps: int | None
    budget: int | None
    missing_tools: tuple[str, ...] = ()
    """Custom tools that were not at hand, as in a loaded trace. A call to one is an error."""
    max_cost: float | None = None
    """In US dollars."""
    added_tools: tuple[ToolSpec, ...] = ()
    """Those that this model cannot do without, and that the run lacked. They stay."""


@dataclass(frozen=True)
class LimitsChanged(_Timed):
    """The person set other totals while the loop ran."""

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
    """Something for the person, which the model does not see."""

    kind: Literal["retry", "warning"]
    text: str
    usage: Usage | None = None
    """Of a reply that failed. It is paid for all the same."""


@dataclass(frozen=True)
class MessageSent(_Timed):
    """Words for the model, from the person or from the engine."""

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
    """From here on the model is sent less. The log still has it all."""

    stubs: tuple[Stub, ...]
    dropped: tuple[int, ...]
    """The indices of the model's messages that go, each with its answer."""
    tokens_before: int
    tokens_after: int
    window: int | None
    """The window that the prompt had come near. None if the provider refused the prompt."""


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
    by: Answerer
    allowed: bool
    status: CallStatus
    """`ok` if the call was allowed, and otherwise why it was not."""
    note: str = ""
    files: tuple[FileHashes, ...] = ()
    is_edit: bool = False
    amended: bool = False
    warnings: tuple[str, ...] = ()
    """About lines of the edit that could fool the tests."""


@dataclass(frozen=True)
class FilesChanged(CallEvent):
    """These edits were applied, or taken back, as one."""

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
    """The same tests without those that the model added, which could have propped them up."""
    on_original_code: TestRun | None = None
    """The tests as they are now, with the rest as it was. One that is red here proves something."""
    flaky: tuple[FlakyTest, ...] = ()
    broken_outside: tuple[str, ...] = ()
    """Tests outside those that the person chose, which passed and no longer do."""
    outside_unfinished: bool = False
    """The time for those ran out."""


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
    out_of_money: bool = False
    """The budget that ran out is the cost limit, and not that of tokens."""
    outer_limit: str = ""
    """The budget that ran out is this one of the program around the run, such as `time`."""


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
    | ToolReturned
    | RunEnded
)
