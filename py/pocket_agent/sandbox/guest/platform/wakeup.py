"""`socket.socketpair` and `select.epoll`, as far as an event loop such as trio's needs them to be woken."""

import os
import select
import socket
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NoReturn
from unittest import mock

from .refusals import refuse
from .scheduler import scheduler

_EPOLLONESHOT = 1 << 30
_pipe = os.pipe


class _PairedSocket:
    """A pipe for each direction. All that would block, or needs a real socket, is refused."""

    def __init__(self, reader: int, writer: int) -> None:
        self._reader, self._writer = os.fdopen(reader, "rb", 0), os.fdopen(writer, "wb", 0)
        self.fileno, self.send = self._reader.fileno, self._writer.write

    def setblocking(self, blocks: bool) -> None:
        os.set_blocking(self.fileno(), blocks)

    def setsockopt(self, *_: object) -> None:
        pass

    def recv(self, size: int) -> bytes:
        if (data := self._reader.read(size)) is None and not os.get_blocking(self.fileno()):
            raise BlockingIOError
        return data or refuse("the network")()

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def __getattr__(self, name: str) -> NoReturn:
        refuse("the network")()


def _socketpair(*_: object) -> tuple[_PairedSocket, _PairedSocket]:
    (first, to_first), (second, to_second) = _pipe(), _pipe()
    return _PairedSocket(first, to_second), _PairedSocket(second, to_first)


class _Epoll:
    def __init__(self) -> None:
        self._poll = select.poll()
        self._once: set[int] = set()
        self.unregister, self.close = self._poll.unregister, self._once.clear

    def register(self, file: Any, events: int) -> None:
        fd = file if isinstance(file, int) else file.fileno()
        (self._once.add if events & _EPOLLONESHOT else self._once.discard)(fd)
        self._poll.register(fd, events & ~_EPOLLONESHOT)

    modify = register

    def poll(self, timeout: float | None = None, maxevents: int = -1) -> list[tuple[int, int]]:
        scheduler.wait(lambda: self._poll.poll(0), None if timeout is None or timeout < 0 else timeout)
        ready = self._poll.poll(0)
        for fd in self._once.intersection(dict(ready)):
            self._poll.unregister(fd)
        return ready

    def __getattr__(self, name: str) -> NoReturn:
        refuse("select.epoll")()


class _TrioAsOnLinux:
    """trio's core takes any platform but Linux and Windows for one that has kqueue."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name != "trio._core" or not (spec := PathFinder.find_spec(name, path)):
            return None
        vars(spec.loader)["exec_module"] = mock.patch("sys.platform", "linux")(spec.loader.exec_module)  # type: ignore[union-attr]
        return spec


def adapt() -> None:
    sys.meta_path.insert(0, _TrioAsOnLinux())
    vars(socket)["socketpair"] = _socketpair
    vars(select).update(
        epoll=_Epoll, EPOLLIN=select.POLLIN, EPOLLOUT=select.POLLOUT, EPOLLONESHOT=_EPOLLONESHOT
    )
