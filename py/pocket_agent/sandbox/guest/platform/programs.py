"""The programs that a test can find and start: Python, and scripts for it."""

import contextlib
import errno
import functools
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from ..channel import ROOT
from .refusals import refusals, refuse

BIN = "/bin"
_PYTHONS = ("python", "python3", "python3.14")
_SHELL_SYNTAX = r"[|&;<>()$`*?~\n]|^\s*\w+="
_QUOTED = r"""'[^']*'|"[^"$`]*\""""

_which = shutil.which
sought: set[str] = set()
"""The programs that `shutil.which` has not found."""
_pretended: set[str] = set()


def write_scripts(path: Sequence[str]) -> None:
    """Python, and the console scripts of the packages on this path, as pip would install them."""
    if Path(BIN, "python").exists():  # This is a child process, which has its parent's.
        return
    scripts = {"pytest": ("pytest", "console_main")}
    for package in distributions(path=list(path)):
        with contextlib.suppress(Exception):  # An entry point can be any text.
            scripts |= {
                x.name: (x.module, x.attr) for x in package.entry_points if x.group == "console_scripts"
            }
    texts = {
        name: f"#!{BIN}/python\nfrom {module} import {call.partition('.')[0]}\nraise SystemExit({call}())\n"
        for name, (module, call) in scripts.items()
        if call and re.fullmatch(r"\w[\w.-]*", name)
    }
    Path(BIN).mkdir(exist_ok=True)
    for name, text in (texts | dict.fromkeys(_PYTHONS, "")).items():
        Path(BIN, name).write_text(text)
        Path(BIN, name).chmod(0o755)


def split_command(command: str) -> list[str]:
    """Of a shell's work, only the splitting into words is done."""
    if re.search(_SHELL_SYNTAX, re.sub(_QUOTED, "", command.strip())):
        refuse("a shell")()
    return shlex.split(command)


def python_arguments(program: str, folder: str, search_path: Sequence[str]) -> list[str]:
    """What Python must be given to run this program. Raises as a machine that lacks the program would."""
    found = program if "/" in program else _which(program, path=os.pathsep.join(search_path))
    file = Path(folder, found or "").resolve()
    if found and file.is_file():
        if str(file.parent) == BIN and file.name in _PYTHONS:
            return []
        if not (file.stat().st_mode & 0o100 or file.is_relative_to(ROOT)):  # A project has no modes.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), program)
        if re.match(rb"#!.*\bpython", content := file.read_bytes()):
            return [found]
        if not content.startswith((b"#!", b"\x7fELF")):
            raise OSError(errno.ENOEXEC, os.strerror(errno.ENOEXEC), program)
        refuse("programs other than Python")()
    error = FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)
    if not (found and str(file).startswith((f"{ROOT}/", "/tmp/"))):
        vars(error)["lacking"] = what = describe(Path(program).name)
        refusals.report(what)
    raise error


def describe(*names: str) -> str:
    return f"the program {' or '.join(names):.60}"


@functools.wraps(_which)
def which(cmd: Any, *args: Any, **kwargs: Any) -> Any:
    if path := _which(cmd, *args, **kwargs):
        return path
    if (name := os.fsdecode(cmd)) in _pretended:
        return f"/usr/bin/{Path(name).name}"
    if "/" not in name:
        sought.add(name)
    refusals.report(describe(name))
    return None


@contextlib.contextmanager
def pretending() -> Iterator[None]:
    """`shutil.which` finds the programs that were sought, as it would on another machine."""
    _pretended.update(sought)
    try:
        yield
    finally:
        _pretended.clear()
