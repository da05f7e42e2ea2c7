"""Lends the session's sandbox to a page, which then boots no worker of its own.

The jobs still run in real Pyodide, with the page's own time limits. Only the way there differs.
"""

import asyncio
import base64
import contextlib
import io
import json
from pathlib import Path

from pocket_agent.sandbox.frame import JobSpec, _ids
from pocket_agent.sandbox.reuse import FRESH
from tests.cli.packs import unpack
from tests.e2e.hosting import Handler
from tests.warm_runner import SHARED_KEY

_ENDINGS = ("done", "died", "broken")


class LendingHandler(Handler):
    def send_head(self):
        if not self.path.endswith("/static/sandbox/host.js"):
            return super().send_head()
        scripts = self.server.folder / "static/sandbox/host.js", Path(__file__).with_name("lent_frame.js")
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript")
        self.end_headers()
        return io.BytesIO(b"".join(script.read_bytes() for script in scripts))


class Lender:
    def __init__(self, frame):
        self._frame, self._jobs, self._running = frame, {}, set()

    async def answer(self, method, name, *arguments):
        name = tuple(name)
        if method == "start":
            self._jobs[name] = next(_ids)
        handler = {"start": self._start, "read": self._read, "stop": self._stop}[method]
        return await handler(self._jobs[name], *arguments)

    async def close(self):
        for job in self._jobs.values():
            self._frame.stop(job, False)

    async def _start(self, job, spec, files):
        spec = json.loads(spec)
        request = json.loads(spec["request"])
        runs_python = spec["language"] == "python" and request["job"] not in ("check_syntax", "search")
        key = SHARED_KEY if runs_python else FRESH
        self._running.add(job)
        self._frame.start(job, JobSpec(spec["language"], request, unpack(base64.b64decode(files)), key=key))

    async def _read(self, job, seconds):
        lines = await self._frame.read(job, seconds)
        if lines and json.loads(lines.rpartition("\n")[2])["kind"] in _ENDINGS:
            self._running.discard(job)
        return lines

    async def _stop(self, job, reuse):
        """A job that is stopped loses its worker, so a short one is left to end first."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.4):
                while job in self._running:
                    await self._read(job, 0.1)
        self._frame.stop(job, reuse)
