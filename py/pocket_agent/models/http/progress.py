"""A deadline on the reply itself. A server can keep a connection busy for ever, and say nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from pocket_agent.core.messages import Fragment
from pocket_agent.core.ports import OnFragment
from pocket_agent.models.http.decoder import Decoder
from pocket_agent.models.http.failures import RequestFailure


@asynccontextmanager
async def watching_progress(
    decoder: Decoder, on_fragment: OnFragment, idle_seconds: float
) -> AsyncIterator[Callable[[bytes], bool]]:
    """Gives what feeds the decoder. Raises `RequestFailure` once the reply has long stopped growing."""
    # Keep-alives are how a queue or a thinking model asks for patience, so they get longer than silence.
    patience, most = idle_seconds / 5, idle_seconds * 2
    loop = asyncio.get_running_loop()
    text = f"The reply has made no progress for {patience:g} s. Still waiting, for {most:g} s at most."
    notice = loop.call_later(patience, on_fragment, Fragment("warning", text))

    def read(chunk: bytes) -> bool:
        nonlocal notice
        before = decoder.size, decoder.complete
        has_ended = decoder.feed(chunk)
        if (decoder.size, decoder.complete) != before and not deadline.expired():
            notice.cancel()
            if not decoder.complete:
                notice = loop.call_later(patience, on_fragment, Fragment("warning", text))
            deadline.reschedule(loop.time() + (patience if decoder.complete else most))
        return has_ended

    try:
        async with asyncio.timeout(most) as deadline:
            yield read
    except TimeoutError:
        said = f"The server kept the connection open, but sent none of the reply for {most:g} s."
        raise RequestFailure("timeout", said=said, retry=True) from None
    finally:
        notice.cancel()
