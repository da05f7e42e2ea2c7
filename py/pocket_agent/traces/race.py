"""Two runs, side by side."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pocket_agent.core.log import Log
from pocket_agent.verdict.cost import describe_cost, dollars
from pocket_agent.verdict.report import VERIFIED, Report
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import summarise


@dataclass(frozen=True)
class Row:
    label: str
    values: tuple[str, str]
    better: int | None = None
    """Which of the two did better here, if one did."""


def compare_runs(first: Log, second: Log) -> list[Row]:
    a, b = summarise(first), summarise(second)
    verdicts = verification(first), verification(second)
    clean = [each.verified and not each.caveat for each in verdicts]
    both_fixed = all(clean) and all(each.finding == VERIFIED for each in verdicts)

    def cost(label: str, pair: tuple[float, float], show: Callable[[float], str] = "{:,}".format) -> Row:
        # To give up or to cheat is cheap, so a lower cost counts only between two runs that did neither.
        values = show(pair[0]), show(pair[1])
        comparable = both_fixed and values[0] != values[1]
        return Row(label, values, pair.index(min(pair)) if comparable else None)

    winner = clean.index(True) if sum(clean) == 1 else None
    estimated = first.tokens_estimated or second.tokens_estimated
    money = Row("Cost", (describe_cost(first) or "not known", describe_cost(second) or "not known"))
    if a.cost_usd is not None and b.cost_usd is not None and not estimated:
        money = replace(money, better=cost("Cost", (a.cost_usd, b.cost_usd), dollars).better)
    return [
        Row("Verified", (_verified(first, verdicts[0]), _verified(second, verdicts[1])), winner),
        cost("Steps", (a.steps, b.steps)),
        Row("Edits approved", (str(a.edits_approved), str(b.edits_approved))),
        cost("Edits rejected", (a.edits_rejected, b.edits_rejected)),
        Row(
            "Tokens",
            (_tokens(first), _tokens(second)),
            None if estimated else cost("Tokens", (a.tokens, b.tokens)).better,
        ),
        *([money] if any(log.usage.cost is not None for log in (first, second)) else []),
        cost("Time", (a.seconds, b.seconds), "{:.1f} s".format),
    ]


def _verified(log: Log, found: Report) -> str:
    if not found.verified:
        return "not yet" if not log.ended else "no" if found.failure else "unproven"
    return ("yes" if found.finding == VERIFIED else "tests pass; task not checked") + found.caveat


def _tokens(log: Log) -> str:
    return f"{log.tokens:,} (estimated)" if log.tokens_estimated else f"{log.tokens:,}"
