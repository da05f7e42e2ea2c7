"""sqlite3's check that a connection is used by its own thread. In C, all threads look alike."""

import _sqlite3
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from .scheduler import scheduler

_real_connect = _sqlite3.connect
_POSITIONAL = "database timeout detect_types isolation_level check_same_thread factory cached_statements uri"


@lru_cache
def _guarded(kind: Any, owner: int) -> Any:
    """A subclass of a connection or a cursor."""

    def guard(name: str) -> Callable[..., object]:
        def method(self: Any, *args: object, **options: object) -> object:
            if (caller := scheduler.current.ident) != owner:
                raise _sqlite3.ProgrammingError(
                    "SQLite objects created in a thread can only be used in that same thread. "
                    f"The object was created in thread id {owner} and this is thread id {caller}."
                )
            if name == "cursor":
                return kind.cursor(self, _guarded(options.get("factory", [*args, _sqlite3.Cursor][0]), owner))
            return getattr(kind, name)(self, *args, **options)

        return method

    names = ("cursor", "execute", "executemany", "executescript", "commit", "rollback", "close")
    members: dict[str, object] = {name: guard(name) for name in names if hasattr(kind, name)}
    members |= {"__slots__": (), "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members) if isinstance(kind, type) else kind


def _connect(*args: object, **options: Any) -> object:
    options |= zip(_POSITIONAL.split(), args, strict=False)
    if options.get("check_same_thread", True):
        options["factory"] = _guarded(options.get("factory", _sqlite3.Connection), scheduler.current.ident)
    return _real_connect(**options)


def adapt() -> None:
    vars(_sqlite3)["connect"] = _connect
