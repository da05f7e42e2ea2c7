"""The sandbox's frame, from the page."""

import asyncio
from typing import Any

import js
from pyodide.ffi import to_js

from pocket_agent.packages.installer import Packages
from pocket_agent.sandbox.frame import JobSpec
from pocket_agent.sandbox.pack import pack
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.web.browser.package_cache import PageCache


def create_runner() -> SandboxRunner:
    """A runner with a frame of its own. The first one takes the frame that the page started while loading."""
    return SandboxRunner(_PageFrame(js.pocketSandbox.openFrame()), packages.restore)


class _PageFrame:
    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def start(self, job: int, spec: JobSpec) -> None:
        self._frame.start(job, spec.to_json(), to_js(pack(spec.files)).buffer)

    async def read(self, job: int, seconds: float) -> str:
        # A promise that settles after its future was cancelled makes Pyodide log an error.
        return str(await asyncio.shield(self._frame.read(job, seconds)))

    def stop(self, job: int, reuse: bool) -> None:
        self._frame.stop(job, reuse)

    async def measure_speed(self) -> float:
        return float(self._frame.measureSpeed())

    def close(self) -> None:
        self._frame.close()


packages = Packages(PageCache(_PageFrame))
"""Shared by all of the page's runners."""
