"""Tools that look for a bug by running the tests, and not by reading. docs/solver.md has the method.

They reach into their context's private parts, which keeps this feature out of `core` and of the library.
"""

import asyncio
import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from pocket_agent.core.tool import Context, Outcome
from pocket_agent.errors import ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.policy.protection import is_code_under_test
from pocket_agent.tools.define import built_in
from pocket_agent.tools.paging import PAGE, page
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed, plural

if TYPE_CHECKING:
    from pocket_agent.sandbox.repair import Fix, SearchResult, Suspect

SEARCH_SECONDS = 60
LONGEST_SEARCH = 600

_MAX_SUSPECTS = 10
_NOTHING_FAILS = "No test fails, so there is no fault to look for."


@built_in("run", repeatable=False)
async def locate_fault(context: Context) -> Outcome:
    """Rank the source lines by how much more the failing tests run them than the passing ones do."""
    paths, tests = await _source_files(context), await _current_tests(context)
    if not any(result.red for result in tests.results):
        return Outcome(_NOTHING_FAILS, data={"suspects": []})
    found: list[Suspect] = await context._sandbox("locate_fault")(context._project, tests, paths)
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
            lines.append(f"[At least {plural(len(tied), 'more line')} scored {shown[-1].score:.2f}.]")
    suspects = [
        asdict(each) | {"score": round(each.score, 3), "text": each.text.strip()[:200]} for each in shown
    ]
    return Outcome("\n".join([*lines, *_withheld(context)]), data={"suspects": suspects})


@built_in("run", repeatable=False)
async def search_fixes(
    context: Context,
    path: Annotated[str, "Change only this file or folder."] = "",
    seconds: Annotated[int, f"The time limit. Default: {SEARCH_SECONDS}."] = SEARCH_SECONDS,
) -> Outcome:
    """Try many small changes to the most suspicious code, and get those that fix tests as ready edits."""
    if not 1 <= seconds <= LONGEST_SEARCH:
        raise ToolError(f"seconds is {seconds}. Give 1 to {LONGEST_SEARCH}, or leave it out.")
    inside, policy = await _source_files(context, path), context._log.policy
    paths = [each for each in inside if policy.decide("propose_edit", "edit", each).action != "deny"]
    if not paths:
        raise ToolError(
            f"{path or 'The project'} has no Python source that may be changed. "
            "The search leaves out tests, and what the policy keeps from you."
        )
    tests = await _current_tests(context)
    if not any(result.red for result in tests.results):
        return Outcome(_NOTHING_FAILS, data={"fixes": [], "tried": 0, "timed_out": False})
    found: SearchResult = await context._sandbox("search_fixes")(context._project, tests, paths, seconds)
    edits = page((_describe(number, fix) for number, fix in enumerate(found.fixes, 1)), PAGE - 1000)
    lead = f"Tried {found.tried:,} of {plural(found.total, 'change')}"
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
    return Outcome("\n\n".join([lead, *edits, *_withheld(context)]), data=data)


def _describe(number: int, fix: "Fix") -> str:
    tests = listed([name[:200] for name in fix.tests], 3)
    title = f"{number}. {fix.why}, at {fix.path}:{fix.line}. Fixes {tests}"
    title += ", but not all the failing tests that run this line" * fix.is_partial
    return f"{title}\nfind:\n{fix.find}\nreplace:\n{fix.replace}"


def _data(fix: "Fix") -> dict[str, object]:
    fields = asdict(fix) | {"tests": list(fix.tests[:20]), "fixed": len(fix.tests)}
    del fields["rank"]
    return fields


def _withheld(context: Context) -> list[str]:
    count = context.withheld
    return [f"[Left out, since reading them needs approval: {count:,} of the files.]"] if count else []


async def _current_tests(context: Context) -> TestRun:
    log = context._log
    return log.tests if log.tests and log.tests_are_current else await context.run_tests()


async def _source_files(context: Context, scope: str = "") -> list[str]:
    """Never a test, whatever the mode and the policy would let an edit change."""
    if context.language != "python":
        raise ToolError(f"{context._tool.name} works on Python only. Read the failing tests and the code.")
    real = context.files.links.resolve  # Code runs under the name that it was imported by, so each counts.
    inside = [path for path in context.files if not scope or f"{real(path)}/".startswith(f"{scope}/")]
    if scope and not inside:
        context.files.read(scope)  # Raises, with the paths that may have been meant.
    log, python, paths = context._log, LANGUAGES["python"], []
    # Helpers lie beside the tests, in folders such as `unit_testcases` that the protection does not know.
    folders = {path[: path.rfind("/") + 1] for path in log.files if python.is_test_file(path)}
    of_tests = tuple(
        folder for folder in folders if re.search(r"(?i)(?<![a-z])test(s|ing|cases?|suites?)?/$", folder)
    )
    candidates = (path for path in inside if path.endswith(".py") and not path.startswith(of_tests))
    name = context._tool.name
    answered = log.policy.decide(name, "run", scope).rule  # If that was an ask, this call was approved.
    for number, path in enumerate(candidates, 1):
        rule = log.policy.decide(name, "run", path)
        if (rule.action == "allow" or rule.rule == answered) and is_code_under_test(log, path):
            paths.append(path)
        if number % 20 == 0:
            await asyncio.sleep(0)  # Lets the page draw.
    return paths
