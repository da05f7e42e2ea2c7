"""A package index that speaks the Simple API, in JSON or HTML."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import parse_sdist_filename, parse_wheel_filename

from . import defaults
from .distribution import ABI
from .network import Response, Unavailable, explain_network_error, get, host
from .release import Kind, Release

_PLATFORMS = [f"pyemscripten_{ABI}_wasm32", f"pyodide_{ABI}_wasm32"]
_TAGS = [*cpython_tags(platforms=_PLATFORMS), *compatible_tags(None, "cp314", _PLATFORMS)]
_RANKS = {tag: rank for rank, tag in enumerate(_TAGS)}


class Index:
    def __init__(self, url: str) -> None:
        self._url = url or defaults.INDEX_URL
        self.host = host(self._url)

    async def releases(self, name: str) -> list[Release]:
        """Of a version's files, the better come first. Empty for an unknown name."""
        url = f"{self._url}/{name}/"
        try:
            response = await get(url)
        except OSError:
            # Some indexes send no CORS headers with a 404.
            with contextlib.suppress(OSError):
                await get(f"{self._url}/pytest/")
                if "CORS" in await explain_network_error(url):
                    return []
            raise _failure(await explain_network_error(url)) from None
        if response.status in (404, 410):
            return []
        if response.status != 200:
            raise _failure(f"{self.host} answered {response.status}")
        try:
            return [release for _, release in sorted(_ranked(name, response), key=lambda each: each[0])]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise _failure(f"{self._url} is not a package index") from None


def _failure(cause: str) -> Unavailable:
    return Unavailable(f"could not be looked up: {cause}. Check the index URL", is_transient=True)


def _ranked(name: str, page: Response) -> Iterator[tuple[int, Release]]:
    files = json.loads(page.body)["files"] if "json" in page.kind else _Links(page.body.decode()).files
    for file in files:
        try:
            if file["filename"].endswith(".whl"):
                owner, version, _, tags = parse_wheel_filename(file["filename"])
            else:
                (owner, version), tags = parse_sdist_filename(file["filename"]), frozenset()
        except ValueError:
            continue
        if owner == name:
            rank, kind = min(map(_rank, tags), default=_UNUSABLE)
            url, sha256 = urljoin(page.url, file["url"]), str(file.get("hashes", {}).get("sha256", ""))
            python = str(file.get("requires-python") or "")
            yield rank, Release(name, version, kind, url, sha256, python, _yanked(file))


_UNUSABLE: tuple[int, Kind] = (len(_TAGS) + 4, "other")


def _rank(tag: Tag) -> tuple[int, Kind]:
    """Of other platforms, Linux with this Python is the nearest to the sandbox."""
    if tag in _RANKS:
        return _RANKS[tag], "wheel"
    if tag.platform == "any" or not tag.interpreter.startswith(("cp3", "py3")):
        return _UNUSABLE
    return len(_TAGS) + 2 * ("linux" not in tag.platform) + (tag.abi not in ("cp314", "abi3")), "platform"


def _yanked(file: Mapping[str, Any]) -> str:
    if not (reason := file.get("yanked")):
        return ""
    return (isinstance(reason, str) and " ".join(reason.split())[:200]) or "no reason was given"


class _Links(HTMLParser):
    """An HTML page's files, as the JSON form has them."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.files: list[dict[str, Any]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        if tag == "a":
            url, fragment = urldefrag(link.get("href") or "")
            algorithm, _, digest = fragment.partition("=")
            self.files.append(
                {
                    "filename": unquote(urlsplit(url).path.rpartition("/")[2]),
                    "url": url,
                    "hashes": {algorithm: digest},
                    "requires-python": link.get("data-requires-python"),
                    "yanked": "data-yanked" in link and (link["data-yanked"] or True),
                }
            )
