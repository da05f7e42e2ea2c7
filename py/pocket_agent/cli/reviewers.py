"""Who answers an ask, in a terminal and without one."""

import asyncio
import contextlib
import os
import sys
import threading

from pocket_agent.cli.screen import Screen
from pocket_agent.cli.views import show_names, show_unseen
from pocket_agent.core.log import Log
from pocket_agent.core.ports import Review, Runner, Verdict
from pocket_agent.errors import SandboxError
from pocket_agent.verdict.run import try_edit, warnings_about
from pocket_agent.workspace.edits import Edit


class Nobody:
    async def review(self, review: Review) -> Verdict:
        return Verdict(approved=False, note="Nobody is at a terminal to approve it.", by="policy")


class Person:
    def __init__(self, log: Log, runner: Runner, screen: Screen) -> None:
        self._log, self._runner, self._screen = log, runner, screen

    async def review(self, review: Review) -> Verdict:
        which = "this file" if len(review.edits) == 1 else "these files"
        always = f", [a]lways for {which}" if review.edits else ""
        question = f"  Approve? [y]es{always}, [n]o: "
        trial = asyncio.create_task(self._try(review.edits, question)) if review.edits else None
        _drop_typed_ahead()
        try:
            choice, note = await self._choose(question, can_grant=bool(review.edits))
        finally:
            if trial:
                trial.cancel()
        if choice == "n" and note is not None:
            note = note or await self._ask("  Note to the agent (Enter for none): ")
        shown = tuple(each.message for each in warnings_about(self._log, review.edits))
        return Verdict(approved=choice != "n", note=note or "", always=choice == "a", accepted=shown)

    async def _choose(self, question: str, *, can_grant: bool) -> tuple[str, str | None]:
        """A letter, and the note that follows it. The end of input is a no, with no note to come."""
        words = {"y": "y", "yes": "y", "n": "n", "no": "n"} | ({"a": "a", "always": "a"} if can_grant else {})
        while (answer := await self._ask(question)) is not None:
            word, _, note = answer.partition(" ")
            # "a better name is ..." must not approve anything, so only a no can carry a note.
            if (choice := words.get(word.lower().rstrip(",:"))) and (choice == "n" or not note):
                return choice, note.strip()
        return "n", None

    async def _ask(self, question: str) -> str | None:
        self._screen.end_line()
        self._screen.write(question, "bold")
        line = await _read_line()
        self._screen.end_line(echoed=line.endswith("\n"))
        return line.strip() if line.endswith("\n") else None

    async def _try(self, edits: tuple[Edit, ...], question: str) -> None:
        """The question does not wait for this, so it is asked again below the result."""
        try:
            trial = await try_edit(self._log, self._runner, *edits)
        except SandboxError as error:
            self._screen.line(f"  The edit could not be tried: {error.message}", "yellow")
        else:
            self._screen.line(f"  Tried on a copy: {trial.headline}", "bold")
            show_names(self._screen, "fixes", trial.tests.fixed, "green")
            show_names(self._screen, "breaks", trial.tests.broken, "red")
            show_names(self._screen, "adds", trial.new_red, "red")
            show_unseen(self._screen, trial.unseen)
        self._screen.write(question, "bold")


def _drop_typed_ahead() -> None:
    """Keys that were pressed before the diff was there are no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with contextlib.suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def _read_line() -> str:
    """On a thread that is left behind after Ctrl-C. One inside `input()` would block Python's exit."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        try:
            line = os.read(sys.stdin.fileno(), 65536)
        except OSError:
            line = b""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    return (await lines.get()).decode(os.device_encoding(0) or "utf-8", "replace")
