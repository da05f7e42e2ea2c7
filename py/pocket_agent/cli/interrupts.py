"""Ctrl-C as a request to stop. It cancels the work, and never breaks into the writing of a file."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from types import FrameType
from typing import Self, TypeVar

_Result = TypeVar("_Result")

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupts:
    def __init__(self) -> None:
        self.happened = False
        self._cancel: Callable[[], object] | None = None

    def __enter__(self) -> Self:
        # What nohup has set to be ignored stays so.
        handled = (n for n in _SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN)
        self._earlier = {number: signal.signal(number, self._handle) for number in handled}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            # Once a stop is under way, an impatient second Ctrl-C has nothing left to end.
            signal.signal(number, signal.SIG_IGN if self.happened else handler)

    def run(self, work: Callable[[], Awaitable[_Result]]) -> _Result:
        """Raises `KeyboardInterrupt` once the cancelled work has cleaned up."""
        try:
            return asyncio.run(self._cancellable(work))
        except (asyncio.CancelledError, Exception):
            # The terminal signals the browser's driver too, which fails in its own ways while it starts.
            if self.happened:
                sys.unraisablehook = lambda _: None  # Its pipes are then collected after the loop has closed.
                raise KeyboardInterrupt from None
            raise

    async def _cancellable(self, work: Callable[[], Awaitable[_Result]]) -> _Result:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work())

        def cancel() -> None:
            loop.set_exception_handler(lambda *_: None)
            task.cancel()

        self._cancel = lambda: loop.is_closed() or loop.call_soon_threadsafe(cancel)
        if self.happened:
            cancel()
        return await task

    def _handle(self, number: int, frame: FrameType | None) -> None:
        again, self.happened = self.happened, True
        if self._cancel:
            self._cancel()
        elif again:
            raise KeyboardInterrupt  # Nothing has run yet, and reading the input does not come to an end.
