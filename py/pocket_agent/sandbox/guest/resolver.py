"""Chooses one version of each package that some requirements lead to, and knows who asked for what."""

import asyncio
import contextlib
import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from micropip._vendored.packaging.src.packaging.requirements import Requirement
from micropip._vendored.packaging.src.packaging.utils import canonicalize_name

from .index import Index, Unavailable
from .wheel import Wheel

FIXED = ("pytest", "pluggy")
"""The test runner. These cannot be replaced."""
# The sandbox also has Pygments, but without most of its lexers.
_BUNDLED = ("fastjsonschema", "iniconfig", "packaging", "pathspec", "tzdata")
_MAX_ATTEMPTS = 100


@dataclass(frozen=True)
class Need:
    requirement: Any
    root: str
    """The requirement, as the person gave it, that led here."""
    through: tuple[str, ...] = ()
    """The pins of the packages on the way."""

    @property
    def name(self) -> str:
        return str(canonicalize_name(self.requirement.name))

    def __str__(self) -> str:
        wanted = f"{self.name}{self.requirement.specifier}"
        return wanted + "".join(f", which {pin.replace('==', ' ')} needs" for pin in reversed(self.through))


class Blocked(Exception):
    def __init__(self, need: Need, reason: Unavailable) -> None:
        subject = f"{need}," if need.through else "it"
        super().__init__(f"{need.root} was not installed: {subject} {reason}.")
        self.root, self.may_pass = need.root, reason.may_pass


def _suits_pytest(wheel: Wheel) -> bool:
    pins = [each.specifier for each in wheel.requires("") or () if each.name.lower() == "pytest"]
    return all(importlib.metadata.version("pytest") in pin for pin in pins)


class Resolver:
    def __init__(self, index: Index, project: str) -> None:
        self._index, self._project = index, project
        self.blocked: list[Blocked] = []
        self.warnings: dict[str, None] = {}

    async def resolve(self, requirements: Sequence[str]) -> list[Wheel]:
        """A requirement that cannot be met is left out, with all that only it needs."""
        roots = [Need(Requirement(text), text) for text in requirements]
        while True:
            try:
                return await self._settle(roots)
            except Blocked as blocked:
                self.blocked.append(blocked)
                roots = [need for need in roots if need.root != blocked.root]

    async def exactly(self, pin: str) -> Wheel | None:
        """One package, without what it needs."""
        need = Need(Requirement(pin), pin)
        try:
            if need.name in FIXED:
                raise Blocked(need, Unavailable("is part of the sandbox, and cannot be replaced"))
            return await self._download([need])
        except Blocked as blocked:
            self.blocked.append(blocked)
            return None

    async def _settle(self, roots: list[Need]) -> list[Wheel]:
        """A need that comes late can rule out an earlier choice. The walk then starts again, knowing it."""
        known: list[Need] = []
        for _ in range(_MAX_ATTEMPTS):
            if (wheels := await self._walk(roots, known)) is not None:
                return wheels
        raise Blocked(known[-1], Unavailable("has no version that suits the other packages"))

    async def _walk(self, level: list[Need], known: list[Need]) -> list[Wheel] | None:
        self.warnings = {}
        chosen: dict[str, Wheel | None] = {}
        followed: set[tuple[str, str]] = set()
        while level:
            known += [need for need in level if need not in known]
            choices = await asyncio.gather(
                *(self._choose([each for each in known if each.name == need.name]) for need in level),
                return_exceptions=True,
            )
            needs, level = level, []
            for need, wheel in zip(needs, choices, strict=True):
                if isinstance(wheel, BaseException):
                    raise wheel
                if (earlier := chosen.setdefault(need.name, wheel)) is not wheel:
                    known[:] = [each for each in known if not earlier or earlier.pin not in each.through]
                    return None
                for extra in ("", *sorted(need.requirement.extras)):
                    if wheel and (need.name, extra) not in followed:
                        followed.add((need.name, extra))
                        level += self._needs_of(wheel, extra, need)
        return [wheel for wheel in chosen.values() if wheel]

    def _needs_of(self, wheel: Wheel, extra: str, need: Need) -> list[Need]:
        requirements = wheel.requires(extra)
        if requirements is None:
            self.warnings[f"{wheel.name} {wheel.version} has no extra called {extra}."] = None
        return [Need(each, need.root, (*need.through, wheel.pin)) for each in requirements or ()]

    async def _choose(self, needs: list[Need]) -> Wheel | None:
        """None if the project or the sandbox already is that package."""
        name = needs[0].name
        if name == self._project:
            return None
        if name in FIXED + _BUNDLED:
            version = importlib.metadata.version(name)
            unmet = [need for need in needs if version not in need.requirement.specifier]
            if name in FIXED:
                for need in unmet:
                    clash = f"{need}{',' * bool(need.through)} clashes with the sandbox's {name} {version}"
                    self.warnings[f"{clash}, which is used instead."] = None
            if name in FIXED or not unmet:
                return None
        wheel = await self._download(needs)
        return wheel if _suits_pytest(wheel) else await self._in_place_of(wheel)

    async def _in_place_of(self, plugin: Wheel) -> Wheel:
        """A plugin that was made for an older pytest can stop every test. Its newest version may not."""
        with contextlib.suppress(Unavailable):
            newest = await self._index.best_wheel(plugin.name, "")
            if newest and _suits_pytest(newest):
                clash = f"{plugin.pin} clashes with the sandbox's pytest"
                self.warnings[f"{clash}, so {newest.name} {newest.version} is used instead."] = None
                return newest
        return plugin

    async def _download(self, needs: list[Need]) -> Wheel:
        if wheel := await self._best(needs):
            return wheel
        # The first need that cannot be met, alone or after those before it, is at fault.
        count = 1
        while await self._best(needs[:count]):
            count += 1
        *others, need = needs[:count]
        if await self._best([need]):
            rivals = " and ".join(str(other) for other in others if other.requirement.specifier)
            raise Blocked(need, Unavailable(f"clashes with {rivals}"))
        where = " in those versions" if await self._index.best_wheel(need.name, "") else ""
        advice = "Try another version" if where else "It needs a pure Python wheel, or one for pyemscripten"
        raise Blocked(need, Unavailable(f"has no wheel that runs in a browser{where}. {advice}"))

    async def _best(self, needs: list[Need]) -> Wheel | None:
        if linked := next((need for need in needs if need.requirement.url), None):
            raise Blocked(linked, Unavailable("does not come from a package index"))
        versions = ",".join(filter(None, (str(need.requirement.specifier) for need in needs)))
        try:
            return await self._index.best_wheel(needs[0].name, versions)
        except Unavailable as reason:
            raise Blocked(needs[0], reason) from None
