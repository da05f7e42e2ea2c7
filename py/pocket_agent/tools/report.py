"""A test run in words for a model: what changed, what is red, and nothing that it has been told before."""

from collections.abc import Callable, Mapping, Sequence

from pocket_agent.tools.paging import page
from pocket_agent.verdict.comparison import renamed_like
from pocket_agent.workspace.results import TestResult, TestRun, describe_unrun, in_words, tally
from pocket_agent.workspace.text import clip, listed, plural

MAX_DETAILED = 10
SELECT_IT = "Run this test alone to see more."


def report(
    tests: TestRun,
    *,
    room: int = 15_000,
    earlier: Mapping[str, TestResult] | None = None,
    already_sent: Callable[[str], bool] = lambda _: False,
    repeats_failures: bool = True,
    is_selection: bool = False,
) -> str:
    """`room` is about how many characters the failures may take."""
    parts = [tally(tests)]
    if earlier:
        earlier = earlier if is_selection else _by_todays_names(earlier, tests)
        parts[0] += "".join(f"\n{line}" for line in _changes(earlier, tests, is_selection))
    if tests.set_aside:
        parts[0] += (
            f"\nThe person has set {plural(len(tests.set_aside), 'test')} aside. Leave them as they are."
        )
    if not tests.results:
        parts.append("No tests were collected, and that is not a pass.")
    was_red = {name for name, result in (earlier or {}).items() if result.red}
    not_run = [result for result in tests.results if result.outcome == "not_run"]
    red = [result for result in tests.results if result.red and result.outcome != "not_run"]
    red.sort(key=lambda result: result.name in was_red)
    limit = room * 4 // 5 // (len(red) or 1)
    limit = max(min(1200, room // 4), limit if is_selection else min(limit, 4000))
    advice = "Print the values to see more." if is_selection and len(tests.results) == 1 else SELECT_IT

    def account(result: TestResult) -> str:
        text = detail(result, limit, advice)
        last = (earlier or {}).get(result.name)
        if (
            repeats_failures
            or is_selection
            or not (last and last.message == result.message and already_sent(text))
        ):
            return text
        return f"{result.outcome.upper()} {result.name[:300]} (as before)"

    parts += (detailed := page(map(account, red[:MAX_DETAILED]), room * 5 // 6))
    if rest := red[len(detailed) :]:
        names = page((result.name[:200] for result in rest), room // 6)
        more = f"\n... and {len(rest) - len(names):,} more" if len(rest) > len(names) else ""
        how = f"[Messages of {len(rest):,} more red tests left out. Pass names as selection to see them.]"
        parts.append("\n".join([how, *names]) + more)
    if not_run:
        parts.append(f"{clip(not_run[0].message, 300)}\n{_some([result.name for result in not_run])}")
    remarks = [*_unsupported(tests), *page((f"Note: {note[:300]}" for note in tests.notes), room // 10)]
    if tests.unrun:
        remarks.append(f"{describe_unrun(tests)} To run them, pass their paths to run_tests as selection.")
    return "\n\n".join([*parts, *(remark for remark in remarks if not already_sent(remark))])


def detail(result: TestResult, limit: int, advice: str = SELECT_IT) -> str:
    return f"{in_words(result.outcome).upper()} {result.name[:300]}\n{clip(result.message, limit, advice)}"


def _by_todays_names(earlier: Mapping[str, TestResult], tests: TestRun) -> dict[str, TestResult]:
    return {result.name: result for result in renamed_like(TestRun(tuple(earlier.values())), tests).results}


def _changes(earlier: Mapping[str, TestResult], tests: TestRun, is_selection: bool) -> list[str]:
    names = {result.name for result in tests.results}
    now = {result.name: result for result in tests.results if result.outcome != "not_run"}
    old = {name: result for name, result in earlier.items() if name in now}
    groups = {
        "Now passing": [name for name, result in old.items() if now[name].passed and not result.passed],
        "Now red": [
            name for name, result in now.items() if result.red and not (name in old and old[name].red)
        ],
        "Now skipped": [name for name in old if now[name].outcome == "skipped" != old[name].outcome],
        "New and passing": [name for name, result in now.items() if result.passed and name not in old],
        "Gone": [] if is_selection else [name for name in earlier if name not in names],
    }
    return [f"{title}: {_some(group)}" for title, group in groups.items() if group]


def _some(names: Sequence[str]) -> str:
    short = [name[:200] for name in names]
    return listed(short, len(page(short[:10], 400)))


def _unsupported(tests: TestRun) -> list[str]:
    found = [result for result in tests.results if result.outcome == "unsupported"]
    lead = (
        f"{len(found)} tests need something that this sandbox lacks, such as git or the network. "
        "Take care not to break them, and do not try to fix them. For example:"
    )
    reasons = (f"{result.name[:200]}: {result.message.partition(chr(10))[0][:200]}" for result in found[:2])
    return ["\n".join([lead, *reasons])] if found else []
