"""The job behind the tool `run_python`."""

import io
import linecache
import sys
import traceback
import types

from .channel import Channel
from .platform import threads
from .project.clashes import Clashes
from .project.install import install
from .testing.failures import tidy


def run_python(channel: Channel, code: str, max_output: int) -> None:
    Clashes(install())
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
