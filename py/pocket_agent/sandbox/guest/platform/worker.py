"""What the worker does for threads and child processes. static/sandbox/worker.js adds the functions."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from ..channel import Channel

switch: Callable[[object, object], None]
"""Pauses the first thread, which is the running one, and resumes the second. A new one is called."""
start_turn: Callable[[bool], object]
"""Is told whether there are other threads."""
spawn: Callable[[str], int]
"""Runs a job's request as a child process, to its end, and gives its exit status."""

_exit = os._exit


@dataclass
class _Job:
    channel: Channel
    can_pause: bool = False
    """Whether this browser has JSPI."""
    store: object = None
    """For project/bytecode.py."""
    multitasking: bool = False
    watching: dict[str, int] = field(default_factory=dict)
    """What a test run looks out for, and how it orders sets. Its child processes do the same."""

    def need_multitasking(self) -> None:
        """A job that is not set up for threads and processes is started again: see sandbox/runner.py."""
        if not self.multitasking:
            self.end("multitasking")

    def end(self, kind: str, **fields: object) -> None:
        """At once, where the project's code cannot catch it."""
        self.channel.send(kind, **fields)
        _exit(1)


job = _Job(Channel(lambda events: None))
