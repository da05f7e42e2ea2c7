"""A package index, as the installer sees it. micropip reads its pages and picks the wheel.

`micropip.install` gives one error for an unknown name and for no network, so the requests are made here.
"""

import asyncio
import contextlib
import platform
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from micropip._vendored.packaging.src.packaging.requirements import Requirement
from micropip.package_index import DEFAULT_INDEX_URLS, ProjectInfo
from micropip.transaction import find_wheel
from pyodide.http import pyfetch

from .wheel import MAX_SIZE, MB, Wheel

_ACCEPT = "application/vnd.pypi.simple.v1+json, */*;q=0.01"
_OPTIONS: dict[str, Any] = {"credentials": "omit", "referrerPolicy": "no-referrer"}
# The terminal follows redirects itself, and says here where they led.
_FINAL_URL = "x-final-url"


class Unavailable(Exception):
    """The message goes on from a package's name: "... is not in the index"."""

    def __init__(self, reason: str, *, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


@dataclass(frozen=True)
class _Answer:
    status: int
    url: str
    kind: str
    body: bytes


class Index:
    def __init__(self, url: str, on_progress: Callable[[str], None]) -> None:
        self._url = url or DEFAULT_INDEX_URLS[0]
        self._host = urlsplit(self._url).netloc
        self._on_progress = on_progress
        self._pages: dict[str, asyncio.Task[tuple[Any, str]]] = {}
        self._wheels: dict[str, asyncio.Task[Wheel]] = {}

    async def best_wheel(self, name: str, versions: str) -> Wheel | None:
        """The newest wheel of these versions that runs here. Nothing is fetched twice."""
        if name not in self._pages:
            self._pages[name] = asyncio.create_task(self._read_page(name))
        project, base = await self._pages[name]
        wanted = Requirement(name + versions)
        while found := _find(project, wanted):
            url = urljoin(base, found.url)
            if url not in self._wheels:
                self._wheels[url] = asyncio.create_task(self._download(name, found, url))
            wheel = await self._wheels[url]
            if wheel.runs_on(platform.python_version()):
                return wheel
            wanted.specifier &= f"!={found.version}"
        return None

    async def _read_page(self, name: str) -> tuple[Any, str]:
        self._on_progress(f"Looking up {name}")
        url = f"{self._url}/{name}/"
        try:
            answer = await self._get(url)
        except OSError:
            raise await self._explain_silence(url) from None
        if answer.status in (404, 410):
            raise self._unknown_name()
        if answer.status != 200:
            raise Unavailable(f"could not be looked up: {self._host} answered {answer.status}", may_pass=True)
        try:
            if "json" in answer.kind:
                project = ProjectInfo.from_simple_json_api(answer.body)
            else:
                project = ProjectInfo.from_simple_html_api(answer.body.decode(), name, answer.url)
            # micropip gives generators, which one search would use up.
            project.releases = {version: list(wheels) for version, wheels in project.releases.items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable(
                f"could not be looked up: {self._url} is not a package index. Check the index URL",
                may_pass=True,
            ) from None
        return project, answer.url

    def _unknown_name(self) -> Unavailable:
        return Unavailable(f"is an unknown name at {self._host}. Check its spelling, and the index URL")

    async def _explain_silence(self, url: str) -> Unavailable:
        """A browser hides an answer without CORS headers, and some indexes send none with a 404."""
        try:
            await pyfetch(url, mode="no-cors", **_OPTIONS)
        except OSError:
            return _no_network(url)
        with contextlib.suppress(OSError):
            await self._get(f"{self._url}/pytest/")
            return self._unknown_name()
        return Unavailable(
            f"could not be looked up: {self._host} does not let web pages read it (CORS). Use another index",
            may_pass=True,
        )

    async def _download(self, name: str, found: Any, url: str) -> Wheel:
        label = f"Downloading {name} {found.version}"
        self._on_progress(label)
        try:
            answer = await self._get(url, lambda megabytes: self._on_progress(f"{label} ({megabytes} MB)"))
        except OSError:
            raise _no_network(url) from None
        if answer.status != 200:
            raise Unavailable(f"could not be downloaded: the server answered {answer.status}", may_pass=True)
        try:
            return Wheel(name, str(found.version), answer.body, found.sha256)
        except ValueError as error:
            raise Unavailable(f"has a wheel that cannot be used: {error}") from None

    async def _get(self, url: str, on_megabyte: Callable[[int], None] | None = None) -> _Answer:
        response = await pyfetch(url, headers={"Accept": _ACCEPT}, **_OPTIONS)
        body, stream = bytearray(), response.js_response.body
        reader = stream and stream.getReader()
        while reader and (chunk := await _next_chunk(reader)):
            body += chunk
            if len(body) > MAX_SIZE:
                reader.cancel()
                raise Unavailable(f"is larger than {MAX_SIZE // MB} MB")
            if on_megabyte and len(body) % MB < len(chunk):
                on_megabyte(len(body) // MB)
        headers = response.headers
        final_url = headers.get(_FINAL_URL) or response.url
        return _Answer(response.status, final_url, headers.get("content-type", ""), bytes(body))


async def _next_chunk(reader: Any) -> bytes:
    try:
        chunk = await reader.read()
    except Exception as error:
        raise OSError(error) from None
    return b"" if chunk.done else bytes(chunk.value.to_bytes())


def _no_network(url: str) -> Unavailable:
    return Unavailable(
        f"could not be fetched: there is no network connection to {urlsplit(url).netloc}. "
        "Check the connection, and the index URL",
        may_pass=True,
    )


def _find(project: Any, wanted: Any) -> Any:
    """As with pip, a pre-release will do if no release has a wheel."""
    for prereleases in (None, True):
        wanted.specifier.prereleases = prereleases
        with contextlib.suppress(ValueError):
            return find_wheel(project, wanted)
    return None
