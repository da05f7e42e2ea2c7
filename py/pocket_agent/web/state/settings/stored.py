"""Settings as the browser keeps them: as they were typed, and apart from the keys."""

import json
import re
from dataclasses import dataclass, field

from pocket_agent.core.limits import MAX_STEPS
from pocket_agent.errors import InputError
from pocket_agent.web.state.ports import Storage

MOCK, SOLVER, LEARNER = "Mock", "Solver", "You be the model"
KEYLESS = {
    MOCK: "Scripted mock, no key needed",
    SOLVER: "Solver: a search, not a language model",
    LEARNER: "You are the model",
}
"""The providers that live in this tab, each with how the page announces it."""

SETTINGS = "settings"
"""The owner of the key in Settings. Each side of a race is one too, since two may use one origin."""
SIGN_IN = "sign_in"
"""Where the tab keeps a sign-in that is under way."""

_EXAMPLE_RULE = """\
# [[rule]]
# decision = "deny"   # allow, ask or deny
# tool = "read"       # read, edit, run, a tool's name, or *
# path = "secrets/"   # gitignore-style
"""
POLICY = f"# protect_tests = true   # or false. Without it, the mode decides\n\n{_EXAMPLE_RULE}"
FIRST_POLICY = f"protect_tests = true\n\n{_EXAMPLE_RULE}"
"""The first release stored this for everyone. It is nobody's choice, so it must not overrule a mode."""


@dataclass
class Stored:
    """Kept in localStorage as typed, so a key is never among them."""

    choice: dict[str, str] = field(default_factory=dict)
    max_steps: str = str(MAX_STEPS)
    budget: str = ""
    max_output: str = ""
    max_cost: str = ""
    policy: str = POLICY
    extra_tools: list[str] = field(default_factory=list)
    providers: dict[str, dict[str, str]] = field(default_factory=dict)
    """The choice as it last was under each provider."""


@dataclass(frozen=True)
class Keys:
    """API keys. Each is kept for this tab alone, under the origin that it was entered for."""

    tab: Storage

    def own(self, owner: str, origin: str) -> str:
        return self._all().get(f"{owner} {origin}", "")

    def usable(self, owner: str, origin: str) -> str:
        return self.own(owner, origin) or self.own(SETTINGS, origin)

    def remember(self, owner: str, origin: str, key: str) -> None:
        keys = {name: value for name, value in (self._all() | {f"{owner} {origin}": key}).items() if value}
        self.tab.set("keys", json.dumps(keys) if keys else "")

    def forget_all(self) -> None:
        self.tab.set("keys", "")
        self.tab.set(SIGN_IN, "")

    def _all(self) -> dict[str, str]:
        return dict(json.loads(self.tab.get("keys") or "{}"))


def parse_count(what: str, text: str) -> int | None:
    if not (text := text.strip()):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,11}|[1-9][0-9]{0,2}([, _][0-9]{3}){1,3}", text):
        raise InputError(f"{what} is {text!r}. Use a whole number from 1 up, or leave it empty.")
    return int(re.sub(r"\D", "", text))
