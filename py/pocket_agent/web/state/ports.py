"""What the state needs of a browser. A test on CPython hands it something else."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.transport import Transport
from pocket_agent.sandbox.runner import SandboxRunner


class Storage(Protocol):
    def get(self, name: str) -> str: ...

    def set(self, name: str, value: str) -> bool:
        """Whether the value will outlast a reload. An empty one removes the name."""

    def names(self, prefix: str) -> list[str]: ...


class StorageError(Exception):
    """Its text goes on from "The browser's storage"."""


Pieces = Mapping[Any, Sequence[str]]
"""By their numbers or their names."""


class Database(Protocol):
    """Saved projects and runs. Each method may raise `StorageError`."""

    async def write(self, heading: JsonObject, pieces: Pieces, after: str, *, replaces: bool = False) -> bool:
        """All of it if the stored revision is `after`, or else nothing. `replaces` drops other pieces."""

    async def read(self, id: str) -> tuple[JsonObject, Pieces] | None: ...

    async def headings(self) -> list[JsonObject]: ...

    async def delete(self, id: str, after: str | None) -> None: ...

    async def used(self) -> float:
        """Of the room that the browser gives the page, from 0 to 1."""

    def persist(self) -> None:
        """Ask the browser not to clear it to make room."""


class Browser(Protocol):
    @property
    def storage(self) -> Storage:
        """Shared by all tabs."""

    @property
    def tab(self) -> Storage: ...

    @property
    def database(self) -> Database: ...

    def create_runner(self) -> SandboxRunner: ...

    def create_transport(self) -> Transport: ...

    async def ask(self, title: str, text: str, *answers: str) -> str:
        """One of the answers, or nothing if the person cancels."""

    def download(self, name: str, data: bytes) -> None: ...
