"""Keeps the messages in the order that every provider demands."""

from pocket_agent.core.messages import Message, Reply, Text, ToolResult, ToolUse
from pocket_agent.errors import InputError


class Conversation:
    def __init__(self, task: str) -> None:
        self.messages = [Message("user", (Text(task),))]
        self.unanswered: list[ToolUse] = []
        self.characters = len(task)

    def add_reply(self, reply: Reply) -> None:
        if self.unanswered or self.messages[-1].role == "assistant":
            raise InputError("The model replied again before its last turn was answered.")
        # Providers refuse an empty turn, so the history has none.
        if reply.calls or reply.text.strip():
            self.messages.append(Message("assistant", reply.blocks, reply.opaque))
        self.unanswered = list(reply.calls)
        self.characters += size_of(reply)

    def add_result(self, result: ToolResult) -> ToolUse:
        if not self.unanswered or self.unanswered[0].id != result.call_id:
            raise InputError(f"The result for {result.call_id!r} does not answer the next open call.")
        self._add_to_user_turn(result)
        self.characters += len(result.content)
        return self.unanswered.pop(0)

    def add_text(self, text: str) -> None:
        self._add_to_user_turn(Text(text))
        self.characters += len(text)

    def _add_to_user_turn(self, block: Text | ToolResult) -> None:
        earlier = self.messages.pop().blocks if self.messages[-1].role == "user" else ()
        results_first = sorted((*earlier, block), key=lambda each: isinstance(each, Text))
        self.messages.append(Message("user", tuple(results_first)))


def size_of(reply: Reply) -> int:
    return len(reply.text) + sum(len(call.name) + len(str(call.arguments)) for call in reply.calls)
