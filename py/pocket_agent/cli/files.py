"""The files that a command is told to read and write."""

import contextlib
import filecmp
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path

import click

from pocket_agent.errors import InputError
from pocket_agent.projects.skipping import PEEK_BYTES
from pocket_agent.workspace.files import draft_name

# click checks nothing: the functions below do, and say what to do.
FILE = click.Path(path_type=Path, readable=False)
_PIECE = 65_536


def read_input(path: Path, largest: int) -> bytes:
    data = io.BytesIO()
    try:
        # In pieces: `read` sets aside all the room that it is allowed, and a pipe has no size to ask for.
        with path.open("rb") as file:
            while data.tell() <= largest and (piece := file.read(_PIECE)):
                data.write(piece)
    except OSError as error:
        raise InputError(f"{path} could not be read: {error.strerror}. Check the path.") from None
    if data.tell() > largest:
        raise InputError(f"{path} is over {largest // 10**6} MB. Check that it is the right file.")
    return data.getvalue()


def check_outputs(outputs: Mapping[str, Path | None], inputs: Mapping[str, Path | None]) -> None:
    """Find out now what would keep a result from being written, or what writing it would destroy."""
    taken = {real_path(path): label for label, path in inputs.items() if path}
    for flag, path in outputs.items():
        if path is None:
            continue
        try:
            if is_stream(path):
                continue
            target = real_path(path)
            if target in taken:
                raise InputError(f"{flag} {path} would overwrite {taken[target]}. Choose another file.")
            if target.is_dir():
                raise InputError(f"{flag} {path} is a folder. Give the name of a file.")
            if not target.parent.exists():
                raise InputError(f"{flag} {path} is in a folder that does not exist. Create it first.")
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise InputError(f"{flag} {path} cannot be written: {error.strerror}. Choose another.") from None
        taken[target] = f"the file of {flag}"


def files_at_risk(
    project: Path, outputs: Iterable[Path | None], is_earlier_output: Callable[[bytes], bool]
) -> dict[str, Path]:
    """Inputs for `check_outputs`. Any file in a project's folder counts, whether it was imported or not."""
    folder, found = real_path(project), {"the project": project} if os.path.isfile(project) else {}  # noqa: PTH113
    for target in map(real_path, filter(None, outputs)):
        if target.is_relative_to(folder) and target != folder and os.path.isfile(target):  # noqa: PTH113
            start = b"?"
            with contextlib.suppress(OSError), target.open("rb") as file:
                start = file.read(PEEK_BYTES)
            if start and not is_earlier_output(start):
                found[f"the project's {target.relative_to(folder).as_posix()}"] = target
    return found


class OutputFile:
    """A file that is saved again and again, each time whole or not at all.

    Whatever else it holds, from an earlier run or from one beside this, is first moved to a backup.
    """

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self.path, self._tell = path, tell
        self._saved: bytes | None = None
        self._own: tuple[int, ...] = ()

    @property
    def is_earlier(self) -> bool:
        """Whether it holds something that this object did not put there."""
        return self._stamp() not in ((), self._own)

    @property
    def what_is_saved(self) -> str:
        return f"What was saved before that is in {self.path}" if self._saved else ""

    def save(self, data: bytes) -> None:
        if is_stream(self.path):
            self.path.write_bytes(data)
        elif data != self._saved or self._stamp() != self._own:
            self._replace(real_path(self.path), data)
            self._saved, self._own = data, self._stamp()

    def save_or_rescue(self, data: bytes) -> None:
        """If that fails, the error says where the data is instead."""
        try:
            self.save(data)
        except OSError as error:
            raise InputError(
                f"{self.path} could not be written: {error.strerror}. {self._rescue(data)}"
            ) from None

    def _rescue(self, data: bytes) -> str:
        try:
            with tempfile.NamedTemporaryFile(
                prefix="pocket-agent-", suffix=self.path.suffix, delete=False
            ) as file:
                file.write(data)
        except OSError as error:
            return f"A copy could not be kept either: {error.strerror}. {self.what_is_saved}".strip()
        return f"A copy is in {file.name}"

    def _replace(self, target: Path, data: bytes) -> None:
        draft = target.with_name(draft_name())
        try:
            with draft.open("xb") as file:
                if target.exists():  # A trace holds the whole project, and may have been made private.
                    shutil.copymode(target, draft)
                file.write(data)
            if self.is_earlier and not filecmp.cmp(draft, target, shallow=False):
                self._tell(f"What {self.path} held is now in {_back_up(target)}")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _stamp(self) -> tuple[int, ...]:
        """Empty if there is nothing to lose."""
        status = self.path.stat() if self.path.is_file() else None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status and status.st_size else ()


def _back_up(path: Path) -> Path:
    """The latest backup ends in `.bak`. Older ones are numbered, and none is ever deleted."""
    backup = Path(f"{path}.bak")
    if os.path.lexists(backup):
        backup.rename(next(name for n in count(1) if not os.path.lexists(name := f"{backup}.{n}")))
    return path.rename(backup)


def real_path(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()
