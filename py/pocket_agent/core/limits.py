"""How far a run may go: in steps, in tokens, and in repeating itself."""

import json
from collections import Counter

from pocket_agent.core.messages import ToolUse
from pocket_agent.workspace.files import Workspace

MAX_STEPS = 25
BUDGET = 500_000
"""Tokens, in and out. Each step sends the whole conversation again, so they add up quickly."""

MOST = 10**15
"""No count in a log is larger, so that JavaScript reads each one exactly."""

WARN_AT = 3
STUCK_AT = 5
SILENT_REPLIES = 3

_Key = tuple[str, str, int]


class Repeats:
    """Counts each call together with the files' content, so alternating calls and edits count too."""

    def __init__(self) -> None:
        self._counts: Counter[_Key] = Counter()
        self._this_step: set[_Key] = set()
        self._warned: set[_Key] = set()
        self._silent = 0

    def begin_step(self, *, has_calls: bool) -> None:
        self._this_step = set()
        self._silent = 0 if has_calls else self._silent + 1

    def note_call(self, call: ToolUse, files: Workspace) -> None:
        self._counts[key := _key(call, files)] += 1
        self._this_step.add(key)

    def forget_call(self, call: ToolUse, files: Workspace) -> None:
        """To ask again for a result that was trimmed is no repetition, unless it has just come again."""
        self._counts -= Counter({_key(call, files)} - self._this_step)

    def note_warning(self) -> None:
        # A warning always leaves the model the same number of chances to heed it.
        for key in self._due():
            self._warned.add(key)
            self._counts[key] = WARN_AT

    @property
    def warning(self) -> str:
        tools = " and ".join(sorted({name for name, _, _ in self._due()}))
        return tools and (
            f"You keep calling {tools} with the same arguments on the same files, and the answer will "
            "not change. Do something else, or call finish. If you go on repeating it, the run will end."
        )

    @property
    def stuck(self) -> bool:
        ignored = any(self._counts[key] >= STUCK_AT for key in self._this_step & self._warned)
        return ignored or self._silent >= SILENT_REPLIES

    def _due(self) -> list[_Key]:
        return [key for key in self._this_step - self._warned if self._counts[key] >= WARN_AT]


def _key(call: ToolUse, files: Workspace) -> _Key:
    arguments = {name: value for name, value in call.arguments.items() if name != "reason"}
    return call.name, json.dumps(arguments, sort_keys=True, default=repr), hash(files)
