"""The job of a child process: what `python` does with its command line. platform/processes.py asks for it."""

import atexit
import contextlib
import gc
import getopt
import io
import logging
import os
import pkgutil
import platform
import runpy
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .channel import ROOT, Channel
from .platform import threads
from .platform.processes import TIMED_OUT
from .platform.refusals import refusals, refuse
from .platform.scheduler import Handle, end_in_deadlock, scheduler
from .platform.timezone import local_time
from .platform.worker import job
from .project import bytecode
from .project.clashes import hide_preloaded
from .project.description import describe_project
from .project.install import install
from .testing.disk import Disk
from .testing.failures import lack_behind
from .testing.lines import MissedLines
from .testing.set_order import reorder_sets

_OPTIONS = "Bc:EIm:PqsuVW:X:"


def run_child(
    channel: Channel,
    pid: int,
    arguments: Sequence[str],
    folder: str,
    variables: Mapping[str, str],
    streams: object,
    timeout: float | None,
    watching: dict[str, int],
) -> NoReturn:
    """The worker has made `streams` its standard ones."""
    bytecode.keep_in(job.store)
    install()
    job.watching, reports = watching, list[Callable[[], None]]()
    if watching:
        handed = " ".join([*arguments, folder, *(x for name, x in variables.items() if "PYTEST" not in name)])
        if watching["set_order"]:
            reorder_sets(watching["set_order"])
        refusals.channel = channel
        refusals.pytest_runtest_logstart()
        reports += [MissedLines(channel).pytest_unconfigure] if watching["lines"] else []
        reports += [Disk(channel, handed).pytest_sessionfinish] if watching["disk"] else []

    def leave(status: int, really: Callable[[int], NoReturn] = os._exit) -> NoReturn:
        for report in reports:
            report()
        really(status)

    def watch_the_time(seconds: float) -> None:
        time.sleep(seconds)
        leave(TIMED_OUT)

    if timeout is not None and job.can_pause:
        scheduler.start(Handle(), partial(watch_the_time, timeout))
        scheduler.give_way()
    elif watching:
        scheduler.on_deadlock = end_in_deadlock
    vars(os).update(_exit=leave, getpid=lambda: pid, getppid=partial(int, os.getpid()))
    libraries = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    os.environ.clear()
    os.environ.update(libraries | dict(variables))
    os.chdir(folder)
    local_time.tzset()
    # What the snapshot's own test run has registered is not this process's.
    atexit._clear()
    atexit.register(logging.shutdown)
    vars(weakref)["finalize"]._registered_with_atexit = False

    status = _status_of(partial(_run, list(arguments)))
    threads.join_all()
    atexit._run_exitfuncs()
    del sys.modules["__main__"]
    gc.collect()
    for each in (sys.stdout, sys.stderr, *gc.get_objects()):
        if issubclass(type(each), io.IOBase):
            with contextlib.suppress(Exception):
                each.flush()
    leave(status)


def _status_of(run: Callable[[], object]) -> int:
    try:
        run()
    except SystemExit as error:
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    except BaseException as error:
        if what := lack_behind(error):
            refusals.mark_unsupported(what)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _run(arguments: list[str]) -> None:
    sys.orig_argv = [sys.executable, *arguments]
    options, rest = _parse(arguments)
    settings = {} if options.keys() & {"-E", "-I"} else os.environ
    _open_streams(
        settings.get("PYTHONIOENCODING", ""), "-u" in options or bool(settings.get("PYTHONUNBUFFERED"))
    )
    sys.warnoptions = [*filter(None, settings.get("PYTHONWARNINGS", "").split(",")), *options.get("-W", ())]
    sys.warnoptions[:0] = ["default"] * ("dev" in options.get("-X", ()))
    vars(warnings)["_processoptions"](sys.warnoptions)
    if settings.get("PYTHONOPTIMIZE"):
        refuse("PYTHONOPTIMIZE")()
    for name in {each.partition("=")[0] for each in options.get("-X", ())} - {"dev", "utf8", "faulthandler"}:
        refuse(f"python -X {name:.20}")()
    if options.keys() & {"-V", "--version"}:
        print("Python", platform.python_version())
        return

    sys.argv = [*(options.keys() & {"-c", "-m"}), *rest] or [""]
    script = Path(sys.argv[0]).absolute()
    is_file = sys.argv[0] not in ("-c", "-m", "-", "")
    is_package = is_file and pkgutil.get_importer(str(script)) is not None
    first = (
        str(script if is_package else script.resolve().parent)
        if is_file
        else str(Path.cwd()) * ("-m" in options)
    )
    is_safe = not is_package and (options.keys() & {"-I", "-P"} or settings.get("PYTHONSAFEPATH"))
    given = [str(Path(each).absolute()) for each in settings.get("PYTHONPATH", "").split(":") if each]
    is_installable = bool(describe_project(Path(ROOT)).name) or Path(ROOT, "setup.py").exists()
    sys.path[:] = [*([] if is_safe else [first]), *given, *sys.path[1:], *[ROOT] * is_installable]
    hide_preloaded()
    sys.modules["__main__"] = main = ModuleType("__main__")

    if "-m" in options or is_package:
        vars(runpy)["_run_module_as_main"](options.get("-m", ["__main__"])[0], alter_argv=not is_package)
    elif not is_file:
        source, name = (options["-c"][0], "<string>") if "-c" in options else (sys.stdin.read(), "<stdin>")
        exec(compile(source, name, "exec", dont_inherit=True), vars(main))
    elif script.exists():
        main.__file__ = os.path.normpath(script)
        exec(compile(script.read_bytes(), main.__file__, "exec", dont_inherit=True), vars(main))
    else:
        print(
            f"{sys.executable}: can't open file '{script}': [Errno 2] No such file or directory",
            file=sys.stderr,
        )
        sys.exit(2)


def _parse(arguments: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Python's own options, each with its values, and the arguments after them."""
    options: dict[str, list[str]] = {}
    while (
        arguments
        and arguments[0].startswith("-")
        and arguments[0] != "-"
        and not options.keys() & {"-c", "-m"}
    ):
        for count in 1, 2:  # An option's value may be the next argument.
            with contextlib.suppress(getopt.GetoptError):
                found, _ = getopt.getopt(arguments[:count], _OPTIONS, ["version"])
                break
        else:
            refuse(f"python {arguments[0]:.20}")()
        for name, value in found:
            options.setdefault(name, []).append(value)
        arguments = arguments[count:]
    return options, arguments


def _open_streams(setting: str, is_unbuffered: bool) -> None:
    encoding, _, errors = setting.partition(":")
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        raw: Any = open(fd, "wb" if fd else "rb", 0 if fd and is_unbuffered else -1, closefd=False)  # noqa: SIM115
        getattr(raw, "raw", raw).name = f"<{name}>"
        handling = "backslashreplace" if fd == 2 else errors or ("strict" if encoding else "surrogateescape")
        stream = io.TextIOWrapper(raw, encoding or "utf-8", handling, "\n", fd == 2, is_unbuffered)
        vars(stream)["mode"] = "w" if fd else "r"
        vars(sys).update({name: stream, f"__{name}__": stream})
