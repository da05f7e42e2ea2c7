"""The jobs of the worker that has the network. static/sandbox/installer.js makes an `Installer`.

It is asked to `choose`, again after each Python half that fails its trial, and at last to `deliver`.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from pyodide.ffi import to_js

from ..channel import Channel
from ..project.halves import describe_half
from . import network
from .catalogue import Catalogue
from .distribution import Distribution
from .index import Index
from .release import Release
from .resolver import Resolver
from .wheel import Wheel


class Installer:
    def __init__(
        self, post: Callable[[str], None], send_pack: Callable[[str, object], None], relay: str
    ) -> None:
        network.relay = relay
        self._channel, self._send_pack = Channel(post), send_pack
        self._catalogue: Catalogue | None = None
        self._wheels: dict[str, Wheel] = {}

    async def choose(self, request: str) -> None:
        """Fetch `requirements` with all that they need, or `pins` just as they are."""
        await self._choose(**json.loads(request))

    async def _choose(
        self,
        index_url: str,
        pyodide_url: str,
        refused: Mapping[str, str],
        requirements: Sequence[str] = (),
        pins: Sequence[str] = (),
        own: Sequence[str] = (),
    ) -> None:
        channel = self._channel
        if not self._catalogue:
            distribution = Distribution(pyodide_url)
            await distribution.open()
            self._catalogue = Catalogue(Index(index_url), distribution, self._progress)
        for name, reason in refused.items():
            self._catalogue.refuse_half(name, reason)
        resolver = Resolver(self._catalogue, own)
        self._wheels = await (resolver.exactly(pins) if pins else resolver.resolve(requirements))
        has_halves = any(wheel.left_out for wheel in self._wheels.values())
        for pin, wheel in self._wheels.items():
            channel.send("chosen", name=pin, message=" ".join(_caveats(wheel.release)))
            if has_halves:
                self._send(f"draft {pin}", wheel)
            if wheel.left_out:
                channel.send("half", name=wheel.release.name, message=str(wheel.release))
        for blocked in resolver.blocked:
            channel.send(
                "unreachable" if blocked.reason.is_transient else "unavailable", message=str(blocked)
            )
        for warning in dict.fromkeys(resolver.warnings):
            channel.note(warning)
        for failure in self._catalogue.source_failures():
            channel.send("fallback", message=failure)

    def deliver(self) -> None:
        """Each package, and then each again with its bytecode.

        A deeply nested file can kill the compiler, and the packages then work as they were first delivered.
        """
        for pin, wheel in self._wheels.items():
            self._send(pin, wheel)
        self._channel.send("usable")
        for pin, wheel in self._wheels.items():
            self._progress(f"Compiling {wheel.release}")
            wheel.compile(lambda path: self._channel.send("compiling", name=path))
            self._send(pin, wheel)

    def _send(self, name: str, wheel: Wheel) -> None:
        self._send_pack(name, to_js(wheel.pack()).buffer)

    def _progress(self, text: str) -> None:
        self._channel.send("progress", message=text)


def _caveats(release: Release) -> Iterator[str]:
    if release.kind == "platform":
        yield describe_half(str(release))
    if release.version.is_prerelease:
        yield f"{release} is a pre-release."
    if release.yanked:
        yield f"{release} was yanked ({release.yanked}), and is used because it is pinned."
