"""All that chooses a model but its key, so it is safe to store."""

from dataclasses import dataclass
from typing import cast

from pocket_agent.core.ports import Model
from pocket_agent.demos.mock.model import STRATEGIES, MockModel
from pocket_agent.errors import InputError
from pocket_agent.models.http.presets import OPENROUTER, Effort
from pocket_agent.models.http.transport import Transport
from pocket_agent.models.prices import known_model, price_table
from pocket_agent.models.providers import PROVIDERS, Provider, build_model, origin
from pocket_agent.verdict.cost import dollars
from pocket_agent.web.state.run.learner import Learner
from pocket_agent.web.state.settings.stored import LEARNER, MOCK, SOLVER, parse_count


@dataclass(frozen=True)
class Choice:
    provider: str = MOCK
    base_url: str = ""
    model: str = ""
    habit: str = next(iter(STRATEGIES))
    effort: str = ""
    context: str = ""

    @property
    def preset(self) -> Provider | None:
        return next((each for each in PROVIDERS if each.label == self.provider), None)

    @property
    def origin(self) -> str:
        """Empty while there is no usable address."""
        try:
            return origin(self.base_url.strip() or self.preset.base_url) if self.preset else ""
        except InputError:
            return ""

    @property
    def window(self) -> int | None:
        return parse_count("The context window", self.context) if self.preset else None

    @property
    def price(self) -> str:
        """In words, for before any money is spent."""
        if not (self.preset and self.model.strip()):
            return ""
        if self.preset is OPENROUTER:
            return "OpenRouter states the cost of each reply."
        known = known_model(self.preset.base_url or self.base_url.strip(), self.model.strip())
        if not (known and (rates := known.rates()).keys() >= {"input", "output"}):
            return "No price is known for this model. A cost limit works only if the server reports costs."
        both = f"{dollars(rates['input'])} in and {dollars(rates['output'])} out"
        return f"A million tokens cost {both}, by a table of list prices made on {price_table()['date']}."

    def build(self, key: str, transport: Transport, max_output_tokens: int | None) -> Model:
        if self.provider == LEARNER:
            return Learner()
        if self.provider == SOLVER:
            from pocket_agent.solver.model import SolverModel

            return SolverModel()
        if not self.preset:
            return MockModel(self.habit)
        return build_model(
            self.preset,
            model=self.model,
            base_url=self.base_url,
            api_key=key,
            transport=transport,
            max_output_tokens=max_output_tokens,
            effort=cast(Effort, self.effort) or None,
        )
