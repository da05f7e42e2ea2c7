"""Chooses the two sides of a race."""

from collections.abc import Awaitable, Callable, Sequence

from pocket_agent.demos.mock.model import STRATEGIES
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import button, h
from pocket_agent.web.model_form import Choice, ModelForm
from pocket_agent.web.session import RunConfig
from pocket_agent.web.settings import Settings


class RaceDialog:
    def __init__(
        self, settings: Settings, on_start: Callable[[Sequence[RunConfig], bool], Awaitable[None]]
    ) -> None:
        self._settings, self._on_start = settings, on_start
        self._dialog = Dialog({"start": self._start}, wide=True)
        rival = Choice(habit=list(STRATEGIES)[-1]) if settings.is_mock else settings.choice
        self._forms = ModelForm("A", Choice()), ModelForm("B", rival)
        self._in_turns = h("input", type="checkbox")

    def open(self) -> None:
        for form in self._forms:
            form.write(form.choice)
        sides = (
            h("fieldset", h("legend", h("h3", f"Agent {form.owner}")), form.element) for form in self._forms
        )
        self._dialog.open(
            "Race two agents",
            h("p", "Both get the same task and the same files, each with its own sandbox and budget."),
            h("div.pair", *sides),
            h(
                "p.hint",
                "A side with no key of its own uses the one in Settings, if that is for the same address.",
            ),
            h("label.check", self._in_turns, "Take turns, as two local models on one GPU must"),
            h("div.row", button("Start race", "start", primary=True, data_once=True)),
        )

    async def _start(self) -> None:
        configs = [self._settings.config(form.read(), form.owner) for form in self._forms]
        self._dialog.close()
        await self._on_start(configs, self._in_turns.checked)
