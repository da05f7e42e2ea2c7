"""Hand in, which asks for a name the first time."""

from typing import Any

from pocket_agent.projects.hand_in import MAX_NAME_LENGTH
from pocket_agent.web.browser.actions import act, listen
from pocket_agent.web.browser.dom import button, field, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.handing_in import STUDENT, hand_in


class HandInDialog:
    def __init__(self, page: PageState) -> None:
        self._page, self._dialog = page, Dialog({"save": self._save})
        self._name = h("input", id="student", maxlength=MAX_NAME_LENGTH, autocomplete="name", autofocus=True)
        listen(self._name, "keydown", self._press)

    async def open(self, asks_anew: str = "") -> None:
        if not await Editing(self._page).save_typed():
            return
        self._name.value = name = self._page.browser.storage.get(STUDENT)
        if name and not asks_anew:
            await hand_in(self._page, name)
            return
        self._dialog.open(
            f"Hand in {self._page.project.name}",
            h("p", "This saves one file, with your changes and your runs. Send it to your teacher."),
            field("Your name", self._name, "This browser remembers it."),
            h("div.row", button("Hand in", "save", primary=True)),
        )

    def _press(self, event: Any) -> object:
        if event.key != "Enter" or event.isComposing:
            return None
        event.preventDefault()  # Or the key would press the button that gets the focus back.
        return act(self._save)

    async def _save(self) -> None:
        await hand_in(self._page, self._name.value)
        self._dialog.close()
