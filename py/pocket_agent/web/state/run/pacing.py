"""Slows a run down to a pace that a person can follow."""

import asyncio
from collections.abc import Callable

SPEEDS = ("reading", "fast", "step")

_SECONDS_PER_STEP = 1.3
_SECONDS_TO_DRAW = 0.03


class Pace:
    """The Speed control. A real model is slow enough by itself, so only step by step holds it back."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.speed = SPEEDS[0]
        self.waiting: set[asyncio.Future[None]] = set()
        self._changed = changed

    def set_speed(self, speed: str) -> None:
        if speed in SPEEDS:
            self.speed = speed
            self.release()
            self._changed()

    def release(self) -> None:
        for released in self.waiting:
            if not released.done():
                released.set_result(None)

    async def wait(self, *, scripted: bool) -> None:
        if self.speed == "fast" and scripted:
            # A script answers at once, so its steps would run together and hold up the page.
            await asyncio.sleep(_SECONDS_TO_DRAW)
        if self.speed == "reading" and scripted:
            await self._pause(_SECONDS_PER_STEP)
        if self.speed == "step":
            await self._pause(None)

    async def _pause(self, seconds: float | None) -> None:
        released: asyncio.Future[None] = asyncio.Future()
        self.waiting.add(released)
        self._changed()
        try:
            await asyncio.wait([released], timeout=seconds)
        finally:
            self.waiting.remove(released)
            self._changed()
