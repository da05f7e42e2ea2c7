"""The HTTP that a model needs. The page supplies `fetch`, and the terminal httpx."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol


@dataclass(frozen=True)
class Request:
    method: Literal["GET", "POST"]
    url: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """With names in lower case."""
    body: AsyncIterator[bytes]


class TransportError(Exception):
    """No response could be read, or its body broke off."""

    def __init__(self, kind: Literal["network", "cors", "offline", "redirect"], detail: str = "") -> None:
        super().__init__(detail or kind)
        self.kind = kind
        self.detail = detail


class Transport(Protocol):
    def open(self, request: Request) -> AbstractAsyncContextManager[Response]:
        """Send the request, and abort it on leaving the block. Raises `TransportError`.

        A redirect is never followed, because the key would go with it.
        """
