"""Turns what is stored into a model, its limits, its tools and the policy."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from pocket_agent.core.limits import MAX_STEPS, Limits
from pocket_agent.core.policy import Policy
from pocket_agent.core.ports import Model
from pocket_agent.errors import InputError
from pocket_agent.modes import DEMO
from pocket_agent.toolbox import parse_policy
from pocket_agent.verdict.cost import parse_dollars
from pocket_agent.web.state.ports import Browser
from pocket_agent.web.state.settings.stored import (
    FIRST_POLICY,
    MOCK,
    POLICY,
    SETTINGS,
    Keys,
    Stored,
    parse_count,
)

if TYPE_CHECKING:
    from pocket_agent.web.state.settings.choice import Choice


@dataclass(frozen=True)
class RunConfig:
    """A model and its limits."""

    model: Model
    limits: Limits
    scripted: bool = False
    """It needs no provider, so it costs nothing."""
    context: int | None = None


def limits_for(typed: Limits, *, scripted: bool) -> Limits:
    return replace(typed, max_cost=None if scripted else typed.max_cost).with_default_budget(is_free=scripted)


class Settings:
    def __init__(self, browser: Browser) -> None:
        self.browser, self.keys = browser, Keys(browser.tab)
        try:
            self.stored = Stored(**json.loads(browser.storage.get("settings") or "{}"))
        except (ValueError, TypeError):
            self.stored = Stored()
        if self.stored.policy == FIRST_POLICY:
            self.stored.policy = POLICY
        self.temporary = browser.tab.get("provider")
        """A keyless provider that stands in for the stored choice, which it leaves as it is."""
        self.tools = set(DEMO.tools)
        self.suggestions: dict[str, tuple[str, ...]] = {}
        """The models that each origin has listed."""

    def save(self) -> None:
        self.browser.storage.set("settings", json.dumps(asdict(self.stored)))

    def use_temporarily(self, provider: str) -> None:
        """With none, the stored choice is back."""
        self.temporary = provider
        self.browser.tab.set("provider", provider)

    @property
    def chosen(self) -> dict[str, str]:
        return {"provider": self.temporary} if self.temporary else self.stored.choice

    @property
    def provider(self) -> str:
        return self.chosen.get("provider", MOCK)

    @property
    def is_mock(self) -> bool:
        return self.provider == MOCK

    @property
    def choice(self) -> "Choice":
        return _choice(self.chosen)

    @property
    def policy(self) -> Policy:
        return parse_policy(self.stored.policy)

    @property
    def protects_tests(self) -> bool:
        """Whether the policy says so explicitly."""
        with suppress(InputError):
            return bool(self.policy.protect_tests)
        return False

    @property
    def limits(self) -> Limits:
        stored = self.stored
        return Limits(
            parse_count("The step limit", stored.max_steps) or MAX_STEPS,
            parse_count("The token budget", stored.budget),
            parse_dollars("The cost limit", stored.max_cost) if stored.max_cost.strip() else None,
        )

    @property
    def max_output(self) -> int | None:
        return parse_count("The output limit", self.stored.max_output)

    def offer_tools(self, tools: Sequence[str]) -> None:
        """A project or an example brings its tools, and those that the person turned on stay on."""
        self.tools = {*tools, *self.stored.extra_tools}

    def config(self, chosen: dict[str, str] | None = None, owner: str = SETTINGS) -> RunConfig:
        choice, limits = _choice(chosen or self.chosen), self.limits
        key, scripted = self.keys.usable(owner, choice.origin), not choice.preset
        model = choice.build(key, self.browser.create_transport(), self.max_output)
        return RunConfig(model, limits_for(limits, scripted=scripted), scripted, choice.window)


def _choice(stored: dict[str, str]) -> "Choice":
    from pocket_agent.web.state.settings.choice import Choice  # The first screen does without the providers.

    return Choice(**stored)
