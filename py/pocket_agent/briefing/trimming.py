"""Which parts of a conversation to remove when it nears the model's context window.

Each trim costs the provider's cache and can void signed thinking, so it frees half of the room at once.
Nothing is summarised: a stub says how to get a result again, and the files hold the work.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Message, Prompt, Stub, Text, ToolResult, ToolUse, text_of
from pocket_agent.core.tool import Tool
from pocket_agent.models.sanitise import CHARACTERS_PER_TOKEN, size_of_tools

NEAR = 0.8
"""The share of the window at which to trim. The rest is for the reply."""

_BLOCK_OVERHEAD = 15
"""Tokens that a provider's format adds to a block."""
_SHORT = 200
"""Characters. A stub for such a result would save next to nothing."""
_TOO_LONG = "[This result is too long for your context. Ask for less at a time: fewer calls, lines or tests.]"
_DROPPABLE = ("nudge", "warning", "context", "limit")


def estimate_tokens(prompt: Prompt) -> float:
    instructions = (len(prompt.system) + size_of_tools(prompt.tools)) / CHARACTERS_PER_TOKEN
    return instructions + sum(map(_message_tokens, prompt.messages))


def estimate_fixed_tokens(prompt: Prompt) -> float:
    """What is never trimmed: the system prompt, the tools and the first message."""
    return estimate_tokens(replace(prompt, messages=prompt.messages[:1]))


def _message_tokens(message: Message) -> float:
    # In bytes, which follow the tokens of other scripts better than characters do.
    size = sum(len(text_of(block).encode(errors="replace")) for block in message.blocks)
    if message.opaque:  # Reasoning, which is about twice its size when it is encrypted or signed.
        size += len(json.dumps(message.opaque.payload)) // 2
    return size / CHARACTERS_PER_TOKEN + _BLOCK_OVERHEAD * len(message.blocks)


class Trimming:
    """A plan for one trim. `window` is in the units of `estimate_tokens`."""

    def __init__(self, log: Log, tools: Mapping[str, Tool], window: float) -> None:
        self.stubs: list[Stub] = []
        self.dropped: list[int] = []
        self._messages = messages = log.prompt.messages
        self._tools = tools
        self._noted = {
            e.call_id for e in log.events if isinstance(e, ev.Decided) and e.by == "person" and e.note
        }
        fixed, earlier = estimate_fixed_tokens(log.prompt), range(1, len(messages) - 2, 2)
        if fixed < window and len(messages) > 1:
            room = window - fixed
            last = self._fit_last_step(len(messages) - 2, room * 0.75)
            half = (window * NEAR - fixed) / 2
            self._fit_earlier_steps(earlier, min(half, room * 0.9 - last), aim=half - last)

    def _fit_last_step(self, at: int, room: float) -> float:
        """The model has not seen these results yet, so they go only if they must, the largest first."""
        size = self._size(at)
        for stub, saved in sorted(self._savings(at), key=lambda pair: -pair[1]):
            if size > room:
                self.stubs.append(stub)
                size -= saved
        return size

    def _fit_earlier_steps(self, steps: Sequence[int], room: float, aim: float) -> None:
        """Results are stubbed to reach `aim`. Whole steps are dropped only to stay within `room`."""
        savings = {at: self._savings(at) for at in steps}
        least = {at: self._size(at) - sum(saved for _, saved in savings[at]) for at in steps}
        # Calls and stubs add up too. Once they alone fill the room, the oldest steps go whole.
        if (size := sum(least.values())) > room:
            for at in steps:
                if size > room / 2 and not self._must_keep(at):
                    self.dropped.append(at)
                    size -= least[at]
                    del savings[at]
        size = sum(map(self._size, savings))
        for stub, saved in (pair for pairs in savings.values() for pair in pairs):
            if size > min(aim, room):
                self.stubs.append(stub)
                size -= saved

    def _size(self, at: int) -> float:
        return sum(map(_message_tokens, self._messages[at : at + 2]))

    def _savings(self, at: int) -> list[tuple[Stub, float]]:
        """A stub for each long result of the step, with the tokens that it saves."""
        found = []
        results = zip(self._messages[at].calls, self._messages[at + 1].blocks, strict=False)
        for place, (call, result) in enumerate(results):
            assert isinstance(result, ToolResult)
            if len(result.content) > _SHORT and call.id not in self._noted:
                text = self._stub(call, result, is_seen=at + 2 < len(self._messages))
                saved = len(result.content.encode(errors="replace")) - len(text.encode(errors="replace"))
                found.append((Stub(at + 1, place, text), saved / CHARACTERS_PER_TOKEN))
        return found

    def _stub(self, call: ToolUse, result: ToolResult, *, is_seen: bool) -> str:
        tool = self._tools.get(call.name)
        if result.is_error or not tool or tool.kind == "edit":  # To make such a call again would not help.
            first_line = result.content.partition("\n")[0][:100]
            return f"{first_line}\n[The rest is trimmed. Read the files to see them as they are now.]"
        return f"[Trimmed. Call {call.name} again to see this.]" if is_seen else _TOO_LONG

    def _must_keep(self, at: int) -> bool:
        """The model cannot fetch the user's messages or a policy change again."""
        return any(
            (block.data or {}).get("kind") not in _DROPPABLE
            if isinstance(block, Text)
            else isinstance(block, ToolResult) and block.call_id in self._noted
            for block in self._messages[at + 1].blocks
        )
