"""What the state needs of a browser. A test on CPython hands it something else."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pocket_agent.models.http.transport import Transport
from pocket_agent.sandbox.runner import SandboxRunner


class Storage(Protocol):
    def get(self, name: str) -> str: ...

    def set(self, name: str, value: str) -> bool:
        """Whether the value will outlast a reload. An empty one removes the name."""


class StorageError(Exception):
    pass


@dataclass(frozen=True)
class SavedRunInfo:
    """What History lists, and what is known of a run beside its trace. It is stored under these names."""

    id: str = ""
    title: str = ""
    state: str = ""
    saved_at: float = 0
    pieces: int = 0
    version: int = 0
    verdict: str = ""
    is_clean: bool = False
    """It is verified, with no warning or caveat."""
    forked_at: int | None = None
    race: str = ""
    """The same for both sides of a race."""
    side: str = ""
    choice: dict[str, str] = field(default_factory=dict)
    """The model of a side, without its key."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Paths that import left out, each with the name of its reason."""


class Database(Protocol):
    """Saved runs. Each method may raise `StorageError`."""

    async def append(self, info: SavedRunInfo, pieces: Sequence[Sequence[str]], replaces: str = "") -> bool:
        """Add a run's last pieces. False if another tab has added to the run, or has deleted it."""

    async def read(self, run: str) -> tuple[SavedRunInfo, list[list[str]]] | None: ...

    async def recent(self) -> list[SavedRunInfo]:
        """The newest first."""

    async def delete(self, run: str) -> None: ...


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

    def claim(self, runs: Collection[str]) -> None:
        """Let other tabs see that these saved runs, and no others, are open here."""

    async def claimed(self) -> set[str]: ...
