"""Tools that run code, always in the sandbox."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from pocket_agent.core.bounds import PAGE, clip, page
from pocket_agent.core.events import TestsRan
from pocket_agent.core.results import TestResult, TestRun
from pocket_agent.core.tool import Context
from pocket_agent.tools.define import string, tool
from pocket_agent.verdict.verification import final_check

_MOST_DETAILED = 10

_Result = TypeVar("_Result")


@tool(
    "run",
    selection={
        "type": "array",
        "items": {"type": "string"},
        "description": "Test files or test names to run. Leave it out to run them all.",
    },
)
async def run_tests(context: Context, selection: Sequence[str] = ()) -> str:
    """Run the tests, and get the assertion message of each failure."""
    tests = await _current(context, lambda: context.runner.run_tests(context.log.project, selection))
    context.log.append(TestsRan(tests, tuple(selection)))
    return report(tests)


@tool("run", code=string("Python source. Print what you want to see."))
async def run_python(context: Context, code: str) -> str:
    """Run Python from the project's root, with a time limit. Changes to files are discarded."""
    output = await context.runner.run_python(context.log.project.with_files(context.files), code)
    if len(output) > PAGE:
        return f"{clip(output, PAGE)}\n[Print less to see all of it.]"
    return output or "The code ran and printed nothing."


@tool("run", summary=string("What you changed and why, and anything that is still wrong."))
async def finish(context: Context, summary: str) -> str:
    """End the run. The tests are then run once more, and their result is shown beside your summary."""
    checked = await _current(context, lambda: final_check(context.log, context.runner, summary))
    context.log.append(checked)
    return f"Finished, with {checked.tests.headline}."


async def _current(context: Context, run: Callable[[], Awaitable[_Result]]) -> _Result:
    """An undo can come while tests run. Their results would then be those of files that are gone."""
    while True:
        files = context.log.files
        result = await run()
        if context.log.files is files:
            return result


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
