"""What running a project's tests gives."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed, plural

TestOutcome = Literal["passed", "failed", "error", "timeout", "crashed", "skipped", "unsupported", "not_run"]
OUTCOMES: tuple[TestOutcome, ...] = get_args(TestOutcome)
RED: tuple[TestOutcome, ...] = ("failed", "error", "timeout", "crashed", "not_run")

MAX_TIMEOUTS_IN_A_ROW = 5
"""After this many, a run shortens its time limit. What it cuts short is `not_run`."""

SESSION = "(test session)"
"""The name of a failure that belongs to no one file, such as a broken `conftest.py`."""


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    name: str
    """`path::test`. A file or folder that could not be collected goes by its path alone."""
    outcome: TestOutcome
    message: str = ""
    skipped_by_source: bool = False
    """It was the code under test, and not the test, that asked for this skip."""

    def __post_init__(self) -> None:
        if self.outcome not in OUTCOMES:
            raise InputError(f"{self.outcome!r} is no outcome of a test. Use one of: {', '.join(OUTCOMES)}.")

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def red(self) -> bool:
        return self.outcome in RED

    @property
    def failed_as_expected(self) -> bool:
        return (
            self.outcome == "skipped"
            and self.message.startswith("Expected to fail")
            and not self.skipped_by_source
        )

    @property
    def passed_unexpectedly(self) -> bool:
        """It is red only for its mark: a strict xfail, or unittest's expected failure."""
        return self.outcome == "failed" and self.message.startswith(
            ("[XPASS(strict)]", "Failed: Unexpected success")
        )

    def to_json(self) -> JsonObject:
        return {"name": self.name, "pass": self.passed, "outcome": self.outcome, "message": self.message}


@dataclass(frozen=True)
class OpenedFile:
    path: str
    by: tuple[str, ...]
    """The files whose code read it, or handed its path to the code that did."""


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    results: tuple[TestResult, ...]
    notes: tuple[str, ...] = ()
    """What differs from a native run, such as options that were dropped."""
    set_aside: tuple[str, ...] = ()
    """The names of the tests that did not run, because the user has set them aside."""
    tampering: tuple[str, ...] = ()
    """Only in a fresh worker: the ways to fail by which a canary passed, or `silent` if none reported."""
    rewritten: tuple[str, ...] = ()
    """Only in a fresh worker: the project's files that the run changed on the sandbox's disk."""
    unrun: tuple[str, ...] = ()
    """Files that hold tests which pytest does not look for. A project's `all_tests` has them run."""
    opened: tuple[OpenedFile, ...] = field(default=(), compare=False)
    """Only in a fresh worker: the project's data files that were read."""
    missed: Mapping[str, frozenset[int]] | None = field(default=None, compare=False, repr=False)
    """For each file that was loaded, the lines of code that did not run. None if that was not recorded."""
    read: frozenset[str] | None = field(default=None, compare=False, repr=False)
    """The project's files that the run may have read, code and data. None if that is not known."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "results", tuple(self.results))  # A runner of one's own may give a list.

    @property
    def counts(self) -> dict[TestOutcome, int]:
        found = Counter(result.outcome for result in self.results)
        # Programs compare this whole, so a later outcome is a key only where it occurs.
        return {outcome: found[outcome] for outcome in OUTCOMES if found[outcome] or outcome != "not_run"}

    @property
    def passing(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def green(self) -> bool:
        return self.passing > 0 and not any(result.red for result in self.results)

    @property
    def missing_modules(self) -> list[str]:
        messages = " ".join(result.message for result in self.results if not result.passed)
        return sorted(set(re.findall(r"No module named '(\w+)", messages)))

    @property
    def headline(self) -> str:
        return f"{self.passing} / {len(self.results)} passing"


@dataclass(frozen=True)
class FlakyTest:
    """A test that both passed and did not, on the same files."""

    name: str
    before: tuple[bool, ...]
    """Whether it passed, each time that it ran on the original code."""
    after: tuple[bool, ...]


@dataclass(frozen=True)
class UnseenLines:
    """The lines of one file that a change adds or removes, and that no test runs."""

    path: str
    added: tuple[int, ...]
    removed: tuple[int, ...]
    """By their numbers in the old file."""


def in_words(outcome: TestOutcome) -> str:
    return outcome.replace("_", " ")


def tally(tests: TestRun) -> str:
    """Such as `7 / 11 passing (3 failed, 1 not run)`."""
    others = ", ".join(f"{n} {in_words(kind)}" for kind, n in tests.counts.items() if n and kind != "passed")
    return tests.headline + (others and f" ({others})")


def describe_scope(project: Project, tests: TestRun | None) -> str:
    """What the user has left out, such as `only tests/test_a.py; 2 tests set aside`. Empty if nothing."""
    chosen = project.is_narrowed and f"only {listed([path[:100] for path in project.test_paths], 3)}"
    names = tests.set_aside if tests else ()
    files = sum("::" not in name for name in names)  # A file that does not load has no tests to count.
    aside = " and ".join(plural(n, noun) for n, noun in ((len(names) - files, "test"), (files, "file")) if n)
    lacking = tests.counts["unsupported"] if tests and "unsupported" in project.accept else 0
    unsupported = f"{plural(lacking, 'test')} cannot run here" if lacking else ""
    steering = listed([name[:40] for name in project.env if name.startswith("PYTEST_")])
    parts = chosen or "", aside and f"{aside} set aside", unsupported, steering and f"with {steering} set"
    return "; ".join(filter(None, parts))


def unrun_among(project: Project, paths: Sequence[str]) -> tuple[str, ...]:
    """The paths that a worker reported, if they are project files that the user has not set aside."""
    aside = tuple(f"{entry}/" for entry in project.set_aside)
    return tuple(path for path in paths if path in project.files and not f"{path}/".startswith(aside))


def describe_unrun(tests: TestRun) -> str:
    """Empty if there are none."""
    paths = listed([path[:200] for path in tests.unrun], 10)
    return paths and f"The tests in {paths} were not run: pytest does not collect that name or place."


def may_be_cut_short(tests: TestRun) -> bool:
    """Which of such a run's tests get a result depends on the machine's speed."""
    return tests.counts["timeout"] >= MAX_TIMEOUTS_IN_A_ROW
