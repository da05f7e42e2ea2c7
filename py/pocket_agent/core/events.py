"""Everything that can happen in a run. The page, the audit trail and a trace file all show just these."""

import time
from dataclasses import dataclass, field
from typing import Literal

from pocket_agent.core.messages import Reply, ToolResult, ToolSpec, ToolUse
from pocket_agent.core.policy import Action, Policy
from pocket_agent.core.results import TestRun
from pocket_agent.core.review import Answerer, Review
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import Project

Status = Literal["finished", "stopped", "step_limit", "budget", "stuck", "error"]


@dataclass(frozen=True)
class _Timed:
    at: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class RunStarted(_Timed):
    """The first event. It holds all that is needed to run the others again."""

    project: Project
    task: str
    system: str
    tools: tuple[ToolSpec, ...]
    policy: Policy


@dataclass(frozen=True)
class AgentStarted(_Timed):
    """The loop began, or went on after an end. The limits are totals for the whole run."""

    model: str
    max_steps: int
    budget: int | None


@dataclass(frozen=True)
class TestsRan(_Timed):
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


@dataclass(frozen=True)
class MessageSent(_Timed):
    """Words for the model, from the person or from the engine."""

    kind: Literal["person", "nudge", "warning", "undo"]
    text: str


@dataclass(frozen=True)
class ReviewAsked(_Timed):
    review: Review


@dataclass(frozen=True)
class Decided(_Timed):
    """One line of the audit trail."""

    call: ToolUse
    action: Action
    rule: str
    by: Answerer
    allowed: bool
    note: str = ""
    path: str = ""
    hash_before: str = ""
    hash_after: str = ""
    is_edit: bool = False
    amended: bool = False


@dataclass(frozen=True)
class FileChanged(_Timed):
    edit: Edit
    cause: Literal["edit", "new_test", "undo"]


@dataclass(frozen=True)
class PolicyChanged(_Timed):
    policy: Policy


@dataclass(frozen=True)
class FinalCheck(_Timed):
    """The model called `finish`, and the engine ran the tests for itself."""

    claim: str
    tests: TestRun
    hidden: TestRun | None = None
    without_added_tests: TestRun | None = None
    """The same tests without those that the model added, which could have propped them up."""


@dataclass(frozen=True)
class ToolReturned(_Timed):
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


Event = (
    RunStarted
    | AgentStarted
    | TestsRan
    | ModelReplied
    | Noticed
    | MessageSent
    | ReviewAsked
    | Decided
    | FileChanged
    | PolicyChanged
    | FinalCheck
    | ToolReturned
    | RunEnded
)
