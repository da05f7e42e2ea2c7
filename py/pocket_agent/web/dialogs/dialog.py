"""Modal dialogs, and a question that the person must answer."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cache
from itertools import count
from typing import Any

from js import Event, document

from pocket_agent.web.browser.actions import Handler, listen, route
from pocket_agent.web.browser.dom import Child, button, fill, h

_numbers = count()


class Dialog:
    """Made once, and filled anew each time that it opens."""

    def __init__(
        self,
        handlers: Mapping[str, Handler] | None = None,
        *,
        wide: bool = False,
        on_close: Callable[[], object] | None = None,
    ) -> None:
        self._title = h("h2", id=f"dialog-{next(_numbers)}")
        self._alert = h("p.error", role="alert")
        self.body = h("div.stack", tabindex=0)
        header = h("div.title", self._title, button("Close", "close"), role="none")
        self.element = h(
            "dialog.wide" if wide else "dialog", header, self.body, aria_labelledby=self._title.id
        )
        document.body.append(self.element)
        route(self.element, {"close": self.close, **(handlers or {})})
        self._on_close = on_close
        listen(self.element, "cancel", self._escape)

    def open(self, title: str, *content: Child) -> None:
        fill(self._title, title)
        fill(self.body, *content, self._alert)
        self.clear_alert()
        if not self.element.open:
            self.element.showModal()

    def clear_alert(self) -> None:
        fill(self._alert)

    def _escape(self, event: Any) -> None:
        event.preventDefault()
        self.close()

    def close(self) -> None:
        self.element.close()
        if self._on_close:
            self._on_close()


def close_all() -> None:
    """As Escape does."""
    for element in document.querySelectorAll("dialog[open]"):
        element.dispatchEvent(Event.new("cancel"))


class _Question:
    def __init__(self) -> None:
        self._answer: asyncio.Future[str] | None = None
        self._dialog = Dialog({"answer": self._agree}, on_close=lambda: self._settle(""))

    async def ask(self, title: str, text: str, *answers: str) -> str:
        self._settle("")
        self._answer = asyncio.Future()
        buttons = (button(answer, "answer", answer, primary=True) for answer in answers)
        self._dialog.open(title, h("p", text), h("div.row", button("Cancel", "close"), *buttons))
        return await self._answer

    def _agree(self, answer: str) -> None:
        self._settle(answer)
        self._dialog.close()

    def _settle(self, answer: str) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)


_question = cache(_Question)


async def ask(title: str, text: str, *answers: str) -> str:
    return await _question().ask(title, text, *answers)
