"""Installs a project's dependencies. Their files pass from one worker to another, and never through here."""

import asyncio
import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass, replace
from typing import Protocol

from pocket_agent.errors import InputError, SandboxError
from pocket_agent.packages.fetch import Fetch, OnStep
from pocket_agent.packages.sources import Sources
from pocket_agent.sandbox.frame import Frame, WorkerEvent

PYTEST_VERSION = "9.2.0"
MAX_PACKAGES = 300

_PIN = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?==[A-Za-z0-9.!+_-]{1,100}")


class PackageCache(Protocol):
    """Where packages are kept: static/sandbox/packages.js, and under it a browser's storage or a folder."""

    @property
    def sources(self) -> Sources:
        """The person's settings."""

    def frames(self) -> AbstractAsyncContextManager[tuple[Frame, Frame]]:
        """Two new frames: the installer's, which has the network, and one without, for trials."""

    async def holds(self, pin: str) -> bool:
        """Whether the package is here. If it is, jobs can be given it from now on."""

    async def keep(self, pin: str) -> None:
        """Save a package that was just fetched, if there is anywhere to save it."""

    async def recall(self, key: str) -> str: ...

    async def remember(self, key: str, text: str) -> None: ...


@dataclass(frozen=True)
class Installation:
    pins: tuple[str, ...] = ()
    """For `Project.dependencies`."""
    warnings: tuple[str, ...] = ()
    complete: bool = True
    """Whether every requirement was installed."""
    interrupted: bool = False
    """Whether the network or the index failed, so that another try may do better."""


class Packages:
    def __init__(self, cache: PackageCache) -> None:
        self.cache = cache
        self._lock = asyncio.Lock()

    async def install(
        self,
        requirements: Sequence[str],
        own: Collection[str] = (),
        on_step: OnStep | None = None,
        index_url: str = "",
        pyodide_url: str = "",
    ) -> Installation:
        """`own` names the packages that come from the project, which are never looked up in an index."""
        wanted = dict.fromkeys(map(check_requirement, requirements))
        clashes = tuple(filter(None, map(pytest_clash, wanted)))
        others = [text for text in wanted if name_in(text) not in ("pytest", *own)]
        _check_count(others)
        done = Installation()
        if others:
            sources = self.cache.sources.with_overrides(index_url, pyodide_url)
            async with self._lock:
                done = await self._install(others, sorted(own), on_step, sources)
        return replace(done, warnings=clashes + done.warnings)

    async def restore(self, pins: Sequence[str], on_step: OnStep | None = None) -> None:
        """Have exactly these packages ready for jobs. They may come from someone else's trace."""
        _check_count(pins)
        async with self._lock:
            held = [pin for pin in map(_check_pin, pins) if await self.cache.holds(pin)]
            if not (missing := [pin for pin in pins if pin not in held]):
                return
            events = await self._fetch({"pins": missing}, self.cache.sources.with_overrides(), on_step, held)
        if failures := _messages(events, "unreachable", "unavailable"):
            raise SandboxError(f"The tests need packages that are not here. {' '.join(failures[:3])}")

    async def caveats(self, pins: Sequence[str]) -> tuple[str, ...]:
        """Which of these packages, as they are kept, are Python halves, pre-releases or yanked."""
        return tuple(filter(None, [await self.cache.recall(f"{_check_pin(pin)}.note") for pin in pins]))

    async def _install(
        self, requirements: list[str], own: list[str], on_step: OnStep | None, sources: Sources
    ) -> Installation:
        request = json.dumps([str(sources), own, requirements])
        key = f"answer-{hashlib.sha256(request.encode()).hexdigest()[:32]}"
        earlier, is_final = await self._recall(key, sources)
        if earlier and is_final:
            return earlier
        events = await self._fetch({"requirements": requirements, "own": own}, sources, on_step)
        interrupted = bool(_messages(events, "unreachable"))
        if earlier and interrupted:
            return earlier
        failures = _messages(events, "unreachable", "unavailable")
        pins = tuple(sorted(event.name for event in events if event.kind == "chosen"))
        warnings = failures + _messages(events, "fallback", "note")
        if not interrupted:
            is_final = not failures and not _messages(events, "fallback")
            await self.cache.remember(key, json.dumps([pins, warnings, not failures, is_final]))
        return Installation(pins, warnings + await self.caveats(pins), not failures, interrupted)

    async def _recall(self, key: str, sources: Sources) -> tuple[Installation | None, bool]:
        """An earlier answer, and whether there is no point in asking again."""
        try:
            pins, warnings, complete, is_final = json.loads(await self.cache.recall(key))
        except (ValueError, TypeError):
            return None, False
        for pin in pins:
            # Another source may since have given other files under the same name and version.
            if await self.cache.recall(f"{pin}.from") != str(sources) or not await self.cache.holds(pin):
                return None, False
        return Installation(tuple(pins), (*warnings, *await self.caveats(pins)), complete), is_final

    async def _fetch(
        self, wanted: Mapping[str, object], sources: Sources, on_step: OnStep | None, held: Sequence[str] = ()
    ) -> list[WorkerEvent]:
        async with self.cache.frames() as (installer, trials):
            events = await Fetch(installer, trials, on_step).run({**wanted, **asdict(sources)}, held)
        for event in events:
            if event.kind == "chosen":
                await self.cache.keep(event.name)
                await self.cache.remember(f"{event.name}.from", str(sources))
                await self.cache.remember(f"{event.name}.note", event.message)
        return events


def check_requirement(text: str) -> str:
    """The requirement in its usual spelling, if it is one that an index can meet."""
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        # A marker's brackets could nest deeply enough to overflow the page's stack.
        requirement = None if ";" in text else Requirement(text)
    except InvalidRequirement:
        requirement = None
    if not requirement or requirement.url or requirement.name.endswith((".whl", ".zip", ".tar.gz")):
        raise InputError(
            f"{text[:200]!r} is not a package's name with optional extras and versions. "
            "Write one like attrs or attrs>=23, with no URL, path or marker."
        )
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def pytest_clash(requirement: str) -> str:
    """A warning, if this asks for another pytest than the sandbox's."""
    from packaging.requirements import Requirement

    if name_in(requirement) != "pytest" or PYTEST_VERSION in Requirement(requirement).specifier:
        return ""
    return f"{requirement} clashes with the sandbox's pytest {PYTEST_VERSION}, which is used instead."


def name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _check_pin(pin: str) -> str:
    if not _PIN.fullmatch(pin):
        raise InputError(f"The dependency {pin[:200]!r} is not pinned. Write it like attrs==25.3.0.")
    check_requirement(pin)
    return pin


def _check_count(packages: Sequence[str]) -> None:
    if len(packages) > MAX_PACKAGES:
        raise InputError(f"{len(packages):,} packages are too many. The limit is {MAX_PACKAGES}.")


def _messages(events: Sequence[WorkerEvent], *kinds: str) -> tuple[str, ...]:
    return tuple(event.message for event in events if event.kind in kinds)
