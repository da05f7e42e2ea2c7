"""The isolated frame as the runner sees it, and one job in one of its workers."""

import itertools
import json
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import index
from typing import Literal, Protocol, Self

from pocket_agent.errors import SandboxError
from pocket_agent.json_text import parse
from pocket_agent.sandbox.reuse import FRESH
from pocket_agent.workspace.project import LanguageName
from pocket_agent.workspace.results import OUTCOMES, TestOutcome

START_SECONDS = 60.0
ORDINARY_SPEED = 100.0
"""In the units of `Frame.measure_speed`. A device that is slower than this is given more time."""
MAX_SLOWDOWN = 20.0
MAX_MESSAGE = 13_000

Runtime = LanguageName | Literal["ruff"]

_ids = itertools.count(1)


@dataclass(frozen=True)
class JobSpec:
    """What a worker is given."""

    language: Runtime
    request: Mapping[str, object]
    files: Mapping[str, bytes]
    pins: Sequence[str] = ()
    """Of packages that `Packages` has made ready."""
    key: int = FRESH

    def to_json(self) -> str:
        """All but the files."""
        request = json.dumps(self.request)
        return json.dumps({"language": self.language, "request": request, "pins": self.pins, "key": self.key})


class NeedsMultitasking(Exception):
    """The job has tried to start a thread or a process, and its request did not prepare for that."""


class Frame(Protocol):
    """The class of the same name in static/sandbox/host.js, reached from the page or from a terminal."""

    def start(self, job: int, spec: JobSpec) -> None: ...

    async def read(self, job: int, seconds: float) -> str:
        """The job's next events, as one JSON object to a line. Empty if none came in that time."""

    def stop(self, job: int, reuse: bool) -> None: ...

    async def measure_speed(self) -> float: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class WorkerEvent:
    """One thing that a worker said. docs/contributing.md lists the kinds."""

    kind: str
    name: str = ""
    names: tuple[str, ...] = ()
    outcome: TestOutcome = "error"
    message: str = ""
    skipped_by_source: bool = False
    stack: int = 0
    """If the browser's stack has overflowed: how many bytes of its own stack Python was using."""
    lines: tuple[int, ...] = ()

    @property
    def data(self) -> object:
        """The message as JSON. None if it is not that."""
        with suppress(ValueError):
            return parse(self.message)
        return None

    @classmethod
    def parse(cls, line: str) -> "WorkerEvent":
        """Project code can send anything, so what is not an event counts as the worker's death."""
        try:
            fields = parse(line)
            names = fields.get("names", [])
            if isinstance(names, list) and fields.get("outcome", "error") in OUTCOMES:
                return cls(
                    kind=_text(fields["kind"]),
                    name=_text(fields.get("name", "")),
                    names=tuple(map(_text, names)),
                    outcome=fields.get("outcome", "error"),
                    message=_text(fields.get("message", "")),
                    skipped_by_source=fields.get("skipped_by_source") is True,
                    stack=index(fields.get("stack", 0)),
                    lines=tuple(map(index, fields.get("lines", ()))),
                )
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        return cls("died", message="The worker sent something that is not a report.")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value[:MAX_MESSAGE].encode(errors="backslashreplace").decode()


class Job:
    """A request in a worker, with a time limit that the worker cannot touch."""

    def __init__(self, frame: Frame, spec: JobSpec, limit: float) -> None:
        self.reuse = False
        """Set this only if the job has ended and ran no project code."""
        self._frame, self._spec = frame, spec
        self._id = next(_ids)
        self._events: deque[WorkerEvent] = deque()
        self._first_limit: float | None = limit
        self.allow(START_SECONDS)
        frame.start(self._id, spec)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._frame.stop(self._id, self.reuse)

    @property
    def caught_up(self) -> bool:
        return not self._events

    def allow(self, seconds: float) -> None:
        """Restart the clock, with this limit."""
        self._since, self._limit, self._slowdown = time.monotonic(), seconds, 1.0
        self._overdue = False

    async def next_event(self) -> WorkerEvent:
        """What the worker says next. The kind is `timeout` if the limit passes first."""
        while not self._events and not self._overdue:
            await self._read()
        event = self._events.popleft() if self._events else WorkerEvent("timeout")
        if self._first_limit is not None:
            if event.kind != "started":
                raise SandboxError(
                    f"The sandbox could not start: {event.message.rstrip('.') or 'no worker became ready'}. "
                    "Try again. If it keeps failing, use a current Chrome, Edge or Firefox."
                )
            self.allow(self._first_limit)
            self._first_limit = None
            return await self.next_event()
        if event.kind == "broken":
            raise SandboxError(f"The sandbox stopped: {event.message}. Try again.")
        if event.kind == "multitasking" and self._spec.request.get("multitasking") is False:
            raise NeedsMultitasking
        return event

    async def _read(self) -> None:
        left = self._since + self._limit * self._slowdown - time.monotonic()
        if left <= 0:
            # Measured only now, so that it costs nothing otherwise and sees how busy the device is.
            speed = await self._frame.measure_speed()
            self._slowdown = min(max(self._slowdown, ORDINARY_SPEED / speed), MAX_SLOWDOWN)
            left = self._since + self._limit * self._slowdown - time.monotonic()
        # Even when time is up: events may be waiting because this thread was the busy one.
        lines = await self._frame.read(self._id, max(left, 0.01))
        self._events.extend(WorkerEvent.parse(line) for line in lines.split("\n") if line)
        self._overdue = left <= 0
