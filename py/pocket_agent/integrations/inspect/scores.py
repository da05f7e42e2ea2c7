"""A model's runs in a few figures."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any


@dataclass(frozen=True)
class Run:
    model: str
    id: str | int
    task: str
    epoch: int
    error: str
    """Why it could not be completed. It is made again when the batch goes on."""
    result: Mapping[str, Any]
    """The scorer's: the run's summary, or why its task was `skipped`."""
    verified: bool

    @property
    def skipped(self) -> str:
        return str(self.result.get("skipped", ""))


def score_model(model: str, runs: Sequence[Run]) -> dict[str, Any]:
    """Counts, and means for one run. Neither a skipped task nor a provider's failure counts against it."""
    own = [run for run in runs if run.model == model]
    scored = [run for run in own if not (run.error or run.skipped)]

    def mean(key: str) -> float | None:
        values = [run.result[key] for run in scored if run.result.get(key) is not None]
        return round(fmean(values), 6) if values and len(values) == len(scored) else None

    return {
        "model": model,
        "runs": len(scored),
        "verified": sum(run.verified for run in scored),
        "stderr": _standard_error(scored),
        "warnings": sum(bool(run.result["warnings"]) for run in scored),
        "errors": sum(bool(run.error) for run in own),
        **{key: mean(key) for key in ("steps", "tokens", "cost_usd", "seconds")},
    }


def _standard_error(runs: Sequence[Run]) -> float | None:
    """Of the share that is verified, between tasks: the epochs of one task are not independent."""
    tasks = defaultdict(list)
    for run in runs:
        tasks[run.task].append(run.verified)
    shares = [fmean(epochs) for epochs in tasks.values()]
    return round(stdev(shares) / math.sqrt(len(shares)), 6) if len(shares) > 1 else None
