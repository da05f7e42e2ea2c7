"""A run in a few numbers."""

from dataclasses import asdict, dataclass

from pocket_agent.core.events import Decided, ErrorInfo, Status
from pocket_agent.core.log import Log
from pocket_agent.json_text import JsonObject
from pocket_agent.verdict.verification import verification


@dataclass(frozen=True)
class Summary:
    status: Status
    verified: bool
    steps: int
    edits_approved: int
    edits_rejected: int
    tests_fixed: int
    tokens: int
    seconds: float
    error: ErrorInfo | None

    def to_json(self) -> JsonObject:
        return asdict(self)


def summarise(log: Log) -> Summary:
    edits = [event for event in log.events if isinstance(event, Decided) and event.is_edit]
    checked = verification(log)
    return Summary(
        status=log.ended.status if log.ended else "stopped",
        verified=checked.verified,
        steps=log.steps,
        edits_approved=sum(edit.allowed for edit in edits),
        edits_rejected=sum(not edit.allowed for edit in edits),
        tests_fixed=len(checked.tests.fixed),
        tokens=log.tokens,
        seconds=round(log.seconds, 3),
        error=log.ended.error if log.ended else None,
    )


ENDINGS: dict[Status, str] = {
    "finished": "The agent finished.",
    "stopped": "The run was stopped.",
    "step_limit": "The run reached its step limit. Its edits are kept.",
    "budget": "The run used up its token budget. Its edits are kept.",
    "stuck": "The agent was stuck: it kept repeating a call, or made none.",
    "error": "The run could not go on.",
}
