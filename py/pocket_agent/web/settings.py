"""What the person has chosen: the model, its limits, its tools and the policy."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from pocket_agent.core.limits import BUDGET, MAX_STEPS
from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError
from pocket_agent.runs import parse_policy
from pocket_agent.tools import DEFAULT_TOOLS
from pocket_agent.web.pacing import Pace, PacedModel
from pocket_agent.web.session import RunConfig
from pocket_agent.web.web_storage import this_browser

if TYPE_CHECKING:
    from pocket_agent.web.model_form import Choice

POLICY = """\
protect_tests = true

# [[rule]]
# decision = "deny"   # allow, ask or deny
# tool = "read"       # read, edit, run, a tool's name, or *
# path = "secrets/"   # gitignore-style
"""


@dataclass
class Stored:
    """Kept in localStorage as typed, so a key is never among them."""

    choice: dict[str, str] = field(default_factory=dict)
    max_steps: str = str(MAX_STEPS)
    budget: str = ""
    max_output: str = ""
    policy: str = POLICY
    extra_tools: list[str] = field(default_factory=list)


class Settings:
    def __init__(self) -> None:
        try:
            self.stored = Stored(**json.loads(this_browser.get("settings") or "{}"))
        except (ValueError, TypeError):
            self.stored = Stored()
        self.pace = Pace()
        self.tools = set(DEFAULT_TOOLS)

    def save(self) -> None:
        this_browser.set("settings", json.dumps(asdict(self.stored)))

    @property
    def is_mock(self) -> bool:
        return self.stored.choice.get("provider", "Mock") == "Mock"

    @property
    def choice(self) -> "Choice":
        from pocket_agent.web.model_form import Choice

        return Choice(**self.stored.choice)

    @property
    def policy(self) -> Policy:
        return parse_policy(self.stored.policy)

    def offer_tools(self, tools: Sequence[str]) -> None:
        """A project or an example brings its tools, and those that the person turned on stay on."""
        self.tools = {*tools, *self.stored.extra_tools}

    def limits(self) -> tuple[int, int | None, int | None]:
        stored = self.stored
        steps = _count("The step limit", stored.max_steps) or MAX_STEPS
        return steps, _count("The token budget", stored.budget), _count("The output limit", stored.max_output)

    def config(self, choice: "Choice | None" = None, owner: str = "settings") -> RunConfig:
        choice = choice or self.choice
        max_steps, budget, max_output = self.limits()
        model = PacedModel(choice.build(owner, max_output), self.pace, scripted=not choice.preset)
        return RunConfig(model, max_steps, budget or (BUDGET if choice.preset else None))


def _count(what: str, text: str) -> int | None:
    if not (text := text.strip()):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,11}|[1-9][0-9]{0,2}([, _][0-9]{3}){1,3}", text):
        raise InputError(f"{what} is {text!r}. Use a whole number from 1 up, or leave it empty.")
    return int(re.sub(r"\D", "", text))
