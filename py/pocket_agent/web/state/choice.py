"""All that chooses a model but its key, so it is safe to store."""

from dataclasses import dataclass

from pocket_agent.core.ports import Model
from pocket_agent.demos.mock.model import STRATEGIES, MockModel
from pocket_agent.errors import InputError
from pocket_agent.models.http.transport import Transport
from pocket_agent.models.providers import PROVIDERS, Provider, build_model, origin

MOCK = "Mock"


@dataclass(frozen=True)
class Choice:
    provider: str = MOCK
    base_url: str = ""
    model: str = ""
    habit: str = next(iter(STRATEGIES))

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

    def build(self, key: str, transport: Transport, max_output_tokens: int | None) -> Model:
        if not self.preset:
            return MockModel(self.habit)
        return build_model(
            self.preset,
            model=self.model,
            base_url=self.base_url,
            api_key=key,
            transport=transport,
            max_output_tokens=max_output_tokens,
        )
