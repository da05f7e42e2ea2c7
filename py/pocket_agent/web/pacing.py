"""Slows a run down to a pace that a person can follow."""

import asyncio

from js import document

from pocket_agent.core.messages import Prompt, Reply
from pocket_agent.core.ports import Model, OnFragment
from pocket_agent.web.actions import listen
from pocket_agent.web.dom import by_id

_SECONDS_PER_STEP = 1.3
_SECONDS_TO_DRAW = 0.03


class Pace:
    """The Speed control. A real model is slow enough by itself, so only step by step holds it back."""

    def __init__(self) -> None:
        self.speed, self._button = by_id("speed"), by_id("next-step")
        self._waiting: set[asyncio.Future[None]] = set()
        listen(self.speed, "change", self._change_speed)
        listen(self._button, "click", lambda _: self._release())

    async def wait(self, *, scripted: bool) -> None:
        if self.speed.value == "fast" and scripted:
            # A script answers at once, so its steps would run together and hold up the page.
            await asyncio.sleep(_SECONDS_TO_DRAW)
        if self.speed.value == "reading" and scripted:
            await self._pause(_SECONDS_PER_STEP)
        if self.speed.value == "step":
            await self._pause(None)

    async def _pause(self, seconds: float | None) -> None:
        released: asyncio.Future[None] = asyncio.Future()
        self._waiting.add(released)
        self._draw()
        try:
            await asyncio.wait([released], timeout=seconds)
        finally:
            self._waiting.remove(released)
            self._draw()

    def _release(self) -> None:
        for released in self._waiting:
            if not released.done():
                released.set_result(None)

    def _change_speed(self, _event: object) -> None:
        self._release()
        self._draw()

    def set_speed(self, speed: str) -> None:
        if speed in ("reading", "fast", "step"):
            self.speed.value = speed
            self._draw()

    def _draw(self) -> None:
        self._button.hidden = self.speed.value != "step"
        # Not `disabled`, which would take the focus away between two presses.
        self._button.setAttribute("aria-disabled", "false" if self._waiting else "true")
        if self._waiting and not self._button.hidden and document.activeElement.id == "review":
            self._button.focus()


class PacedModel:
    def __init__(self, model: Model, pace: Pace, *, scripted: bool) -> None:
        self.name = model.name
        self._model, self._pace, self._scripted = model, pace, scripted
        self._started = False

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        if self._started:
            await self._pace.wait(scripted=self._scripted)
        self._started = True
        return await self._model.reply(prompt, on_fragment)
