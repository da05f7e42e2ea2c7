"""The fields that choose a model: once in Settings, and once for each side of a race."""

import asyncio
from dataclasses import astuple, replace
from typing import get_args

from pocket_agent.demos.mock.model import STRATEGIES
from pocket_agent.models.http.presets import OPENROUTER, Effort
from pocket_agent.models.providers import PROVIDERS, check_connection
from pocket_agent.web.browser.actions import listen, route, spawn
from pocket_agent.web.browser.address import is_on_disk
from pocket_agent.web.browser.dom import button, field, fill, h
from pocket_agent.web.browser.transport import FetchTransport
from pocket_agent.web.state.settings.choice import Choice
from pocket_agent.web.state.settings.settings import Settings
from pocket_agent.web.state.settings.stored import KEYLESS, LEARNER, MOCK, SETTINGS, SOLVER

_ABOUT = {
    MOCK: "The mock is a script that knows only the demo's bugs.",
    SOLVER: (
        "The Solver is a search, not a language model. It tries small changes to the lines that failing "
        "tests run, and proposes those that pass. It works on Python only, and cannot read the task."
    ),
    LEARNER: "You see only what a model would be sent, and answer each step with a tool call.",
}


class ModelForm:
    def __init__(self, owner: str, choice: Choice, settings: Settings) -> None:
        self.owner, self._keys, self._listed = owner, settings.keys, settings.suggestions
        self._earlier = {label: Choice(**each) for label, each in settings.stored.providers.items()}
        """What each provider's fields held when it was last chosen."""
        self._test: asyncio.Task[None] | None = None
        plain = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}
        labels = (*KEYLESS, *(each.label for each in PROVIDERS))
        self._provider = h("select", *(h("option", label) for label in labels), id=f"{owner}-provider")
        strategies = (h("option", each.label, value=name) for name, each in STRATEGIES.items())
        self._strategy = h("select", *strategies, id=f"{owner}-strategy")
        self._url = h("input", id=f"{owner}-url", inputmode="url", **plain)
        self._suggestions = h("datalist", id=f"{owner}-models")
        self._model = h("input", id=f"{owner}-model", list=self._suggestions.id, **plain)
        self._key = h("input", id=f"{owner}-key", type="password", **plain)
        efforts = (h("option", name.title(), value=name) for name in get_args(Effort))
        self._effort = h(
            "select", h("option", "Provider's default", value=""), *efforts, id=f"{owner}-effort"
        )
        self._context = h("input", id=f"{owner}-context", inputmode="numeric", **plain)
        self._controls = self._provider, self._url, self._model, self._strategy, self._effort, self._context
        """In the order of the fields of `Choice`."""
        self._destination, self._status = h("p.plain"), h("p", role="status")
        self._scripted = field("Strategy", self._strategy)
        self._remote = h(
            "div.stack",
            field("Base URL", self._url),
            h(
                "div.pair",
                field("Model", self._model, "Test the connection to fill in suggestions."),
                field("API key", self._key, "Kept in this tab only, and sent only to this address."),
                field("Effort", self._effort, "More thinking is slower, and costs more."),
                field("Context window", self._context, "In tokens. Empty: the provider's figure."),
            ),
            h(
                "div.row",
                button("Test connection", "test"),
                owner == SETTINGS and button("Forget key", "forget"),
            ),
            self._status,
        )
        self._sign_in = h(
            "div.row",
            button("Sign in with OpenRouter", "sign_in"),
            h("span.hint", "For a real model with no key to paste. Some are free."),
        )
        self.element = h(
            "div.stack",
            field("Provider", self._provider),
            self._scripted,
            self._remote,
            self._destination,
            self._sign_in,
            self._suggestions,
        )
        listen(self.element, "change", lambda _: self.read())
        listen(self.element, "input", lambda _: self.say())  # What was said was about other values.
        route(self.element, {"test": self._start_test})
        self.write(choice)

    def write(self, choice: Choice) -> None:
        self.choice = choice
        for control, value in zip(self._controls, astuple(choice), strict=True):
            control.value = value
        self._key.value = self._keys.own(self.owner, choice.origin)
        self._draw()

    def read(self) -> Choice:
        old, new = self.choice, Choice(*(control.value for control in self._controls))
        if new.provider != old.provider:
            preset = new.preset
            model = next(iter(preset.models), "") if preset else ""
            usual = replace(new, base_url=preset.base_url if preset else "", model=model, context="")
            self._earlier[old.provider] = replace(new, provider=old.provider)
            self.write(replace(self._earlier.get(new.provider, usual), habit=new.habit))
        elif old.origin and new.origin != old.origin:
            # The key in the field was entered for the old origin, and must not follow to the new one.
            had_key, self._key.value = self._key.value, self._keys.own(self.owner, new.origin)
            self.choice = new
            self._draw()
            if had_key and not self._key.value:
                fill(self._status, f"Your key stays with {old.origin}. Enter one for the new address.")
        else:
            key = (
                self._key.value.strip()
                if old.origin or self._key.value
                else self._keys.own(self.owner, new.origin)
            )
            if new.origin:
                self._keys.remember(self.owner, new.origin, key)
            self._key.value = key
            if new != old:
                self.choice = new
                self._draw()
        return self.choice

    def choose(self, provider: str) -> None:
        """As if the person had, so what the fields held is kept for the way back."""
        self._provider.value = provider
        self.read()

    def say(self, text: str = "") -> None:
        if self._test:
            self._test.cancel()
        fill(self._status, text)

    def _draw(self) -> None:
        choice = self.choice
        self.say()
        self._suggest()
        is_offered = self.owner == SETTINGS and choice.preset in (None, OPENROUTER)
        self._sign_in.hidden = not is_offered or is_on_disk()  # A sign-in cannot return to a file.
        self._scripted.hidden, self._remote.hidden = choice.provider != MOCK, not choice.preset
        if not choice.preset:
            where = f"{_ABOUT.get(choice.provider, '')} Nothing leaves this tab."
        elif choice.origin:
            where = (
                f"The task, test output and each file that the agent reads will be sent to {choice.origin}."
            )
        else:
            where = "Enter a Base URL. The files that the agent reads will be sent there."
        fill(self._destination, f"{where} {choice.price}".strip())

    def _suggest(self) -> None:
        preset = self.choice.preset
        models = self._listed.get(self.choice.origin) or (preset.models if preset else ())
        fill(self._suggestions, *(h("option", value=name) for name in models[:1000]))

    def _start_test(self) -> None:
        choice = self.read()
        self._draw()
        self._test = spawn(self._check(choice))

    async def _check(self, choice: Choice) -> None:
        assert choice.preset
        fill(self._status, "Testing…")
        found = await check_connection(
            choice.preset,
            model=choice.model,
            base_url=choice.base_url,
            api_key=self._keys.usable(self.owner, choice.origin),
            transport=FetchTransport(),
        )
        fill(
            self._status,
            h("span.good", "✓ ", found.message) if found.ok else h("span.error", "✗ ", found.message),
        )
        if found.models:
            self._listed[choice.origin] = found.models
            self._suggest()
