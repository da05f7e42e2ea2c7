"""The parts of Linux's standard library that a browser's Python lacks."""

import dis
import hashlib
import hmac
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec
from inspect import CO_OPTIMIZED
from types import FrameType, ModuleType
from typing import Any

from ..channel import ROOT
from .refusals import refusals, refuse

MODULES = """
    _curses _curses_panel _dbm _gdbm _hashlib _interpchannels _interpqueues _interpreters _multiprocessing
    _posixshmem _pydecimal _tkinter _uuid curses dbm ensurepip grp idlelib pwd pydoc_data readline resource
    syslog tkinter turtle turtledemo venv
""".split()  # noqa: SIM905
_NAMES = {
    "asyncio": "open_unix_connection start_unix_server",
    "hashlib": "scrypt",
    "os": """eventfd forkpty getgrouplist getrandom getresgid getresuid getxattr initgroups lchown link
        listxattr mkfifo mknod nice openpty pipe2 posix_fallocate posix_spawn posix_spawnp preadv pwritev
        removexattr sched_setaffinity sendfile setegid seteuid setgroups setpriority setxattr splice""",
    "signal": "alarm pthread_kill setitimer",
    "socket": "AF_UNIX",
}


def adapt() -> None:
    vars(hashlib)["pbkdf2_hmac"] = pbkdf2_hmac
    vars(time).update(thread_time=time.process_time, thread_time_ns=time.process_time_ns)
    vars(os).update(
        dict.fromkeys(("geteuid", "getgid", "getegid"), os.getuid),
        getgroups=lambda: [os.getuid()],
        sched_getaffinity=lambda pid: {0},
        register_at_fork=lambda **hooks: None,
    )
    sys.meta_path.append(_StandIns())
    for module in map(sys.modules.__getitem__, _NAMES):
        vars(module)["__getattr__"] = partial(_missing_name, module, vars(module).get("__getattr__"))


def is_missing(module: object, name: object) -> bool:
    return isinstance(module, str) and name in _NAMES.get(module, "").split()


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """RFC 8018, section 5.2."""
    if iterations < 1 or (dklen is not None and dklen < 1):
        raise ValueError(f"{'iteration value' if iterations < 1 else 'key length'} must be greater than 0.")
    if iterations > 50_000:
        refusals.hint("pbkdf2", "hashlib.pbkdf2_hmac is written in Python here, and far slower.", "timeout")
    return _derive(hash_name.lower(), bytes(memoryview(password)), bytes(memoryview(salt)), iterations, dklen)


@lru_cache(maxsize=64)
def _derive(hash_name: str, password: bytes, salt: bytes, iterations: int, size: int | None) -> bytes:
    constructor: Any = partial(hashlib.new, hash_name)  # Given a name, HMAC would hide its two hashes.
    keyed: Any = hmac.HMAC(password, digestmod=constructor)
    new_inner, new_outer, size = keyed._inner.copy, keyed._outer.copy, size or keyed.digest_size
    key = b""
    while len(key) < size:
        digest, total = salt + (len(key) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            (inner := new_inner()).update(digest)
            (outer := new_outer()).update(inner.digest())
            total ^= int.from_bytes(digest := outer.digest())
        key += total.to_bytes(keyed.digest_size)
    return key[:size]


class _OneImport(ModuleSpec):
    """For a module that no other import finds, since that one may be in a `try`."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "_initializing" and not value:  # importlib's last step.
            sys.modules.pop(self.name, None)


class _StandIns:
    """Where an import would fail a whole file, it gets a stand-in. Only a test that uses that is refused."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in MODULES or name.startswith("_"):
            return None
        importer = next(_callers(sys._getframe(1)))
        wants_a_submodule = any(each.startswith(f"{name}.") for each in importer.f_code.co_names)
        if _would_fail_a_file(importer) and not wants_a_submodule:
            return _OneImport(name, self)  # type: ignore[arg-type]
        if importer.f_code.co_filename.startswith(f"{ROOT}/"):
            refusals.report(f"the {name} module")
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_stand_in, module.__name__)


def _stand_in(module: str, name: str) -> Any:
    """Only for a function. Any other value would be made up."""
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    if name.islower() and name not in ("__all__", "error"):
        return refuse(f"the {module} module")
    raise ModuleNotFoundError(f"No module named {module!r}", name=module)


def _missing_name(module: ModuleType, own: Callable[[str], Any] | None, name: str) -> Any:
    frame = sys._getframe(1)
    is_named = dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("IMPORT_FROM", "LOAD_ATTR")
    if is_named and is_missing(module.__name__, name) and _would_fail_a_file(frame):
        return refuse(f"{module.__name__}.{name}")
    if own:
        return own(name)
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)


def _would_fail_a_file(frame: FrameType) -> bool:
    """Whether modules are importing one another, with no `try` anywhere. One with a `try` has a fallback."""
    found = False
    for each in _callers(frame):
        if each.f_code.co_flags & CO_OPTIMIZED:  # A function, and not the body of a module or a class.
            return found and each.f_code.co_name == "exec_module"
        handlers = dis.Bytecode(each.f_code).exception_entries  # type: ignore[attr-defined]
        if any(entry.start <= each.f_lasti < entry.end for entry in handlers):
            return False
        found = True
    return False


def _callers(frame: FrameType) -> Iterator[FrameType]:
    return (each for each, _ in traceback.walk_stack(frame) if "importlib" not in each.f_code.co_filename)
