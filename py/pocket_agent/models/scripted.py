"""A model that says what it was told to say: for tests, examples and benchmarks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from pocket_agent.core.messages import Prompt, Reply, Text, ToolResult, ToolUse
from pocket_agent.core.ports import OnFragment
from pocket_agent.errors import ModelError

Turn = str | ToolUse | Sequence[str | ToolUse] | Reply


def call(tool: str, /, **arguments: Any) -> ToolUse:
    """A tool call for a script. `ScriptedModel` gives it an id."""
    return ToolUse("", tool, arguments)


class ScriptedModel:
    """Plays one turn for each step: some text, a call, a list of both, or a whole `Reply`."""

    name = "scripted"

    def __init__(self, turns: Iterable[Turn]) -> None:
        self._turns = iter(turns)
        self._place = -1

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        turn = next(self._turns, _finish_again(prompt))
        if turn is None:
            raise ModelError("script", "The script has no more turns. End it with a call to finish.")
        if not isinstance(turn, Reply):
            parts = [turn] if isinstance(turn, str | ToolUse) else turn
            turn = Reply(tuple(Text(part) if isinstance(part, str) else part for part in parts))
        self._place = max(self._place + 2, len(prompt.messages))  # A trimmed conversation gets shorter.
        ids = (f"call_{self._place}_{number}" for number in count())
        blocks = (replace(b, id=next(ids)) if isinstance(b, ToolUse) and not b.id else b for b in turn.blocks)
        return replace(turn, blocks=tuple(blocks))


def _finish_again(prompt: Prompt) -> ToolUse | None:
    """A script that has ended cannot close a gap that `finish` has named, so it stands by its last call."""
    results = (block for block in prompt.messages[-1].blocks if isinstance(block, ToolResult))
    held = {result.call_id for result in results if (result.data or {}).get("goes_on")}
    calls = (
        block for message in prompt.messages[-2:] for block in message.blocks if isinstance(block, ToolUse)
    )
    return next((replace(each, id="") for each in calls if each.id in held), None)
