"""The files that a command is told to read and write."""

import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import click

from pocket_agent.errors import InputError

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


def write_output(path: Path, data: bytes) -> None:
    """If that fails, the error says where the data is instead."""
    try:
        if is_stream(path):
            path.write_bytes(data)
        else:
            replace_file(path, data)
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {error.strerror}. {rescue(data, path.suffix)}"
        ) from None


def replace_file(path: Path, data: bytes) -> None:
    """All of it or nothing."""
    draft = real_path(path).with_name(f".pocket-agent-{secrets.token_hex(8)}")
    try:
        draft.write_bytes(data)
        if path.exists():  # A trace holds the whole project, and may have been made private.
            shutil.copymode(path, draft)
        draft.replace(real_path(path))
    finally:
        draft.unlink(missing_ok=True)


def rescue(data: bytes, suffix: str) -> str:
    """Keep a result that has nowhere else to go, and say where."""
    try:
        with tempfile.NamedTemporaryFile(prefix="pocket-agent-", suffix=suffix, delete=False) as file:
            file.write(data)
    except OSError as error:
        return f"A copy could not be kept either: {error.strerror}."
    return f"A copy is in {file.name}"


def real_path(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()
