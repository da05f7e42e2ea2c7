"""The job behind the tool `run_python`."""

import io
import linecache
import sys
import traceback
import types
from base64 import b64encode
from contextlib import suppress
from io import FileIO
from os import lstat, walk  # Bound now, because the code may patch `os`.
from stat import S_ISREG

from .channel import ROOT, Channel
from .platform import threads
from .platform.scheduler import end_in_deadlock, scheduler
from .project.clashes import Clashes
from .project.install import install
from .testing.failures import tidy

_PIECE = 9000


def run_python(channel: Channel, code: str, max_output: int, max_written: int) -> None:
    Clashes(install())
    before = _stamps()
    scheduler.on_deadlock = end_in_deadlock
    sys.stdout = sys.stderr = io.TextIOWrapper(
        _Output(channel, max_output), "utf-8", "backslashreplace", write_through=True
    )
    sys.modules["__main__"] = main = types.ModuleType("__main__")
    linecache.cache["<code>"] = (len(code), None, code.splitlines(keepends=True), "<code>")
    try:
        exec(compile(code, "<code>", "exec", dont_inherit=True), vars(main))
        threads.join_all()
    except SystemExit as error:
        if error.code:
            channel.output(f"SystemExit: {error.code}"[:1000])
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        channel.output(
            tidy("".join(traceback.format_exception(type(error), error, frames, limit=-10)))[-3000:]
        )
    vars(main).clear()  # This closes the files that were left open, as an exit would.
    _report_files(channel, before, max_written)


def _stamps() -> dict[str, tuple[int, ...]]:
    paths = (f"{folder}/{name}" for folder, _, names in walk(ROOT) for name in names)
    found = ((path.removeprefix(f"{ROOT}/"), lstat(path)) for path in paths)
    return {path: (x.st_size, x.st_ino, x.st_ctime_ns) for path, x in found if S_ISREG(x.st_mode)}


def _report_files(channel: Channel, before: dict[str, tuple[int, ...]], room: int) -> None:
    """The smallest first, so that a database does not take the room of a source file."""
    after = _stamps()
    for path in before.keys() - after.keys():
        channel.send("deleted", name=path)
    for (size, *_), path in sorted(
        (stamp, path) for path, stamp in after.items() if stamp != before.get(path)
    ):
        if (room := room - size) < 0:
            channel.send("unsent", name=path)
            continue
        with suppress(OSError), FileIO(f"{ROOT}/{path}") as file:
            for _ in range(0, size or 1, _PIECE):
                channel.send("written", name=path, message=b64encode(file.read(_PIECE)).decode())


class _Output(io.RawIOBase):
    """Sends as it goes, so that a timeout keeps what came before it."""

    name = "<stdout>"

    def __init__(self, channel: Channel, limit: int) -> None:
        self._channel = channel
        self._room = limit

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        if self._room >= 0:
            self._channel.output(bytes(data[: self._room]).decode(errors="replace"))
            self._room -= len(data)
            if self._room < 0:
                self._channel.output("\n... (the rest of the output was left out)\n")
        return len(data)
