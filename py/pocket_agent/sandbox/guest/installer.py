"""The job of the worker that has the network. static/sandbox/installer.js calls `run`."""

import asyncio
import json
from collections.abc import Callable

from pyodide.ffi import to_js

from .channel import Channel
from .index import Index
from .resolver import Resolver


async def run(
    request: str, post: Callable[[str], None], deliver: Callable[[str, object], None]
) -> Callable[[], None]:
    """Fetch `requirements` with all that they need, and `pins` just as they are.

    Gives the last step, which delivers each again with its bytecode. A deeply nested file can kill the
    interpreter there, and the packages then work as they were first delivered.
    """
    job, channel = json.loads(request), Channel(post)
    index = Index(job["index_url"], lambda text: channel.send("progress", message=text))
    resolver = Resolver(index, job["project"])
    wheels = {wheel.pin: wheel for wheel in await resolver.resolve(job["requirements"])}
    exact = await asyncio.gather(*map(resolver.exactly, job["pins"]))
    wheels |= {pin: wheel for pin, wheel in zip(job["pins"], exact, strict=True) if wheel}
    for pin, wheel in sorted(wheels.items()):
        deliver(pin, to_js(wheel.pack()).buffer)
        channel.send("installed", name=pin)
    for blocked in resolver.blocked:
        channel.send("unreachable" if blocked.may_pass else "unavailable", message=str(blocked))
    for warning in resolver.warnings:
        channel.note(warning)
    channel.send("usable")

    def compile_all() -> None:
        for pin, wheel in sorted(wheels.items()):
            channel.send("progress", message=f"Compiling {wheel.name} {wheel.version}")
            wheel.compile(lambda path: channel.send("compiling", name=path))
            deliver(pin, to_js(wheel.pack()).buffer)

    return compile_all
