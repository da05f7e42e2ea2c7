"""Chooses one version of each package that some requirements lead to, and says what was unusual in that."""

import contextlib
import importlib.metadata
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from .catalogue import Catalogue, NotFetched
from .network import Unavailable
from .provider import FIXED, Blocked, Candidate, Key, Need, Provider, needs_in, together
from .release import Release
from .wheel import Wheel

_MAX_ROUNDS = 5000

T = TypeVar("T")


class _Rejections(resolvelib.BaseReporter[Need, Candidate, Key]):
    """Each release that was passed over, with the needs that could not be met if it was taken."""

    def __init__(self) -> None:
        self.found: list[tuple[Release, list[Need]]] = []

    def rejecting_candidate(self, criterion: Any, candidate: Candidate) -> None:
        self.found.append((candidate.release, list(criterion.iter_requirement())))


class Resolver:
    def __init__(self, catalogue: Catalogue, own: Collection[str]) -> None:
        self._catalogue, self._provider = catalogue, Provider(catalogue, own)
        self.blocked: list[Blocked] = []
        self.warnings: list[str] = []

    async def resolve(self, requirements: Sequence[str]) -> dict[str, Wheel]:
        """By pin, deepest first. A requirement that cannot be met is left out, with what only it needs."""
        roots = [need for text in requirements for need in needs_in(Requirement(text), text)]
        while True:
            try:
                wheels = await self._once_fetched(partial(self._resolve_once, roots))
                return {wheel.release.pin: wheel for wheel in wheels}
            except Blocked as blocked:
                self.blocked.append(blocked)
                self.blocked.sort(key=lambda each: requirements.index(each.need.root))
                roots = [need for need in roots if need.root != blocked.need.root]

    async def exactly(self, pins: Sequence[str]) -> dict[str, Wheel]:
        """These packages, without what they need."""
        needs = [needs_in(Requirement(pin), pin)[0] for pin in pins]
        return await self._once_fetched(partial(self._take_each, needs))

    async def _once_fetched(self, attempt: Callable[[], T]) -> T:
        while True:
            with contextlib.suppress(NotFetched):
                return attempt()
            await self._catalogue.fetch_pending()

    def _take_each(self, needs: Sequence[Need]) -> dict[str, Wheel]:
        wheels, blocked, waiting = {}, [], False
        for need in needs:
            try:
                if need.name in FIXED:
                    raise Unavailable("is part of the sandbox, and cannot be replaced")
                if not (releases := self._catalogue.matches(need.name, need.versions, bundled=False)):
                    raise self._catalogue.why_none(need.name, need.versions)
                wheels[need.root] = self._catalogue.wheel(releases[0])
            except Unavailable as reason:
                blocked.append(Blocked(need, reason))
            except NotFetched:
                waiting = True
        if waiting:
            raise NotFetched
        self.blocked += blocked
        return wheels

    def _resolve_once(self, roots: list[Need]) -> list[Wheel]:
        rejections, wanted = _Rejections(), self._provider.to_resolve(roots)
        try:
            result = resolvelib.Resolver(self._provider, rejections).resolve(wanted, _MAX_ROUNDS)
        except resolvelib.ResolutionImpossible as error:
            last = self._blame([cause.requirement for cause in error.causes])
            # The search ends at the oldest versions. What stopped the newest is of more use.
            earlier = (self._blame(needs) for _, needs in rejections.found)
            raise next((each for each in earlier if each.need.root == last.need.root), last) from None
        except resolvelib.ResolutionTooDeep:
            need = rejections.found[-1][1][-1] if rejections.found else wanted[-1]
            raise Blocked(need, Unavailable("leads to too many choices. Pin some versions")) from None
        chosen = [each for each in result.mapping.values() if each.release.kind != "bundled"]
        chosen.sort(key=lambda each: -len(each.need.through))
        wheels = [self._catalogue.wheel(each.release) for each in chosen if not each.extra]
        if any(map(self._unpin_if_outdated, wheels)):
            return self._resolve_once(roots)
        needs = [*roots, *(need for each in chosen for need in self._provider.needs_of(each))]
        remarks = [*_runner_clashes(needs)]
        for wheel in wheels:
            asked = [need for need in needs if need.name == wheel.release.name]
            remarks += self._remarks(wheel, asked, rejections)
        self.warnings += remarks
        return wheels

    def _blame(self, needs: Sequence[Need]) -> Blocked:
        """The first need that cannot be met, alone or after those before it, is at fault."""
        for count, need in enumerate(needs):
            if need.is_link:
                return Blocked(need, Unavailable("does not come from a package index"))
            if not self._provider.releases_for([need]):
                return Blocked(need, self._catalogue.why_none(need.name, need.versions))
            others = [each for each in needs[:count] if each.name == need.name and each.versions]
            if not self._provider.releases_for([*others, need]):
                clash = " and ".join(dict.fromkeys(map(str, others)))
                return Blocked(need, Unavailable(f"clashes with {clash}"))
        return Blocked(needs[-1], Unavailable("has no version that suits the other packages"))

    def _unpin_if_outdated(self, plugin: Wheel) -> bool:
        """A plugin that was made for an older pytest can stop every test. Its newest version may not."""
        name = plugin.release.name
        if _suits_pytest(plugin) or name in self._provider.unpinned:
            return False
        with contextlib.suppress(Unavailable, IndexError):
            newest = self._catalogue.matches(name, SpecifierSet())[0]
            if _suits_pytest(self._catalogue.wheel(newest)):
                self._provider.unpinned.add(name)
                clash = f"{plugin.release.pin} clashes with the sandbox's pytest"
                self.warnings.append(f"{clash}, so {newest} is used instead.")
        return name in self._provider.unpinned

    def _remarks(self, wheel: Wheel, needs: Sequence[Need], rejections: _Rejections) -> Iterator[str]:
        """An extra that is not there, and a version that the browser has held back."""
        release = wheel.release
        for extra in {need.extra for need in needs} - {"", *wheel.extras}:
            yield f"{release} has no extra called {extra}."
        for other, unmet in rejections.found:
            if other.name == release.name and other.version > release.version:
                cause = self._blame(unmet)
                if not self._provider.releases_for([cause.need]):
                    yield f"{release} is used in place of a newer one: {cause.need.subject} {cause.reason}."
                return
        with contextlib.suppress(Unavailable):
            newest = self._catalogue.newest(release.name, together(needs))
            usable = self._catalogue.matches(release.name, together(needs))
            if newest and newest.major > release.version.major and release in usable[:1]:
                yield f"{release} is used in place of {newest}, which has no wheel for a browser."


def _suits_pytest(wheel: Wheel) -> bool:
    pins = [each.specifier for each in wheel.requires() if each.name.lower() == "pytest"]
    return all(importlib.metadata.version("pytest") in pin for pin in pins)


def _runner_clashes(needs: Sequence[Need]) -> Iterator[str]:
    for need in needs:
        if need.name in FIXED and (version := importlib.metadata.version(need.name)) not in need.versions:
            yield f"{need.subject} clashes with the sandbox's {need.name} {version}, which is used instead."
