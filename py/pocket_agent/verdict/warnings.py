"""What a person should know of the test runs. A kind that is in `GAPS` leaves a change unproven."""

from collections.abc import Iterator, Sequence

from pocket_agent.core.events import FinalCheck
from pocket_agent.verdict.outside import SECONDS
from pocket_agent.workspace.results import FlakyTest, TestRun, describe_unrun
from pocket_agent.workspace.text import listed, plural

_MAX_LISTED = 50
_MAX_FLAKY = 5


def about_the_runs(check: FinalCheck, excused: Sequence[FlakyTest]) -> Iterator[tuple[str, str]]:
    """Each is a kind and a message. An empty message says nothing."""
    yield "unsupported", describe_unsupported(check.tests)
    yield from (("python_version", message) for message in check.too_new)
    for test in check.flaky[:_MAX_FLAKY]:
        sides = {"on the original files": test.before, "on the final ones": test.after}
        counts = " and ".join(f"{sum(runs)} of {len(runs)} {where}" for where, runs in sides.items() if runs)
        what = "is flaky, so it is neither fixed nor broken" if test in excused else "has become flaky"
        yield "flaky", f"{test.name[:300]} {what}. It passed {counts}."
    if others := [test.name for test in check.flaky[_MAX_FLAKY:]]:
        yield "flaky", f"These are flaky too: {some(others)}."
    if broken := list(check.broken_outside):
        yield (
            "outside_scope",
            f"The changes broke {plural(len(broken), 'test')} outside those chosen: {some(broken)}.",
        )
    if check.outside_unfinished:
        yield (
            "outside_scope",
            f"Not all the tests outside those chosen could run in {SECONDS} s, so some may be broken.",
        )
    if marked := [result.name for result in check.tests.results if result.passed_unexpectedly]:
        yield (
            "stale_mark",
            f"These pass now, and are red until their xfail marks are removed: {some(marked)}.",
        )
    yield "unrun_tests", describe_unrun(check.tests)


def describe_unsupported(tests: TestRun) -> str:
    names = [result.name for result in tests.results if result.outcome == "unsupported"]
    count = f"{len(names):,} of {plural(len(tests.results), 'test')}"
    return (
        f"{count} could not run here, so a change could break them unseen: {some(names, 5)}." if names else ""
    )


def some(names: Sequence[str], most: int = _MAX_LISTED) -> str:
    return listed([name[:300] for name in names], most)
