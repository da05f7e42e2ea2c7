"""Chooses the two sides of a race."""

from dataclasses import asdict

from pocket_agent.demos.mock.model import STRATEGIES
from pocket_agent.web.browser.dom import button, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.dialogs.model_form import ModelForm
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.settings.choice import Choice


class RaceDialog:
    def __init__(self, page: PageState) -> None:
        self._page, settings = page, page.settings
        self._dialog = Dialog({"start": self._start}, wide=True)
        rival = Choice(habit=list(STRATEGIES)[-1]) if settings.is_mock else settings.choice
        self._forms = ModelForm("A", Choice(), settings), ModelForm("B", rival, settings)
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
        choices = {form.owner: asdict(form.read()) for form in self._forms}
        for side, choice in choices.items():
            # What is wrong is said while it can still be corrected.
            self._page.config(self._page.project.task, choice, side)
        self._dialog.close()
        if await Editing(self._page).save_typed():
            await self._page.start_race(choices, in_turns=self._in_turns.checked)
