"""A deadline on the reply itself. A server can keep a connection busy for ever, and say nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from pocket_agent.core.messages import Fragment
from pocket_agent.core.ports import OnFragment
from pocket_agent.models.http.decoder import Decoder
from pocket_agent.models.http.failures import RequestFailure


@asynccontextmanager
async def progress_deadline(
    decoder: Decoder, on_fragment: OnFragment, idle_seconds: float
) -> AsyncIterator[Callable[[bytes], bool]]:
    """Gives what feeds the decoder. Raises `RequestFailure` once the reply has long stopped growing."""
    # Keep-alives are how a queue or a thinking model asks for more time, so they get longer than silence.
    warn_after, limit = idle_seconds / 5, idle_seconds * 2
    loop = asyncio.get_running_loop()
    text = f"The reply has made no progress for {warn_after:g} s. Still waiting, for {limit:g} s at most."
    notice = loop.call_later(warn_after, on_fragment, Fragment("warning", text))

    def read(chunk: bytes) -> bool:
        nonlocal notice
        before = decoder.size, decoder.complete
        has_ended = decoder.feed(chunk)
        if (decoder.size, decoder.complete) != before and not deadline.expired():
            notice.cancel()
            if not decoder.complete:
                notice = loop.call_later(warn_after, on_fragment, Fragment("warning", text))
            deadline.reschedule(loop.time() + (warn_after if decoder.complete else limit))
        return has_ended

    try:
        async with asyncio.timeout(limit) as deadline:
            yield read
    except TimeoutError:
        detail = f"The server kept the connection open, but sent none of the reply for {limit:g} s."
        raise RequestFailure("timeout", detail=detail, retry=True) from None
    finally:
        notice.cancel()
