"""A run in a few numbers."""

from dataclasses import asdict, dataclass

from pocket_agent.core.events import Decided, ErrorInfo, RunEnded, Status
from pocket_agent.core.log import Log
from pocket_agent.json_text import JsonObject
from pocket_agent.verdict.cost import total_cost
from pocket_agent.verdict.report import Outcome, RunWarning
from pocket_agent.verdict.run import verification
from pocket_agent.workspace.results import UnseenLines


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
    verdict: str | None = None
    claim: str | None = None
    input_tokens: int = 0
    """Cached ones included, so that `tokens` is this and `output_tokens` together."""
    cached_tokens: int = 0
    output_tokens: int = 0
    task_checked: bool = False
    warnings: tuple[RunWarning, ...] = ()
    cost_usd: float | None = None
    outcome: Outcome = "failed"
    unseen: tuple[UnseenLines, ...] = ()

    def to_json(self) -> JsonObject:
        unseen = [
            {"path": each.path, "added": [*each.added], "removed": [*each.removed]} for each in self.unseen
        ]
        return asdict(self) | {"warnings": [asdict(warning) for warning in self.warnings], "unseen": unseen}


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
        verdict=checked.verdict,
        claim=log.checked.claim if log.checked else None,
        input_tokens=log.usage.input,
        cached_tokens=log.usage.cached,
        output_tokens=log.usage.output,
        task_checked=checked.task_checked,
        warnings=checked.warnings,
        cost_usd=total_cost(log),
        outcome=checked.outcome,
        unseen=checked.unseen,
    )


def ending(ended: RunEnded | None) -> str:
    if ended and ended.limit:
        return f"The run reached its {ended.limit[:20]} limit. Its edits are kept."
    return _ENDINGS[ended.status if ended else "stopped"]


_ENDINGS: dict[Status, str] = {
    "finished": "The agent finished.",
    "stopped": "The run was stopped.",
    "step_limit": "The run reached its step limit. Its edits are kept.",
    "budget": "The run used up its token budget. Its edits are kept.",
    "stuck": "The agent was stuck: it kept repeating a call, or made none.",
    "error": "The run could not go on.",
}
