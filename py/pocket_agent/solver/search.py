"""Fault localisation and the search for fixes, over as many workers as their crashes take.

The jobs run in sandbox/guest/repair/. So does project code, so all that comes back is checked here.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

import pocket_agent as pa

_TICK_SECONDS = 0.1
_MAX_LOST_WORKERS = 20
_MAX_FIXES, _MAX_ALTERNATIVES = 6, 3


@dataclass(frozen=True)
class Suspect:
    path: str
    line: int
    score: float
    failing: int
    """How many failing tests run this line."""
    passing: int
    text: str


@dataclass(frozen=True)
class Fix:
    path: str
    line: int
    find: str
    replace: str
    why: str
    removes_code: bool
    is_partial: bool
    """Other failing tests run the same line, and still fail."""
    rank: float
    """Lower is more plausible."""
    tests: tuple[str, ...]
    """Those that it turns green."""


@dataclass(frozen=True)
class SearchResult:
    fixes: tuple[Fix, ...]
    """The best first."""
    tried: int
    total: int
    timed_out: bool
    unconfirmed: int
    """How many promising changes the time limit left without a real run."""


class _TracedTests:
    """Jobs that run the tests with line tracing. A test that ends a worker is next cut short, or left out."""

    def __init__(self, jobs: pa.Jobs, tests: pa.TestRun, paths: Sequence[str]) -> None:
        self._jobs, self.project, self.tests, self.paths = jobs, jobs.project, tests, paths
        self._endless = sorted(_endless(tests))
        self._left_out = [r.name for r in tests.results if not (r.red or r.passed)] + [*tests.set_aside]
        self.seconds = 0.0
        """How long the last job took to run the tests."""

    async def events(self, job_name: str, **more: object) -> AsyncGenerator[pa.WorkerEvent]:
        """What the job says once the tests have run."""
        for _ in range(_MAX_LOST_WORKERS):
            request = {
                "job": job_name,
                "test_paths": self.project.test_paths,
                "all_tests": self.project.all_tests,
                "set_aside": self.project.set_aside,
                "paths": self.paths,
                "endless": self._endless,
                "left_out": self._left_out,
                "cut_after": _TICK_SECONDS,
            }
            began, current, limit = time.monotonic(), "", 2 * self._jobs.loading_limit
            with self._jobs.start(request | more, limit) as job:
                while (event := await job.next_event()).kind in ("testing", "note"):
                    current = event.name or current
                    job.allow(limit)
                if event.kind == "watched":
                    self.seconds = time.monotonic() - began
                    job.allow(limit)
                    while (event := await job.next_event()).kind not in ("done", "died", "timeout"):
                        yield event
                        job.allow(2 + 2 * self.seconds)
                    return
            if not current or current in self._left_out:
                break
            (self._left_out if current in self._endless else self._endless).append(current)
        why = event.message[-1000:] or "They ended before they could be run."
        raise pa.ToolError(f"The tests could not be run with line tracing, so no line can be ranked.\n{why}")


async def rank_lines(jobs: pa.Jobs, tests: pa.TestRun, paths: Sequence[str]) -> list[Suspect]:
    """The lines in `paths` that failing tests run, the most suspicious first. `tests` is the last run."""
    suspects, lines = [], dict[str, list[str]]()
    async for event in _TracedTests(jobs, tests, paths).events("locate_fault"):
        match event.kind, event.data:
            case "suspect", [str(path), int(line), float(score), int(failing), int(passing)] if path in paths:
                if path not in lines:
                    lines[path] = jobs.project.files.text(path).removesuffix("\n").split("\n")
                if 1 <= line <= len(lines[path]) and 0 <= score <= 1:
                    suspects.append(Suspect(path, line, score, failing, passing, lines[path][line - 1]))
    return suspects


class FixSearch:
    """For small changes to `paths` that turn some of `tests` green, and none red."""

    def __init__(self, jobs: pa.Jobs, tests: pa.TestRun, paths: Sequence[str]) -> None:
        self._jobs, self._project, self._traced = jobs, jobs.project, _TracedTests(jobs, tests, paths)
        self._tried: set[int] = set()
        self._settled: set[int] = set()
        """The changes that have been reported, or have ended a worker."""
        self._total = self._next = 0
        self._promising: list[Fix] = []
        self._confirmed: list[Fix] = []
        self._is_over = False

    async def run(self, seconds: float) -> SearchResult:
        deadline, timed_out = asyncio.get_running_loop().time() + seconds, False
        self._report()
        while not (self._confirmed or self._is_over or timed_out):
            try:
                async with asyncio.timeout_at(deadline) as clock:
                    await self._screen(clock, deadline, seconds)
            except TimeoutError:
                timed_out = True
            try:
                async with asyncio.timeout_at(deadline):
                    await self._confirm()
            except TimeoutError:
                timed_out = True
        return SearchResult(
            tuple(self._confirmed), len(self._tried), self._total, timed_out, len(self._promising)
        )

    async def _screen(self, clock: asyncio.Timeout, deadline: float, seconds: float) -> None:
        """One worker's part. The next goes on after the change that ended it, or after its first find."""
        events = self._traced.events("search_fixes", start=self._next, settled=sorted(self._settled))
        number: int | None = None
        first_find, reported_at, has_ended = None, 0.0, False
        async with aclosing(events):
            async for event in events:
                match event.kind, event.data:
                    case "planned", int(total):
                        self._total = total or self._total
                        clock.reschedule(deadline - min(seconds / 2, 1 + self._traced.seconds))
                    case "trying", int(trying) if self._total > 0:
                        number = trying
                        self._tried.add(number % self._total)
                    case "fix", list(fields) if number is not None:
                        self._promising += filter(None, [self._fix(fields, event.names)])
                        self._settled.add(number % self._total)
                        first_find = number if first_find is None else first_find
                    case "ended", _:
                        has_ended = True
                if time.monotonic() > reported_at + 0.2:
                    reported_at = time.monotonic()
                    self._report()
        if not has_ended and number is not None:
            self._settled.add(number % self._total)
        last = first_find if has_ended else number
        self._is_over, self._next = last is None, (last or 0) + 1

    def _fix(self, fields: list[object], tests: tuple[str, ...]) -> Fix | None:
        match fields:
            case [
                str(path),
                int(start),
                int(end),
                str(new),
                str(why),
                bool(removes),
                bool(part),
                float(rank),
            ]:
                text = self._project.files.text(path) if path in self._traced.paths else ""
                if 0 <= start < end <= len(text):
                    before, after = _context(text, start, end)
                    line = text.count("\n", 0, start) + 1 + _same_lines(text[start:end], new)
                    find, put = before + text[start:end] + after, before + new + after
                    return Fix(path, line, find, put, why[:100], removes, part, rank, tests)
        return None

    async def _confirm(self) -> None:
        """Screening patches live objects and cuts tests short. Only a real run of the edited files counts."""
        for fix in sorted(self._promising, key=_sort_key):
            covering = [set(other.tests) for other in self._confirmed if {*fix.tests} <= {*other.tests}]
            is_lesser = any(tests != set(fix.tests) for tests in covering)
            if is_lesser or len(covering) == _MAX_ALTERNATIVES or len(self._confirmed) == _MAX_FIXES:
                continue
            self._report(is_confirming=True)
            if fixed := await self._tests_fixed_by(fix):
                self._confirmed = sorted([*self._confirmed, replace(fix, tests=fixed)], key=_sort_key)
            self._promising.remove(fix)

    async def _tests_fixed_by(self, fix: Fix) -> tuple[str, ...]:
        try:
            files = self._project.files.str_replace(fix.path, fix.find, fix.replace)
        except pa.ToolError:
            return ()
        before, selection = _without_timeouts(self._traced.tests, but=fix.tests)
        after = await self._jobs.run_tests(self._project.with_files(files), selection)
        found = pa.compare(before, after, testless=lambda _: True)
        hangs = _endless(after, ("timeout", "crashed")).difference(_endless(before))
        return () if found.broken or hangs else tuple(pa.turned_green(before, after) or found.fixed)

    def _report(self, *, is_confirming: bool = False) -> None:
        tried, text = len(self._tried), "Recording which lines each test runs"
        if is_confirming:
            text = f"Tried {pa.plural(tried, 'change')}. Running all the tests on the best"
        elif self._total:
            text = (
                f"Tried {tried:,} of {pa.plural(self._total, 'change')}, {len(self._promising):,} promising"
            )
        self._jobs.report(pa.Progress(text, tried, self._total))


def _endless(tests: pa.TestRun, outcomes: Sequence[str] = ("timeout", "not_run", "crashed")) -> set[str]:
    return {result.name for result in tests.results if result.outcome in outcomes}


def _sort_key(fix: Fix) -> tuple[int, bool, float, int]:
    return -len(fix.tests), fix.removes_code, fix.rank, abs(len(fix.replace) - len(fix.find))


def _same_lines(old: str, new: str) -> int:
    pairs = zip(old.split("\n"), [*new.split("\n"), None], strict=False)
    return next((number for number, (first, second) in enumerate(pairs) if first != second), 0)


def _context(text: str, start: int, end: int) -> tuple[str, str]:
    """As many lines before and after as make the place the only one of its kind."""
    first, last = start, end
    while text.find(text[first:last]) != text.rfind(text[first:last]):
        first = text.rfind("\n", 0, max(first - 1, 0)) + 1
        last = found if (found := text.find("\n", last + 1)) >= 0 else len(text)
    return text[first:start], text[end:last]


def _without_timeouts(tests: pa.TestRun, but: Sequence[str]) -> tuple[pa.TestRun, list[str]]:
    """Each confirmation would wait for another bug's endless loop. Gives the rest, and their selection."""
    endless = _endless(tests, ("timeout",)).difference(but)
    rest = tuple(result for result in tests.results if result.name not in endless)
    files = {name.partition("::")[0] for name in endless}
    chosen = (r.name if (path := r.name.partition("::")[0]) in files else path for r in rest)
    return pa.TestRun(rest), list(dict.fromkeys(chosen)) if endless else []
