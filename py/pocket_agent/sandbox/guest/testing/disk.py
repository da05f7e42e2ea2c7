"""The pytest plugin that reports which of the project's files are read and written, and by whom."""

import re
import sys
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from io import FileIO
from linecache import getlines
from os import O_RDWR, O_WRONLY, PathLike, stat, walk  # Bound now, because tests patch `os`.
from os.path import abspath
from traceback import walk_stack
from types import FrameType
from typing import Any

from ..channel import ROOT, Channel

_INSIDE = f"{ROOT}/"
_EVENTS = frozenset(
    ("open", "os.rename", "os.remove", "os.truncate", "os.chmod", "os.utime", "sqlite3.connect")
)


class Disk:
    def __init__(self, channel: Channel, handed: str = "") -> None:
        """In a child process, `handed` is all that it was given. What that names was chosen by the test."""
        self._channel, self._handed = channel, set(re.split(r"[\s/=:,]", handed))
        paths = (f"{folder}/{name}" for folder, _, names in walk(ROOT) for name in names)
        self._stamps = {path: _stamp(path) for path in paths}
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._writers: dict[str, set[str]] = defaultdict(set)
        self._is_busy = False
        sys.addaudithook(self._note_user)

    def _note_user(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._is_busy:
            return
        self._is_busy, reads = True, event == "open" and not arguments[2] & (O_WRONLY | O_RDWR)
        for path in arguments[: 1 if event == "open" else 2]:
            with suppress(Exception):  # Not a path, or the working folder is gone.
                full = abspath(path)  # noqa: PTH100
                if not (reads and (full not in self._stamps or full.endswith(".py"))):
                    is_handed = reads and self._handed.intersection(full.removeprefix(_INSIDE).split("/"))
                    (self._readers if reads else self._writers)[full].add("" if is_handed else _user_of(full))
        self._is_busy = False

    def pytest_plugin_registered(self, plugin_name: str) -> None:
        """A conftest.py goes by its path. It is a new file that can steer the given tests."""
        if plugin_name.startswith(_INSIDE):
            self._stamps.setdefault(plugin_name, (-1,))

    def pytest_sessionfinish(self) -> None:
        for path, readers in list(self._readers.items()):
            self._channel.hold("opened", name=path.removeprefix(_INSIDE), names=sorted(readers - {""}))
        self._channel.flush()
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                name, writers = path.removeprefix(_INSIDE), list(self._writers[path])
                self._channel.send("rewritten", name=name, names=writers, message=_digest(path))


def _user_of(path: str) -> str:
    """The innermost file of the project on the stack, or else the one that has handed it the path."""
    user = ""
    for frame, _ in walk_stack(sys._getframe()):
        if (file := frame.f_code.co_filename).startswith(_INSIDE):
            user = file.removeprefix(_INSIDE)
            if not _was_given(frame, path):
                break
    return user


def _was_given(frame: FrameType, path: str) -> bool:
    """As an argument, or in an attribute of one. Code that names the file may have chosen it itself."""
    code = frame.f_code
    if path.rpartition("/")[2] in "".join(getlines(code.co_filename)):
        return False
    values = [
        frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    ]
    values += [inner for value in values for inner in getattr(value, "__dict__", {}).values()]
    return any(isinstance(value, str | PathLike) and abspath(value) == path for value in values)  # noqa: PTH100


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
