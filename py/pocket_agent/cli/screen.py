"""Text for a terminal. Whatever it came from, it is never obeyed as an escape or as markup."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pocket_agent.workspace.text import reveal

if TYPE_CHECKING:
    from rich.console import Console


def shorten(text: str, limit: int = 2000) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."


class Screen:
    def __init__(self, *, stderr: bool) -> None:
        self._console = _console(stderr)
        self._mid_line = False

    def write(self, text: str, style: str = "") -> None:
        """Go on in the current line."""
        from rich.text import Text

        if text:
            self._console.print(Text(reveal(text), style), end="", soft_wrap=True)
            self._mid_line = not text.endswith("\n")

    def end_line(self, *, echoed: bool = False) -> None:
        """`echoed` says that the user has ended it already, with Enter."""
        if self._mid_line and not echoed:
            self.write("\n")
        self._mid_line = False

    def line(self, text: str = "", style: str = "") -> None:
        """Exactly one line: a name with a line break in it could pose as a line of ours."""
        self.end_line()
        self.write(text.replace("\n", "\\n") + "\n", style)

    def block(self, text: str, style: str = "", *, margin: str = "    ", most: int | None = None) -> None:
        """Lines from elsewhere, set apart from ours by a margin."""
        lines = text.replace("\r\n", "\n").strip("\n").split("\n")
        for line in lines[:most]:
            self.line(margin + (shorten(line, 300) if most else line), style)
        if most and len(lines) > most:
            self.line(f"{margin}... {len(lines) - most:,} more lines", "dim")


@contextlib.contextmanager
def showing_warnings(screen: Screen) -> Iterator[None]:
    """The library reports trouble with a project's packages as Python warnings."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: screen.line(f"Warning: {message}", "yellow")
        yield


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")

    class BrokenPipeConsole(Console):
        def on_broken_pipe(self) -> None:
            # A reader that has left, such as `head`, must not cost the run its trace and patch.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    return BrokenPipeConsole(file=stream, markup=False, emoji=False, highlight=False)
