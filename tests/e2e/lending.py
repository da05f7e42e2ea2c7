"""Lends the session's sandbox to a page, which then boots no worker of its own.

The jobs still run in real Pyodide, under the page's own time limits. But a job that has been done before
gets the same answer again, so a test of chance needs the mark `by_chance`.
"""

import base64
import json
import time
from functools import reduce
from pathlib import Path

from pocket_agent.sandbox.frame import JobSpec, _ids
from pocket_agent.sandbox.reuse import FRESH
from tests.cli.packs import unpack
from tests.warm_runner import SHARED_KEY

LENDING_SCRIPT = Path(__file__).with_name("lent_frame.js")
_ANSWERS = {}
"""All that each job said, if it ran to its end."""


class _Job:
    def __init__(self, frame, answers, spec, files):
        self._answers = answers
        spec = json.loads(spec)
        request = json.loads(spec["request"])
        self._frame, self._number, self._lines = frame, next(_ids), []
        self._canaries = request.get("canaries") or {}
        self._question = spec["language"], self._without_canaries(spec["request"]), files
        self._is_running = self._is_real = self._question not in answers
        if self._is_real:
            runs_python = spec["language"] == "python" and request["job"] not in ("check_syntax", "search")
            key, files = SHARED_KEY if runs_python else FRESH, unpack(base64.b64decode(files))
            frame.start(self._number, JobSpec(spec["language"], request, files, key=key))

    async def read(self, seconds):
        if not self._is_real:
            return self._with_canaries(self._answers[self._question])
        if lines := await self._frame.read(self._number, seconds):
            self._lines.append(lines)
            last = json.loads(lines.rpartition("\n")[2])["kind"]
            self._is_running = last not in ("done", "died", "broken")
            if last == "done":
                self._answers[self._question] = self._without_canaries("\n".join(self._lines))
        return lines

    async def stop(self, reuse, grace=0.4):
        """A job that is stopped loses its worker, so a short one is left to end first."""
        deadline = time.monotonic() + grace
        while self._is_running and time.monotonic() < deadline:
            await self.read(0.1)
        if self._is_real:
            self._frame.stop(self._number, reuse)

    def _without_canaries(self, text):
        """Their names are random."""
        return reduce(lambda text, way: text.replace(self._canaries[way], f"<{way}>"), self._canaries, text)

    def _with_canaries(self, text):
        return reduce(lambda text, way: text.replace(f"<{way}>", self._canaries[way]), self._canaries, text)


class Lender:
    def __init__(self, frame, remembers):
        self._frame, self._remembers, self._jobs = frame, remembers, {}

    async def answer(self, method, name, *arguments):
        name = tuple(name)
        if method == "start":
            self._jobs[name] = _Job(self._frame, _ANSWERS if self._remembers else {}, *arguments)
        elif method == "read":
            return await self._jobs[name].read(*arguments)
        else:
            await self._jobs[name].stop(*arguments)
        return None

    async def close(self):
        for job in self._jobs.values():
            await job.stop(reuse=False, grace=0)
