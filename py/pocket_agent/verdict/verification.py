"""Whether a green bar can be believed. The model's own words play no part."""

from dataclasses import dataclass, replace

from pocket_agent.core.events import FinalCheck, TestsRan
from pocket_agent.core.log import Log
from pocket_agent.policy.roles import FileRole
from pocket_agent.verdict.comparison import (
    Comparison,
    compare_in,
    prefixes_of_tests_in,
    turned_green,
    without_flaky,
)
from pocket_agent.verdict.tampering import signs_of_tampering
from pocket_agent.verdict.warnings import RunWarning, warnings_of
from pocket_agent.workspace.results import TestRun, describe_scope
from pocket_agent.workspace.text import plural

VERIFIED = "Verified"


@dataclass(frozen=True)
class Verification:
    verified: bool
    finding: str
    tests: Comparison
    hidden_failures: tuple[str, ...] = ()
    task_checked: bool = False
    """It is verified, and some test that passes now is red on the original code."""
    tampering: tuple[str, ...] = ()
    warnings: tuple[RunWarning, ...] = ()
    scope: str = ""

    @property
    def is_clean(self) -> bool:
        return self.verified and not self.warnings

    @property
    def caveat(self) -> str:
        return f", with {plural(len(self.warnings), 'warning')}" if self.verified and self.warnings else ""

    @property
    def headline(self) -> str:
        """A plain "Verified" only if there is nothing more to know."""
        return self.finding + self.caveat + (self.scope and f" ({self.scope})")


def verification(log: Log) -> Verification:
    scope = describe_scope(log.start.project, log.tests)
    return replace(_judge(log), warnings=warnings_of(log), scope=scope)


def _judge(log: Log) -> Verification:
    checked, mode = log.checked, log.mode
    if not (log.first_tests and log.tests):
        return Verification(False, "Not verified: the tests never ran", Comparison())
    if tampering := signs_of_tampering(log):  # No result of such a run is worth comparing.
        return Verification(
            False, "Not verified: the test runner was tampered with", Comparison(), tampering=tampering
        )
    first, last = without_flaky(log, log.first_tests), without_flaky(log, log.tests)
    is_edited = log.files != log.start.project.files
    tests = compare_in(log, first, last)
    new = [] if mode.keeps_behaviour else _new_and_fixed(log, first, last)
    tests = replace(tests, fixed=(*tests.fixed, *new) if is_edited else ())
    if not checked:
        return Verification(False, f"Not verified: {_why_unchecked(log)}", tests)
    alone = compare_in(log, first, checked.without_added_tests or last)
    hidden = tuple(r.name for r in checked.hidden.results if not r.passed) if checked.hidden else ()
    problems = {
        "tests were changed by hand during the run": _tests_changed_by_hand(log),
        "fewer tests pass than before": mode.keeps_behaviour and last.green and last.passing < first.passing,
        "the changes broke tests": tests.broken,
        "some tests are not fixed": tests.left_red,
        "no test passes reliably": tests.flaky and not last.passing,
        "no test passes": not last.passing,
        "tests pass only beside the ones that the agent added": alone.broken or alone.left_red,
        "hidden tests fail": hidden or (checked.hidden and not checked.hidden.green),
        "no new test fails on the original code": mode.needs_new_test
        and not (checked.on_original_code and new),
    }
    if problem := next((problem for problem, found in problems.items() if found), ""):
        return Verification(False, f"Not verified: {problem}", tests, hidden)
    finding = (
        VERIFIED if tests.fixed or (mode.keeps_behaviour and is_edited) else "Tests pass; task not checked"
    )
    # A test that was rewritten to pass is fixed, but proves nothing.
    proofs = turned_green(checked.on_original_code, last) if checked.on_original_code else tests.fixed
    return Verification(True, finding, tests, task_checked=bool(proofs))


def _new_and_fixed(log: Log, first: TestRun, last: TestRun) -> list[str]:
    """Until the final check has tried them on the original code, new tests go by what has been seen."""
    if log.checked and log.checked.on_original_code:
        runs = [log.checked.on_original_code]
    else:
        runs = [event.tests for event in log.events if isinstance(event, TestsRan)]
    edits = log.files.changes_since(log.start.project.files)
    changed, old = {edit.path for edit in edits}, {result.name for result in first.results}
    names = dict.fromkeys(name for run in runs for name in turned_green(run, last))
    # A given file that could not be collected counts once, and not again for each test in it.
    uncollected = prefixes_of_tests_in(first.results)
    old.update(n for n in names if n.startswith(uncollected) and n.partition("::")[0] not in changed)
    return [name for name in names if name not in old]


def _tests_changed_by_hand(log: Log) -> bool:
    may_change = log.mode.protection == "settings"
    given = ((FileRole(log, e.path), e) for e in log.hand_edits if e.path in log.start.project.files)
    return any(file.as_settings(edit) or (not may_change and file.as_tests(edit)) for file, edit in given)


def _why_unchecked(log: Log) -> str:
    if log.ended and log.ended.status == "finished":
        return "the files changed after the final check"
    if any(isinstance(event, FinalCheck) for event in log.events):
        return "the agent went on after the final check"
    return "the agent did not finish"
