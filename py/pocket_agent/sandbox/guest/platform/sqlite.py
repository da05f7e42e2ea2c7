"""sqlite3 among threads. Its C code takes them all for one, and would wait without letting another run."""

import sqlite3
from collections.abc import Callable
from typing import Any

from .scheduler import scheduler

_real_connect: Any = sqlite3.connect
_POSITIONAL = "database timeout detect_types isolation_level check_same_thread factory cached_statements uri"
_PAUSE = 0.005


def _guarded(method: Callable[..., object], waits: bool = False) -> Callable[..., Any]:
    def call(self: Any, *args: object, **options: object) -> object:
        connection: Any = self.connection if isinstance(self, sqlite3.Cursor) else self
        if getattr(connection, "_owner", None) not in (None, caller := scheduler.current.ident):
            raise sqlite3.ProgrammingError(
                "SQLite objects created in a thread can only be used in that same thread. "
                f"The object was created in thread id {connection._owner} and this is thread id {caller}."
            )
        began = scheduler.now
        while True:
            try:
                return method(self, *args, **options)
            except sqlite3.OperationalError as error:
                is_busy = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY
                if not (waits and is_busy and scheduler.now < began + connection._timeout):
                    raise
            scheduler.wait(bool, _PAUSE)

    return call


class Cursor(sqlite3.Cursor):
    __module__ = "sqlite3"
    execute = _guarded(sqlite3.Cursor.execute, waits=True)
    executemany = _guarded(sqlite3.Cursor.executemany)
    fetchone = _guarded(sqlite3.Cursor.fetchone)
    fetchall = _guarded(sqlite3.Cursor.fetchall)


class Connection(sqlite3.Connection):
    __module__ = "sqlite3"
    _owner: int | None = None
    _timeout = 0.0
    commit = _guarded(sqlite3.Connection.commit, waits=True)
    executescript = _guarded(sqlite3.Connection.executescript)
    close = _guarded(sqlite3.Connection.close)
    cursor = _guarded(lambda self, factory=Cursor: sqlite3.Connection.cursor(self, factory))

    def execute(self, *args: Any) -> Any:
        return Connection.cursor(self).execute(*args)

    def executemany(self, *args: Any) -> Any:
        return Connection.cursor(self).executemany(*args)


def _connect(*args: object, **options: Any) -> object:
    options |= zip(_POSITIONAL.split(), args, strict=False)
    if options.get("factory", sqlite3.Connection) is not sqlite3.Connection:
        return _real_connect(**options)
    connection: Connection = _real_connect(**options | {"factory": Connection, "timeout": 0})
    connection._owner = scheduler.current.ident if options.get("check_same_thread", True) else None
    connection._timeout = options.get("timeout", 5.0)
    return connection


def adapt() -> None:
    for module in sqlite3, sqlite3.dbapi2:
        vars(module)["connect"] = _connect
