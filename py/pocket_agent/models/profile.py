"""What a model needs of a run, and what it offers, as one declared value."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pocket_agent.core.ports import Model
from pocket_agent.core.tool import Tool
from pocket_agent.errors import InputError

Pricing = Literal["reported", "unknown", "free"]


@dataclass(frozen=True, kw_only=True)
class ModelProfile:
    tools: Sequence[Tool] = ()
    """Added to a run that lacks them. None may edit, and the policy still decides each call."""
    has_context_window: bool = True
    """If not, the prompt is never trimmed ahead of a refusal."""
    ask_context_window: Callable[[], Awaitable[int | None]] | None = None
    """In tokens. It is asked once, when the prompt has grown large enough for the answer to matter."""
    pricing: Pricing = "reported"
    """Whether its replies say what they cost. A cost limit needs that, unless they cost nothing."""


def profile_of(model: Model) -> ModelProfile:
    """A model that has nothing to declare but its window may have just the method `ask_context_window`."""
    if isinstance(profile := getattr(model, "profile", None), ModelProfile):
        return profile
    return ModelProfile(ask_context_window=getattr(model, "ask_context_window", None))


def check_price(model: Model, max_cost: float | None) -> None:
    if max_cost and profile_of(model).pricing == "unknown":
        raise InputError(no_price(model.name))


def no_price(name: str) -> str:
    return f"No price is known for {name[:80]}, so a cost limit cannot hold. Use a token budget instead."
