"""The conversation, in a form that belongs to no provider."""

from dataclasses import dataclass, field
from typing import Literal

from pocket_agent.json_text import JsonObject


@dataclass(frozen=True)
class Text:
    text: str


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


@dataclass(frozen=True)
class Usage:
    input: int
    """The whole prompt, cached tokens included."""
    output: int
    cached: int = 0
    estimated: bool = False

    @property
    def total(self) -> int:
        return self.input + self.output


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
    """News of a reply that is still on its way. A `retry` voids the text and thinking before it."""

    kind: Literal["text", "thinking", "retry", "warning"]
    text: str
