"""The pytest plugin that reports which of the project's files a test run has written to, and who did it."""

import sys
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from io import FileIO
from os import O_RDWR, O_WRONLY, stat, walk  # Bound now, because tests patch `os`.
from os.path import abspath
from traceback import walk_stack
from typing import Any

from ..channel import ROOT, Channel

_INSIDE = f"{ROOT}/"
_WRITING = frozenset(
    ("open", "os.rename", "os.remove", "os.truncate", "os.chmod", "os.utime", "sqlite3.connect")
)


class Disk:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        paths = (f"{folder}/{name}" for folder, _, names in walk(ROOT) for name in names)
        self._stamps = {path: _stamp(path) for path in paths}
        self._writers: dict[str, set[str]] = defaultdict(set)
        sys.addaudithook(self._note_writer)

    def _note_writer(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The innermost file of the project on the stack."""
        if event in _WRITING and (event != "open" or arguments[2] & (O_WRONLY | O_RDWR)):
            files = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe()))
            writer = next((file.removeprefix(_INSIDE) for file in files if file.startswith(_INSIDE)), "")
            for path in arguments[:2]:
                with suppress(TypeError, OSError):  # Not a path, or the working folder is gone.
                    self._writers[abspath(path)].add(writer)  # noqa: PTH100

    def pytest_plugin_registered(self, plugin_name: str) -> None:
        """A conftest.py goes by its path. It is a new file that can steer the given tests."""
        if plugin_name.startswith(_INSIDE):
            self._stamps.setdefault(plugin_name, (-1,))

    def pytest_sessionfinish(self) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                name, writers = path.removeprefix(_INSIDE), list(self._writers[path])
                self._channel.send("rewritten", name=name, names=writers, message=_digest(path))


def _stamp(path: str) -> tuple[int, ...]:
    """No code can set this time back, so a file that was written and then restored shows too."""
    try:
        status = stat(path)  # noqa: PTH116
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _digest(path: str) -> str:
    try:
        with FileIO(path) as file:
            return sha256(file.readall()).hexdigest()
    except OSError:
        return ""
