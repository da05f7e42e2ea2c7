"""The verdict on a change."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pocket_agent.verdict.comparison import Comparison
from pocket_agent.workspace.project import GAPS, Project
from pocket_agent.workspace.results import TestRun, UnseenLines
from pocket_agent.workspace.text import listed, plural

VERIFIED = "Verified"

Outcome = Literal["verified", "unproven", "failed"]


@dataclass(frozen=True)
class RunWarning:
    kind: str
    message: str
    accepted: bool = False

    @property
    def is_open_gap(self) -> bool:
        """The other kinds are only worth knowing."""
        return self.kind in GAPS and not self.accepted


@dataclass(frozen=True)
class Report:
    failure: str = ""
    """Why it failed, if it did."""
    tests: Comparison = field(default_factory=Comparison)
    hidden_failures: tuple[str, ...] = ()
    tampering: tuple[str, ...] = ()
    warnings: tuple[RunWarning, ...] = ()
    unseen: tuple[UnseenLines, ...] = ()
    scope: str = ""
    has_proof: bool = False
    """Some test that passes now fails on the original code."""
    is_refactored: bool = False
    leaves_code_alone: bool = False
    """Only documents and tests were changed, and no task asks for more."""
    results: TestRun = field(default=TestRun(()), repr=False)
    """On the final files."""
    hidden: TestRun | None = field(default=None, repr=False)

    def with_gaps(self, kind: str, messages: Iterable[str], accepted: Collection[str]) -> "Report":
        """For what only the caller knows of."""
        more = (RunWarning(kind, message, kind in accepted) for message in messages)
        return replace(self, warnings=(*self.warnings, *more))

    def leaving_out(self, paths: Sequence[str], accepted: Collection[str]) -> "Report":
        message = f"The tests ran without the change to {listed([path[:200] for path in paths], 10)}."
        return self.with_gaps("left_out", [message] if paths else [], accepted)

    @property
    def gaps(self) -> list[str]:
        """The kinds that nobody has accepted."""
        return list(dict.fromkeys(each.kind for each in self.warnings if each.is_open_gap))

    @property
    def outcome(self) -> Outcome:
        return "failed" if self.failure else "unproven" if self.gaps else "verified"

    @property
    def verified(self) -> bool:
        return self.outcome == "verified"

    @property
    def task_checked(self) -> bool:
        return self.verified and self.has_proof

    @property
    def finding(self) -> str:
        if self.failure:
            return f"Not verified: {self.failure}"
        if self.gaps:
            return f"Unproven: {'; '.join(dict.fromkeys(GAPS[kind] for kind in self.gaps))}"
        if self.has_proof or self.is_refactored:
            return VERIFIED
        return "Tests pass; no code changed" if self.leaves_code_alone else "Tests pass; task not checked"

    @property
    def caveat(self) -> str:
        """Tests that cannot run here are part of the scope, once that is accepted."""
        count = sum(each.kind != "unsupported" for each in self.warnings)
        return f", with {plural(count, 'warning')}" if self.verified and count else ""

    @property
    def verdict(self) -> str:
        """A plain "Verified" only if there is nothing more to know."""
        return self.finding + self.caveat + (self.scope and f" ({self.scope})")


def outcome_of(project: Project, tests: TestRun) -> Outcome:
    """Of one test run by itself."""
    is_open = tests.counts["unsupported"] and "unsupported" not in project.accept
    if is_open and not any(result.red for result in tests.results):
        return "unproven"
    return "verified" if tests.green else "failed"
