"""A run's limits, and the detection of a model that is stuck."""

import json
from collections import Counter
from dataclasses import dataclass, replace

from pocket_agent.core.messages import ToolUse
from pocket_agent.workspace.files import Workspace

MAX_STEPS = 25
BUDGET = 500_000
"""Tokens, in and out. Each step sends the whole conversation again, so they add up quickly."""

MAX_COUNT = 10**15
"""No count in a log is larger, so that JavaScript reads each one exactly."""

WARN_AT = 3
STUCK_AT = 5
MAX_REPLIES_WITHOUT_CALL = 3

_Key = tuple[str, str, int]


@dataclass(frozen=True)
class Limits:
    """None is no limit."""

    max_steps: int | None = None
    budget: int | None = None
    max_cost: float | None = None
    """In US dollars."""

    def with_default_budget(self, *, is_free: bool) -> "Limits":
        return replace(self, budget=self.budget or (None if is_free else BUDGET))


class Repeats:
    """Counts identical calls on identical files, so a model that edits back and forth is caught too."""

    def __init__(self) -> None:
        self._counts: Counter[_Key] = Counter()
        self._this_step: set[_Key] = set()
        self._warned: set[_Key] = set()
        self._without_call = 0

    def begin_step(self, *, has_calls: bool) -> None:
        self._this_step = set()
        self._without_call = 0 if has_calls else self._without_call + 1

    def record_call(self, call: ToolUse, files: Workspace) -> None:
        self._counts[key := _key(call, files)] += 1
        self._this_step.add(key)

    def forget_call(self, call: ToolUse, files: Workspace) -> None:
        """Fetching a trimmed result again is not a repeat, unless this step already fetched it."""
        self._counts -= Counter({_key(call, files)} - self._this_step)

    def record_warning(self) -> None:
        # A warning always leaves the model the same number of chances to change course.
        for key in self._needing_warning():
            self._warned.add(key)
            self._counts[key] = WARN_AT

    @property
    def warning(self) -> str:
        tools = " and ".join(sorted({name for name, _, _ in self._needing_warning()}))
        return tools and (
            f"You keep calling {tools} with the same arguments on the same files, and the answer will "
            "not change. Do something else, or call finish. If you go on repeating it, the run will end."
        )

    @property
    def stuck(self) -> bool:
        ignored = any(self._counts[key] >= STUCK_AT for key in self._this_step & self._warned)
        return ignored or self._without_call >= MAX_REPLIES_WITHOUT_CALL

    def _needing_warning(self) -> list[_Key]:
        return [key for key in self._this_step - self._warned if self._counts[key] >= WARN_AT]


def _key(call: ToolUse, files: Workspace) -> _Key:
    arguments = {name: value for name, value in call.arguments.items() if name != "reason"}
    return call.name, json.dumps(arguments, sort_keys=True, default=repr), hash(files)
