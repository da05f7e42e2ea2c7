"""The Settings dialog. A change applies at once."""

from dataclasses import asdict, replace

from pocket_agent.core.limits import BUDGET
from pocket_agent.errors import InputError
from pocket_agent.modes import DEMO
from pocket_agent.toolbox import TOOLS
from pocket_agent.web.browser import address
from pocket_agent.web.browser.actions import listen
from pocket_agent.web.browser.dom import Element, field, fill, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.dialogs.model_form import ModelForm
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.settings.choice import Choice
from pocket_agent.web.state.settings.stored import SETTINGS


class SettingsDialog:
    def __init__(self, page: PageState) -> None:
        self._page, self._settings = page, page.settings
        self._dialog = Dialog({"forget": self._forget, "sign_in": self._sign_in}, on_close=self._read)
        self._form = ModelForm(SETTINGS, Choice(**page.settings.stored.choice), page.settings)
        self._numbers = {
            name: h(
                "input", id=name, inputmode="decimal" if name == "max_cost" else "numeric", autocomplete="off"
            )
            for name in ("max_steps", "budget", "max_cost", "max_output")
        }
        self._tools = {name: h("input", type="checkbox") for name in TOOLS if name not in DEMO.tools}
        self._policy = h("textarea", id="policy", rows=7, spellcheck="false")
        self._limit_problem, self._policy_problem = h("p.error", role="status"), h("p.error", role="status")
        listen(self._dialog.body, "change", lambda _: self._read())

    def open(self) -> None:
        stored = self._settings.stored
        for name, control in self._numbers.items():
            control.value = getattr(stored, name)
        for name, box in self._tools.items():
            box.checked = name in self._settings.tools
        self._policy.value = stored.policy
        self._form.choose(self._settings.provider)
        self._form.say()
        self._dialog.open("Settings", self._form.element, *self._sections())
        self._check()

    def _sections(self) -> list[Element]:
        steps, budget, cost, output = self._numbers.values()
        tools = (
            h(
                "label.check",
                box,
                h(
                    "span",
                    h("code", name),
                    " ",
                    h("span.hint", TOOLS[name].spec.description.partition(". ")[0].rstrip("."), "."),
                ),
            )
            for name, box in self._tools.items()
        )
        return [
            h("h3", "Limits"),
            h(
                "div.pair",
                field("Step limit", steps, "Counted from the last Run or Continue."),
                field("Token budget", budget, f"Empty: {BUDGET:,} for a real model, or else none."),
                field("Cost limit", cost, "In US dollars, checked after each step. Empty: none."),
                field("Output limit", output, "Tokens in a reply. Usually left empty."),
            ),
            self._limit_problem,
            h("h3", "More tools for the next run"),
            *tools,
            h("h3", "Permissions"),
            field(
                "Policy", self._policy, "Deny beats ask, and ask beats allow. With no rule, only edits ask."
            ),
            self._policy_problem,
        ]

    def _read(self) -> None:
        settings, stored = self._settings, self._settings.stored
        choice = self._form.read()
        if choice.provider != settings.temporary:
            settings.use_temporarily("")
            # What is no address may be a key in the wrong field, so it is not stored.
            stored.choice = asdict(
                choice if choice.origin or not choice.base_url else replace(choice, base_url="not-an-address")
            )
            stored.providers[choice.provider] = stored.choice
        for name, control in self._numbers.items():
            setattr(stored, name, control.value)
        stored.policy = self._policy.value
        ticked = {name for name, box in self._tools.items() if box.checked}
        stored.extra_tools = sorted(ticked & {*stored.extra_tools} | (ticked - settings.tools))
        settings.tools = {*DEMO.tools, *ticked}
        settings.save()
        self._check()
        self._page.apply_settings()

    def _check(self) -> None:
        checks = (
            (
                self._limit_problem,
                lambda: (self._settings.limits, self._settings.max_output, self._settings.choice.window),
            ),
            (self._policy_problem, lambda: self._settings.policy),
        )
        for place, read in checks:
            try:
                read()
            except InputError as error:
                fill(place, str(error))
            else:
                fill(place)

    async def _forget(self) -> None:
        self._settings.keys.forget_all()
        self._form.write(self._form.choice)
        await self._page.stop(everything=True)  # A run holds the key that it began with.
        self._form.say("Every key in this tab is forgotten.")

    async def _sign_in(self) -> None:
        from pocket_agent.web.state.sign_in import start_sign_in

        self._read()
        here = address.url_of(None), address.query(), address.query_before_shuffling()
        if url := await start_sign_in(self._page, *here):
            address.go_to(url)
