"""The answer to `run_python`. The code can forge all of it, so nothing here is taken on trust."""

from base64 import b64decode
from contextlib import suppress

from pocket_agent.errors import ToolError
from pocket_agent.sandbox.frame import WorkerEvent
from pocket_agent.workspace.files import normalise

MAX_WRITTEN_BYTES = 2 * 2**20
MAX_WRITTEN_FILES = 1000


class Written:
    """The files that the code wrote or deleted."""

    def __init__(self) -> None:
        self.files: dict[str, bytes | None] = {}
        """None for one that was deleted."""
        self.too_large: set[str] = set()
        """These are among the files, without their content."""
        self._room = MAX_WRITTEN_BYTES

    def add(self, event: WorkerEvent) -> None:
        path = event.name
        with suppress(ToolError, ValueError):
            data = b64decode(event.message, validate=True)
            if normalise(path) != path or path[1000:] or (self.is_full and path not in self.files):
                return
            self._room -= len(data)
            if event.kind == "unsent" or self._room < 0:
                self.too_large.add(path)
                data = b""
            self.files[path] = None if event.kind == "deleted" else (self.files.get(path) or b"") + data

    @property
    def is_full(self) -> bool:
        return len(self.files) >= MAX_WRITTEN_FILES


class Printed(str):
    """Text, so that a caller or a wrapper of the sandbox need not know of the files."""

    written = Written()
