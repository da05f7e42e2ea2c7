"""The conversation, in a provider-neutral form."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject

CallStatus = Literal["ok", "error", "denied", "rejected", "interrupted"]


@dataclass(frozen=True)
class Text:
    text: str
    data: JsonObject | None = field(default=None, kw_only=True, compare=False, repr=False)
    """In a user message: its `kind`, and the `paths` that it is about."""


@dataclass(frozen=True)
class ToolUse:
    id: str
    name: str
    arguments: JsonObject = field(default_factory=dict)
    malformed: str = ""
    """Why the arguments did not parse. They are never repaired: a repaired edit is a wrong edit."""


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    content: str
    is_error: bool = False
    """True for every status but `ok`. Providers get this flag, not the status."""
    status: CallStatus = field(default="ok", kw_only=True, compare=False)
    data: JsonObject | None = field(default=None, kw_only=True, compare=False)
    """`content` as structured data, for scripted models. It is never sent to a provider."""

    def __post_init__(self) -> None:
        if self.status != "ok":
            object.__setattr__(self, "is_error", True)
        elif self.is_error:
            object.__setattr__(self, "status", "error")


@dataclass(frozen=True)
class Opaque:
    """A turn in its provider's own form, signatures included. It goes back only to that provider."""

    provider: str
    payload: JsonObject


@dataclass(frozen=True)
class Message:
    """One turn. Roles alternate, and in a user turn the tool results come before any text."""

    role: Literal["user", "assistant"]
    blocks: tuple[Text | ToolUse | ToolResult, ...]
    opaque: Opaque | None = None

    @property
    def calls(self) -> tuple[ToolUse, ...]:
        return tuple(block for block in self.blocks if isinstance(block, ToolUse))


@dataclass(frozen=True)
class Usage:
    input: int
    """The whole prompt, cached tokens included."""
    output: int
    cached: int = 0
    estimated: bool = False
    cache_written: int = field(default=0, kw_only=True, compare=False)
    cost: float | None = field(default=None, kw_only=True, compare=False)
    """In US dollars, if the price is known. A sum leaves out the unknown costs."""

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        counts = self.input + other.input, self.output + other.output, self.cached + other.cached
        written = self.cache_written + other.cache_written
        cost = other.cost if self.cost is None else round(self.cost + (other.cost or 0), 12)
        return Usage(*counts, self.estimated or other.estimated, cache_written=written, cost=cost)


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Text | ToolUse, ...]
    thinking: str = ""
    usage: Usage | None = None
    opaque: Opaque | None = None

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.blocks if isinstance(block, Text))

    @property
    def calls(self) -> tuple[ToolUse, ...]:
        return tuple(block for block in self.blocks if isinstance(block, ToolUse))


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: JsonObject


@dataclass(frozen=True)
class Prompt:
    """All that a model sees."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]


@dataclass(frozen=True)
class Fragment:
    """A piece of a streaming reply. A `retry` discards the text and thinking before it."""

    kind: Literal["text", "thinking", "retry", "warning"]
    text: str
    usage: Usage | None = None
    """With a `retry` or a `warning`: the tokens used by the failed attempt."""


@dataclass(frozen=True)
class Stub:
    """Short text that replaces the tool result at these indices of the conversation."""

    message: int
    block: int
    text: str


class Conversation:
    """Keeps the messages in the order that every provider demands."""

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
        self.characters += size_of(reply.blocks)

    def add_result(self, result: ToolResult) -> ToolUse:
        if not self.unanswered or self.unanswered[0].id != result.call_id:
            raise InputError(f"The result for {result.call_id!r} does not answer the next open call.")
        self._add_to_user_turn(result)
        self.characters += len(result.content)
        return self.unanswered.pop(0)

    def add_text(self, text: Text) -> None:
        self._add_to_user_turn(text)
        self.characters += len(text.text)

    def trim(self, stubs: Iterable[Stub], dropped: Collection[int]) -> list[ToolUse]:
        """Returns the calls whose results the model had seen and will no longer be sent."""
        messages, lost = list(self.messages), []
        if self.unanswered or not set(dropped) <= set(range(1, len(messages) - 2, 2)):
            raise InputError("Only earlier steps can be trimmed, and only between two steps.")
        for stub in stubs:
            blocks = list(messages[stub.message].blocks) if stub.message < len(messages) else []
            if stub.block >= len(blocks) or not isinstance(result := blocks[stub.block], ToolResult):
                raise InputError("A stub stands for no tool result.")
            blocks[stub.block] = replace(result, content=stub.text)
            messages[stub.message] = Message("user", tuple(blocks))
            if stub.message < len(messages) - 1:
                lost.append(messages[stub.message - 1].calls[stub.block])
        self.messages = [each for at, each in enumerate(messages) if not (at in dropped or at - 1 in dropped)]
        self.characters = sum(size_of(message.blocks) for message in self.messages)
        return [*lost, *(call for at in dropped for call in messages[at].calls)]

    def contains(self, text: str) -> bool:
        sent = (block for message in self.messages if message.role == "user" for block in message.blocks)
        return any(text in text_of(block) for block in sent)

    def _add_to_user_turn(self, block: Text | ToolResult) -> None:
        earlier = self.messages.pop().blocks if self.messages[-1].role == "user" else ()
        results_first = sorted((*earlier, block), key=lambda each: isinstance(each, Text))
        self.messages.append(Message("user", tuple(results_first)))


def size_of(blocks: Iterable[Text | ToolUse | ToolResult]) -> int:
    """In characters."""
    return sum(len(text_of(block)) for block in blocks)


def text_of(block: Text | ToolUse | ToolResult) -> str:
    if isinstance(block, ToolUse):
        return f"{block.name}{block.arguments}"
    return block.text if isinstance(block, Text) else block.content
