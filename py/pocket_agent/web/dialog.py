"""Modal dialogs, and a question that the person must answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from itertools import count
from typing import Any

from js import document

from pocket_agent.web.actions import Handler, listen, route, spawn
from pocket_agent.web.dom import Child, button, fill, h

_numbers = count()


class Dialog:
    """Made once, and filled anew each time that it opens."""

    def __init__(
        self,
        handlers: Mapping[str, Handler] | None = None,
        *,
        wide: bool = False,
        on_close: Callable[[], object] | None = None,
        may_close: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        self._title = h("h2", id=f"dialog-{next(_numbers)}")
        self._alert = h("p.error", role="alert")
        self.body = h("div.stack", tabindex=0)
        header = h("div.title", self._title, button("Close", "close"), role="none")
        self.element = h(
            "dialog.wide" if wide else "dialog", header, self.body, aria_labelledby=self._title.id
        )
        document.body.append(self.element)
        route(self.element, {"close": self._leave, **(handlers or {})})
        self._on_close, self._may_close = on_close, may_close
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
        self._leave()

    def _leave(self) -> None:
        if self._may_close:
            spawn(self._close_if(self._may_close()))
        else:
            self.close()

    async def _close_if(self, allowed: Awaitable[bool]) -> None:
        if await allowed:
            self.close()

    def close(self) -> None:
        self.element.close()
        if self._on_close:
            self._on_close()


class _Question:
    def __init__(self) -> None:
        self._answer: asyncio.Future[bool] | None = None
        self._dialog = Dialog({"yes": self._agree}, on_close=lambda: self._settle(False))

    async def ask(self, title: str, text: str, yes: str) -> bool:
        self._settle(False)
        self._answer = asyncio.Future()
        choices = h("div.row", button("Cancel", "close"), button(yes, "yes", primary=True))
        self._dialog.open(title, h("p", text), choices)
        return await self._answer

    def _agree(self) -> None:
        self._settle(True)
        self._dialog.close()

    def _settle(self, answer: bool) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)


_question = cache(_Question)


async def confirm(title: str, text: str, yes: str) -> bool:
    return await _question().ask(title, text, yes)
