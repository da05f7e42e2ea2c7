"""The releases that the index and the distribution have between them: which will do, or why none does."""

import asyncio
import importlib.metadata
from collections.abc import Callable

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from .distribution import Distribution
from .index import Index
from .network import Unavailable, explain_network_error, get, host
from .release import PYTHON, Release
from .wheel import Wheel

MAX_DOWNLOADS = 100
"""Of one package, in search of a version that fits."""
# The sandbox also has Pygments, but without most of its lexers.
_BUNDLED = {
    name: Release(name, Version(importlib.metadata.version(name)), "bundled")
    for name in ("fastjsonschema", "iniconfig", "packaging", "pathspec", "tzdata")
}


class NotFetched(Exception):
    """resolvelib cannot wait for the network. This ends its run, which restarts after `fetch_pending`."""


class Catalogue:
    def __init__(self, index: Index, distribution: Distribution, on_progress: Callable[[str], None]) -> None:
        self._index, self._distribution, self._on_progress = index, distribution, on_progress
        self._refused: dict[str, str] = {}
        """For each package whose Python half does not work alone, why."""
        self._pages: dict[str, list[Release] | Unavailable] = {}
        self._wheels: dict[Release, Wheel | Unavailable] = {}
        self._pending: dict[str | Release, None] = {}
        self._matches: dict[str, dict[frozenset[Specifier], list[Release]]] = {}
        """A page can list thousands of files, and resolvelib asks the same again and again."""

    def refuse_half(self, name: str, reason: str) -> None:
        self._refused[name] = reason
        self._matches.pop(name, None)

    def matches(self, name: str, versions: SpecifierSet, *, bundled: bool = True) -> list[Release]:
        """The best first: releases, then pre-releases, then Python halves, and each of those newest first."""
        if bundled and self._is_bundled(name, versions):
            return [_BUNDLED[name]]
        known, key = self._matches.setdefault(name, {}), frozenset(versions)
        if key not in known:
            known[key] = self._find(name, versions)
        return known[key]

    def _find(self, name: str, versions: SpecifierSet) -> list[Release]:
        is_exact = any(each.operator in ("==", "===") and "*" not in each.version for each in versions)
        usable = [
            each
            for each in self._within(name, versions)
            if each.suits_python
            and (is_exact or not each.yanked)
            and each.kind != "other"
            and (each.kind != "platform" or name not in self._refused)
        ]
        best: dict[Version, Release] = {}
        for each in sorted(usable, key=lambda each: (each.kind == "platform", bool(each.yanked))):
            best.setdefault(each.version, each)
        unasked = not versions.prereleases
        return sorted(
            best.values(),
            key=lambda each: (
                each.kind != "platform",
                not (unasked and each.version.is_prerelease),
                each.version,
            ),
            reverse=True,
        )

    def newest(self, name: str, versions: SpecifierSet) -> Version | None:
        """What pip would take natively."""
        found = (each for each in self._within(name, versions) if each.suits_python and not each.yanked)
        return max((each.version for each in found if not each.version.is_prerelease), default=None)

    def wheel(self, release: Release) -> Wheel:
        if release not in self._wheels:
            if sum(each.name == release.name for each in self._wheels) >= MAX_DOWNLOADS:
                raise Unavailable(f"was tried in {MAX_DOWNLOADS} versions, and none fits. Pin it")
            self.queue_download(release)
            raise NotFetched
        if isinstance(wheel := self._wheels[release], Unavailable):
            raise wheel
        return wheel

    def queue_download(self, release: Release) -> None:
        if release not in self._wheels and release.kind != "bundled":
            self._pending[release] = None

    def queue_lookup(self, name: str, versions: SpecifierSet) -> None:
        if name not in self._pages and not self._is_bundled(name, versions):
            self._pending[name] = None

    async def fetch_pending(self) -> None:
        """Fetch all that is queued, at once."""
        queued, self._pending = self._pending, {}
        await asyncio.gather(*(self._look_up(x) if isinstance(x, str) else self._download(x) for x in queued))

    def source_failures(self) -> list[str]:
        """Sources that failed while the other one answered. Another try may choose differently."""
        found = [self._distribution.failure] if self._distribution.failure else []
        for release, wheel in self._wheels.items():
            if isinstance(wheel, Wheel) and isinstance(page := self._pages[release.name], Unavailable):
                found.append(f"{release} is from the Pyodide distribution, as it {page}")
        return [f"{each}." for each in found]

    def why_none(self, name: str, versions: SpecifierSet) -> Unavailable:
        """Why nothing matches, and what the distribution has to do with it."""
        reason, distribution = self._no_match_reason(name, versions), self._distribution
        if distribution.failure:
            return Unavailable(f"{reason}. {distribution.failure}", is_transient=True)
        if (offer := distribution.releases.get(name)) and offer.version not in versions:
            reason += f". The Pyodide distribution has {offer}"
        elif offer and not distribution.is_used:
            reason += f". The Pyodide distribution has {offer}: give `default` as its URL (--pyodide-url)"
        return Unavailable(reason)

    def _no_match_reason(self, name: str, versions: SpecifierSet) -> str:
        where = self._index.host
        if not (every := self._within(name, SpecifierSet())):
            return f"is an unknown name at {where}. Check its spelling, and the index URL"
        if not (found := self._within(name, versions)):
            return f"has no such version at {where}. The newest is {max(each.version for each in every)}"
        found.sort(key=lambda each: each.version, reverse=True)
        if not (suitable := [each for each in found if each.suits_python]):
            needed = found[0].requires_python[:100]
            return f"needs another Python: {found[0]} asks for {needed}, and the sandbox has {PYTHON}"
        for each in suitable:
            if each.yanked and self.matches(name, SpecifierSet(f"=={each.version}")):
                return f"was yanked ({each.yanked}). To use it anyway, ask for {each.pin}"
        if name in self._refused:
            return f"has no wheel at {where} that runs in a browser, and {self._refused[name]}"
        return f"has no wheel at {where} for Python 3, and an sdist is never built"

    def _is_bundled(self, name: str, versions: SpecifierSet) -> bool:
        return name in _BUNDLED and _BUNDLED[name].version in versions

    def _within(self, name: str, versions: SpecifierSet) -> list[Release]:
        if name not in self._pages:
            self._pending[name] = None
            raise NotFetched
        page, offer = self._pages[name], self._offer(name)
        if isinstance(page, Unavailable) and not (offer and offer.version in versions):
            raise page
        every = [*(page if isinstance(page, list) else ()), *([offer] if offer else ())]
        allowed = set(versions.filter({each.version for each in every}, prereleases=True))
        return [each for each in every if each.version in allowed]

    def _offer(self, name: str) -> Release | None:
        return self._distribution.releases.get(name) if self._distribution.is_used else None

    async def _look_up(self, name: str) -> None:
        self._on_progress(f"Looking up {name}")
        offer = self._offer(name)
        try:
            # A shared library's name means nothing at an index, where anyone may take it.
            self._pages[name] = [] if offer and offer.kind == "library" else await self._index.releases(name)
        except Unavailable as reason:
            self._pages[name] = reason

    async def _download(self, release: Release) -> None:
        try:
            if (data := await self._fetch(release)) is None:
                return
            self._wheels[release] = wheel = Wheel(release, data)
        except Unavailable as reason:
            self._wheels[release] = reason
            return
        release.requires_python = wheel.requires_python or release.requires_python
        self._matches.pop(release.name, None)
        if release.kind == "platform" and not wheel.left_out:
            self.refuse_half(
                release.name,
                f"the wheel of {release} for another platform has no extension modules to leave out",
            )

    async def _fetch(self, release: Release) -> bytes | None:
        """None if the distribution has failed, and the index is left."""
        label = f"Downloading {release}"
        self._on_progress(label)
        try:
            response = await get(
                release.url, lambda megabytes: self._on_progress(f"{label} ({megabytes} MB)")
            )
            if response.status == 200:
                return response.body
            cause, only = f"{host(release.url)} answered {response.status} for {release}", release.name
        except OSError:
            cause, only = await explain_network_error(release.url), ""
        if not release.from_distribution:
            raise Unavailable(f"could not be downloaded: {cause}", is_transient=True)
        self._distribution.give_up(cause, only)
        self._matches.clear()
        return None
