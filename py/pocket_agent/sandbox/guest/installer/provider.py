"""Answers resolvelib's questions about packages, and knows who asked for what."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from resolvelib import AbstractProvider

from .catalogue import Catalogue
from .network import Unavailable
from .release import Release

FIXED = ("pytest", "pluggy")
"""The test runner. These cannot be replaced."""

Key = tuple[str, str]
"""A package's name, and one of its extras or none. As in pip, an extra is resolved like a package."""


@dataclass(frozen=True)
class Need:
    name: str
    versions: SpecifierSet
    root: str
    """The requirement, as the person gave it, that led here."""
    through: tuple[Release, ...] = ()
    extra: str = ""
    is_link: bool = False

    def __str__(self) -> str:
        way = "".join(f", which {release} needs" for release in reversed(self.through))
        return f"{self.name}{self.versions}{way}"

    @property
    def subject(self) -> str:
        """For the start of a sentence."""
        return f"{self}," if self.through else str(self)


@dataclass(frozen=True)
class Candidate:
    release: Release
    extra: str
    need: Need = field(compare=False)

    @property
    def name(self) -> str:
        return self.release.name


class Blocked(Exception):
    def __init__(self, need: Need, reason: Unavailable) -> None:
        super().__init__(f"{need.root} was not installed: {need.subject if need.through else 'it'} {reason}.")
        self.need, self.reason = need, reason


def needs_in(requirement: Requirement, root: str, through: tuple[Release, ...] = ()) -> list[Need]:
    need = Need(canonicalize_name(requirement.name), requirement.specifier, root, through)
    extras = sorted(map(canonicalize_name, requirement.extras))
    return [replace(need, extra=extra, is_link=bool(requirement.url)) for extra in ("", *extras)]


def together(needs: Iterable[Need]) -> SpecifierSet:
    versions = SpecifierSet()
    for need in needs:
        versions &= need.versions
    return versions


class Provider(AbstractProvider[Need, Candidate, Key]):
    def __init__(self, catalogue: Catalogue, own: Collection[str]) -> None:
        """`own` names the packages that come from the project."""
        self._catalogue, self._own = catalogue, own
        self.unpinned: set[str] = set()
        """Packages that are taken at their newest, whatever is asked."""

    def to_resolve(self, needs: Iterable[Need]) -> list[Need]:
        """Every name passes through here before it can be looked up."""
        kept = [
            replace(need, versions=SpecifierSet()) if need.name in self.unpinned else need
            for need in needs
            if need.name not in self._own and need.name not in FIXED
        ]
        for need in kept:
            if not need.is_link:
                self._catalogue.queue_lookup(need.name, need.versions)
        return kept

    def releases_for(self, needs: Sequence[Need]) -> list[Release]:
        if any(need.is_link for need in needs):
            return []
        try:
            return self._catalogue.matches(needs[0].name, together(needs))
        except Unavailable as reason:
            raise Blocked(needs[-1], reason) from None

    def needs_of(self, candidate: Candidate) -> list[Need]:
        release, need = candidate.release, candidate.need
        if release.kind == "bundled":
            return []
        try:
            requirements = self._catalogue.wheel(release).requires(candidate.extra)
        except Unavailable as reason:
            raise Blocked(need, reason) from None
        return [x for each in requirements for x in needs_in(each, need.root, (*need.through, release))]

    def identify(self, requirement_or_candidate: Need | Candidate) -> Key:
        return requirement_or_candidate.name, requirement_or_candidate.extra

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, Candidate],
        candidates: Mapping[Key, Iterator[Candidate]],
        information: Mapping[Key, Iterator[Any]],
        backtrack_causes: Sequence[Any],
    ) -> tuple[bool, int, Key]:
        """What has just clashed, and then what is nearest to the person's own requirements."""
        depth = min((len(each.requirement.through) for each in information[identifier]), default=0)
        # Each open package is asked about in turn, so their likeliest wheels are downloaded together.
        if likeliest := next(candidates[identifier], None):
            self._catalogue.queue_download(likeliest.release)
        return all(each.requirement.name != identifier[0] for each in backtrack_causes), depth, identifier

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[Candidate]],
    ) -> Callable[[], Iterator[Candidate]]:
        name, extra = identifier
        needs = [*requirements[identifier], *(requirements.get((name, ""), ()) if extra else ())]
        ruled_out = {each.release for each in incompatibilities[identifier]}
        releases = self.releases_for(needs) if needs else []
        return lambda: (Candidate(each, extra, needs[0]) for each in releases if each not in ruled_out)

    def is_satisfied_by(self, requirement: Need, candidate: Candidate) -> bool:
        return requirement.versions.contains(candidate.release.version, prereleases=True)

    def get_dependencies(self, candidate: Candidate) -> list[Need]:
        itself = replace(candidate.need, extra="", versions=SpecifierSet(f"=={candidate.release.version}"))
        return ([itself] if candidate.extra else []) + self.to_resolve(self.needs_of(candidate))
