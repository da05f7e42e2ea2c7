"""Tools that run code, always in the sandbox."""

from collections.abc import Sequence
from typing import Annotated

from pocket_agent.core.tool import Context, Outcome
from pocket_agent.tools.define import built_in
from pocket_agent.tools.paging import PAGE, page
from pocket_agent.workspace.results import TestResult, TestRun
from pocket_agent.workspace.text import clip

_MOST_DETAILED = 10


# Failure messages and printed output hold addresses, times and random values, so these two do not repeat.
@built_in("run", repeatable=False)
async def run_tests(
    context: Context,
    selection: Annotated[
        Sequence[str], "Test files or test names to run. Leave it out to run them all."
    ] = (),
) -> Outcome:
    """Run the tests, and get the assertion message of each failure."""
    tests = await context.run_tests(selection)
    red = [result for result in tests.results if result.red][:_MOST_DETAILED]
    failures = [{"name": r.name, "outcome": r.outcome, "message": clip(r.message, 1200)} for r in red]
    data = {"passing": tests.passing, "total": len(tests.results), "failures": failures}
    score = f"{tests.passing} / {len(tests.results)}"
    return Outcome(report(tests), data=data, facts=[score], tests=tests, selection=tuple(selection))


@built_in("run", repeatable=False)
async def run_python(
    context: Context, code: Annotated[str, "Python source. Print what you want to see."]
) -> str:
    """Run Python from the project's root, with a time limit. Changes to files are discarded."""
    output = await context.run_python(code)
    if len(output) > PAGE:
        return f"{clip(output, PAGE)}\n[Print less to see all of it.]"
    return output or "The code ran and printed nothing."


@built_in("run", finishes=True)
async def finish(
    context: Context, summary: Annotated[str, "What you changed and why, and anything that is still wrong."]
) -> Outcome:
    """End the run. The tests are then run once more, and their result is shown beside your summary."""
    check = await context.final_check(summary)
    return Outcome(f"Finished, with {check.tests.headline}.", check=check)


def report(tests: TestRun) -> str:
    others = [
        f"{count} {outcome}" for outcome, count in tests.counts.items() if count and outcome != "passed"
    ]
    parts = [tests.headline + (f" ({', '.join(others)})" if others else "")]
    if not tests.results:
        parts.append("No tests were collected, and that is not a pass.")
    red = [result for result in tests.results if result.red]
    detailed = page(
        (_detail(result, 4000 if len(red) < 4 else 1200) for result in red[:_MOST_DETAILED]), 12_000
    )
    parts += detailed
    if rest := red[len(detailed) :]:
        names = page((result.name[:200] for result in rest), 2500)
        more = f"\n... and {len(rest) - len(names):,} more" if len(rest) > len(names) else ""
        advice = f"[Messages of {len(rest):,} more red tests left out. Pass names as selection to see them.]"
        parts.append("\n".join([advice, *names]) + more)
    if unsupported := [result for result in tests.results if result.outcome == "unsupported"]:
        parts.append(
            f"{len(unsupported)} tests need something that this sandbox lacks, such as threads or processes. "
            "They do not count against you: do not try to fix them. For example:"
        )
        parts += [_detail(result, 200) for result in unsupported[:3]]
    return "\n\n".join([*parts, *page((f"Note: {note[:300]}" for note in tests.notes), 1500)])


def _detail(result: TestResult, limit: int) -> str:
    return f"{result.outcome.upper()} {result.name[:300]}\n{clip(result.message, limit)}"
