"""The pytest plugin that reports which of the project's files a test run has written to."""

from hashlib import sha256
from io import FileIO
from os import stat, walk  # Bound now, because tests patch `os`.

from .channel import ROOT, Channel


class Disk:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        paths = (f"{folder}/{name}" for folder, _, names in walk(ROOT) for name in names)
        self._stamps = {path: _stamp(path) for path in paths}

    def pytest_plugin_registered(self, plugin_name: str) -> None:
        """A conftest.py goes by its path. It is the one new file that could steer the given tests."""
        if plugin_name.startswith(f"{ROOT}/"):
            self._stamps.setdefault(plugin_name, (-1,))

    def pytest_sessionfinish(self) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                self._channel.send("rewritten", name=path.removeprefix(f"{ROOT}/"), message=_digest(path))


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
