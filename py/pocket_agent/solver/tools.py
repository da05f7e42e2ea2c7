"""Tools that look for a bug by running the tests, and not by reading. docs/solver.md has the method."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import pocket_agent as pa
from pocket_agent.solver.search import Fix, FixSearch, rank_lines

SEARCH_SECONDS = 60
LONGEST_SEARCH = 600

_MAX_SUSPECTS = 10
_ROOM = 15_000
"""Characters, for the fixes in one result."""
_NOTHING_FAILS = "No test fails, so there is no fault to look for."


@pa.tool(kind="run", repeatable=False, language="python")
async def locate_fault(context: pa.Context) -> pa.Outcome:
    """Rank the source lines by how much more the failing tests run them than the passing ones do."""
    paths, tests = await _source_files(context), await _current_tests(context)
    if not any(result.red for result in tests.results):
        return pa.Outcome(_NOTHING_FAILS, data={"suspects": []})
    found = await context.run_jobs(lambda jobs: rank_lines(jobs, tests, paths))
    shown = found[:_MAX_SUSPECTS]
    lines = [
        f"{each.score:.2f} {each.path}:{each.line} ({each.failing:,} failing, {each.passing:,} passing) "
        f"{each.text.strip()[:200]}"
        for each in shown
    ]
    if not found:
        lines = ["The failing tests run no line of the source that you may read. Look at their messages."]
    else:
        lines.insert(0, "The most suspicious lines, with their Ochiai score and the tests that run them:")
        if tied := [each for each in found[len(shown) :] if each.score == shown[-1].score]:
            lines.append(f"[At least {pa.plural(len(tied), 'more line')} scored {shown[-1].score:.2f}.]")
    suspects = [
        asdict(each) | {"score": round(each.score, 3), "text": each.text.strip()[:200]} for each in shown
    ]
    return pa.Outcome("\n".join([*lines, *_withheld(context)]), data={"suspects": suspects})


@pa.tool(kind="run", repeatable=False, language="python")
async def search_fixes(
    context: pa.Context,
    path: Annotated[str, "Change only this file or folder."] = "",
    seconds: Annotated[int, f"The time limit. Default: {SEARCH_SECONDS}."] = SEARCH_SECONDS,
) -> pa.Outcome:
    """Try many small changes to the most suspicious code, and get those that fix tests as ready edits."""
    if not 1 <= seconds <= LONGEST_SEARCH:
        raise pa.ToolError(f"seconds is {seconds}. Give 1 to {LONGEST_SEARCH}, or leave it out.")
    paths = list(filter(context.may_edit, await _source_files(context, path)))
    if not paths:
        raise pa.ToolError(
            f"{path or 'The project'} has no Python source that may be changed. "
            "The search leaves out tests, and what the policy keeps from you."
        )
    tests = await _current_tests(context)
    if not any(result.red for result in tests.results):
        return pa.Outcome(_NOTHING_FAILS, data={"fixes": [], "tried": 0, "timed_out": False})
    found = await context.run_jobs(lambda jobs: FixSearch(jobs, tests, paths).run(seconds))
    edits = pa.page((_describe(number, fix) for number, fix in enumerate(found.fixes, 1)), _ROOM)
    lead = f"Tried {found.tried:,} of {pa.plural(found.total, 'change')}"
    lead += f", until the time limit of {seconds} s. " if found.timed_out else ". "
    if edits:
        lead += "These fix tests and break none, best first. Passing is not proof: read before you propose."
    elif found.unconfirmed:
        lead += (
            f"{found.unconfirmed:,} seemed to help, but there was no time to confirm one. Allow more seconds."
        )
    elif found.timed_out:
        lead += "None of those helps. Narrow the search with path, or allow more seconds."
    elif not found.total:
        lead = "The failing tests run no source that may be changed, so there is nothing to try."
    else:
        lead += "None fixes a test without breaking another, so the bug may need more than one small change."
    fixes = [_data(fix) for fix in found.fixes[: len(edits)]]
    data = {"fixes": fixes, "tried": found.tried, "timed_out": found.timed_out}
    return pa.Outcome("\n\n".join([lead, *edits, *_withheld(context)]), data=data)


def _describe(number: int, fix: Fix) -> str:
    tests = pa.listed([name[:200] for name in fix.tests], 3)
    title = f"{number}. {fix.why}, at {fix.path}:{fix.line}. Fixes {tests}"
    title += ", but not all the failing tests that run this line" * fix.is_partial
    return f"{title}\nfind:\n{fix.find}\nreplace:\n{fix.replace}"


def _data(fix: Fix) -> dict[str, object]:
    fields = asdict(fix) | {"tests": list(fix.tests[:20]), "fixed": len(fix.tests)}
    del fields["rank"]
    return fields


def _withheld(context: pa.Context) -> list[str]:
    count = context.withheld
    return [f"[Left out, since reading them needs approval: {count:,} of the files.]"] if count else []


async def _current_tests(context: pa.Context) -> pa.TestRun:
    return context.tests if context.tests and context.tests_are_current else await context.run_tests()


async def _source_files(context: pa.Context, scope: str = "") -> list[str]:
    if context.language != "python":
        raise pa.ToolError("This tool works on Python only. Read the failing tests and the code.")
    real = context.files.locate  # Code runs under the name that it was imported by, so each counts.
    inside = [path for path in context.files if not scope or f"{real(path)}/".startswith(f"{scope}/")]
    if scope and not inside:
        context.files.read(scope)  # Raises, with the paths that may have been meant.
    paths = []
    for number, path in enumerate((path for path in inside if path.endswith(".py")), 1):
        if context.is_source(path):
            paths.append(path)
        if number % 20 == 0:
            await asyncio.sleep(0)  # Lets the page draw.
    return paths
