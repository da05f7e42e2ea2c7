"""Installs a project's dependencies. Their files pass from one worker to another, and never through here."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Protocol
from urllib.parse import urlsplit

from pocket_agent.errors import InputError, SandboxError
from pocket_agent.sandbox.frame import Frame, Job, JobSpec, WorkerEvent

PYTEST_VERSION = "9.2.0"
MAX_PACKAGES = 300
SILENCE_SECONDS = 300.0

OnStep = Callable[[str], None]

_PIN = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?==[A-Za-z0-9.!+_-]{1,100}")


class PackageCache(Protocol):
    """Where packages are kept: static/sandbox/packages.js, and under it a browser's storage or a folder."""

    @property
    def index_url(self) -> str:
        """The person's setting. Empty for micropip's own default."""

    def installer(self) -> AbstractAsyncContextManager[Frame]:
        """A new frame that has the network. What its worker fetches is held until the page closes."""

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
        project: str = "",
        on_step: OnStep | None = None,
        index_url: str = "",
    ) -> Installation:
        """`project` is the project's own package name, which is never fetched."""
        wanted = dict.fromkeys(map(check_requirement, requirements))
        clashes = tuple(filter(None, map(pytest_clash, wanted)))
        others = [text for text in wanted if name_in(text) != "pytest"]
        _check_count(others)
        async with self._lock:
            done = await self._install(others, project, on_step, index_url) if others else Installation()
        return replace(done, warnings=clashes + done.warnings)

    async def restore(self, pins: Sequence[str], on_step: OnStep | None = None) -> None:
        """Have exactly these packages ready for jobs. They may come from someone else's trace."""
        _check_count(pins)
        async with self._lock:
            missing = [pin for pin in map(_check_pin, pins) if not await self.cache.holds(pin)]
            events = await self._fetch(on_step, self._index(""), pins=missing) if missing else []
        if failures := _messages(events, "unreachable", "unavailable"):
            raise SandboxError(f"The tests need packages that are not here. {' '.join(failures[:3])}")

    async def _install(
        self, requirements: list[str], project: str, on_step: OnStep | None, index_url: str
    ) -> Installation:
        index_url = self._index(index_url)
        question = json.dumps([index_url, project, requirements])
        key = f"answer-{hashlib.sha256(question.encode()).hexdigest()[:32]}"
        earlier = await self._recall(key, index_url)
        if earlier and earlier.complete:
            return earlier
        events = await self._fetch(on_step, index_url, requirements=requirements, project=project)
        interrupted = bool(_messages(events, "unreachable"))
        if earlier and interrupted:
            return earlier
        failures = _messages(events, "unreachable", "unavailable")
        pins = tuple(event.name for event in events if event.kind == "installed")
        done = Installation(pins, failures + _messages(events, "note"), not failures, interrupted)
        if not interrupted:
            await self.cache.remember(key, json.dumps([done.pins, done.warnings, done.complete]))
        return done

    def _index(self, given: str) -> str:
        return check_index_url(given or self.cache.index_url)

    async def _recall(self, key: str, index_url: str) -> Installation | None:
        try:
            pins, warnings, complete = json.loads(await self.cache.recall(key))
        except (ValueError, TypeError):
            return None
        for pin in pins:
            # Another index may since have given other files under the same name and version.
            if await self.cache.recall(f"{pin}.from") != index_url or not await self.cache.holds(pin):
                return None
        return Installation(tuple(pins), tuple(warnings), complete)

    async def _fetch(
        self,
        on_step: OnStep | None,
        index_url: str,
        *,
        requirements: Sequence[str] = (),
        pins: Sequence[str] = (),
        project: str = "",
    ) -> list[WorkerEvent]:
        request = {"index_url": index_url, "requirements": requirements, "pins": pins, "project": project}
        events = []
        async with self.cache.installer() as frame:
            with Job(frame, JobSpec("python", request, {}), SILENCE_SECONDS) as job:
                while (event := await job.next_event()).kind not in ("done", "died", "timeout"):
                    job.allow(SILENCE_SECONDS)
                    events.append(event)
                    if on_step and event.kind == "progress":
                        on_step(event.message)
        if not any(each.kind == "usable" for each in events):
            cause = event.message.strip().rpartition("\n")[2] or "the index stopped answering"
            raise SandboxError(f"Installing failed: {cause.rstrip('.')}. Check the index URL, and try again.")
        for pin in (event.name for event in events if event.kind == "installed"):
            await self.cache.keep(pin)
            await self.cache.remember(f"{pin}.from", index_url)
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


def check_index_url(text: str) -> str:
    """The message does not quote the URL, which may hold a password."""
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if text.strip() and (not usable or re.search(r"[\s\\?#]", url) or not url.isprintable()):
        raise InputError("The index URL is not a web address. Give one like https://example.com/simple.")
    if url and "@" in parts.netloc:
        raise InputError("The index URL holds a user name or password. Use an index that needs none.")
    return url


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
    return check_requirement(pin) and pin


def _check_count(packages: Sequence[str]) -> None:
    if len(packages) > MAX_PACKAGES:
        raise InputError(f"{len(packages):,} packages are too many. The limit is {MAX_PACKAGES}.")


def _messages(events: Sequence[WorkerEvent], *kinds: str) -> tuple[str, ...]:
    return tuple(event.message for event in events if event.kind in kinds)
