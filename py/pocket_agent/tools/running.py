"""Tools that run code, always in the sandbox."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pocket_agent.core.tool import Outcome
from pocket_agent.errors import InputError, ToolError
from pocket_agent.projects.limits import MB, SizeLimit
from pocket_agent.projects.skipping import is_clutter
from pocket_agent.sandbox.printed import MAX_WRITTEN_BYTES, Printed, Written
from pocket_agent.tools.context import Context
from pocket_agent.tools.define import tool
from pocket_agent.tools.editing import check_syntax
from pocket_agent.tools.paging import PAGE, page
from pocket_agent.tools.report import MAX_DETAILED, report
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import may_be_cut_short
from pocket_agent.workspace.text import clip, is_binary, listed

_MAX_KEPT = 100


# Failure messages and printed output hold addresses, times and random values, so these two do not repeat.
@tool(kind="run", repeatable=False)
async def run_tests(
    context: Context,
    selection: Annotated[
        Sequence[str], "Test files or test names to run. Leave it out to run them all."
    ] = (),
) -> Outcome:
    """Run the tests, and get the assertion message of each failure. Select a few for more detail."""
    selection = [_locate(context.files, entry.strip()) for entry in selection if entry.strip()]
    earlier = context.known_results
    tests = await context.run_tests(selection)
    red = [result for result in tests.results if result.red][:MAX_DETAILED]
    failures = [{"name": r.name, "outcome": r.outcome, "message": clip(r.message, 1200)} for r in red]
    data = {"passing": tests.passing, "total": len(tests.results), "failures": failures}
    facts = [] if may_be_cut_short(tests) else [f"{tests.passing} / {len(tests.results)}"]
    text = report(
        replace(tests, unrun=tuple(path for path in tests.unrun if path in context.files)),
        earlier=earlier,
        already_sent=context.already_sent,
        repeats_failures=not context.mode.is_briefed,
        is_selection=bool(selection),
    )
    return Outcome(text, data=data, facts=facts, tests=tests, selection=tuple(selection))


@tool(kind="run", repeatable=False, also_edits=True)
async def run_python(
    context: Context,
    code: Annotated[str, "Python source. Print what you want to see."],
    keep: Annotated[
        Sequence[str], "Files or folders. What the code changes there is proposed as an edit, for review."
    ] = (),
) -> Outcome:
    """Run Python from the project's root, with a time limit. Changes to files are discarded, unless kept."""
    places = ["" if each in (".", "./") else context.files.locate(each) + "/" for each in keep]
    output = await context.run_python(code)
    text = f"{clip(output, PAGE)}\n[Print less to see all of it.]" if output[PAGE:] else str(output)
    text = text or "The code ran and printed nothing."
    written = output.written if isinstance(output, Printed) else Written()
    changes = _changes(context.files, written)
    kept = [edit for edit in changes if f"{edit.path}/".startswith(tuple(places))]
    try:
        await _check_kept(context, kept, written)
    except ToolError as error:
        raise ToolError(f"{text.rstrip()}\nNo file was kept. {error}") from None
    remarks = [f"[Kept: {_described(kept)}.]" if kept else "[There was nothing to keep.]"] if keep else []
    if dropped := [edit for edit in changes if edit not in kept]:
        advice = "To propose such changes as an edit, run the code with their paths in keep."
        remarks.append(f"[Discarded: {_described(dropped)}. {advice}]")
    return Outcome("\n".join([text.rstrip(), *remarks]) if remarks else text, kept)


def _changes(files: Workspace, written: Written) -> list[Edit]:
    """Against what the call may see. The policy refuses a new file in the place of a hidden one."""
    real = ((path, data) for path, data in sorted(written.files.items()) if files.links.resolve(path) == path)
    edits = (
        Edit(path, files.get(path), data) for path, data in real if path in files or not is_clutter(path)
    )
    return [edit for edit in edits if edit.before != edit.after or edit.path in written.too_large]


async def _check_kept(context: Context, edits: Sequence[Edit], written: Written) -> None:
    if edits[_MAX_KEPT:] or (edits and written.is_full):
        raise ToolError(f"The code changed too many. Have it write fewer, and keep at most {_MAX_KEPT}.")
    for edit in edits:
        if edit.path in written.too_large:
            raise ToolError(f"{edit.path} is too large: the limit is {MAX_WRITTEN_BYTES // MB} MB in all.")
        if is_binary(edit.after or b""):
            raise ToolError(f"{edit.path} is binary, so it cannot be reviewed. Leave it out of keep.")
    if edits:
        limit = SizeLimit()
        try:
            for path, data in context.files.apply(*edits).real.items():
                limit.add(path, len(data))
        except InputError as error:
            raise ToolError(str(error)) from None
    for edit in edits:
        if edit.after is not None:
            await check_syntax(context, edit)


def _described(edits: Sequence[Edit]) -> str:
    return listed([f"{edit.path[:120]} ({edit.verb.removesuffix('e')}ed)" for edit in edits], 10)


@tool(kind="run", finishes=True)
async def finish(
    context: Context, summary: Annotated[str, "What you changed and why, and anything that is still wrong."]
) -> Outcome:
    """End the run. The tests are then run once more, and their result is shown beside your summary."""
    check = await context.final_check(summary)
    verdict = context.judge(check)
    if verdict.outcome != "unproven":
        return Outcome(f"Finished, with {check.tests.headline}.", check=check)
    gaps = page(f"- {each.message[:1000]}" for each in verdict.warnings if each.is_open_gap)
    text = "\n".join([f"{check.tests.headline}. {verdict.finding}.", *gaps])
    if not check.goes_on:
        return Outcome(f"Finished, with {text}", check=check)
    advice = "Close the gap if you can. Then, or if you cannot, call finish again."
    return Outcome(f"Not finished yet, with {text}\n{advice}", data={"goes_on": True}, check=check)


def _locate(files: Workspace, entry: str) -> str:
    """A file's name will do for its path, if only one file has it."""
    path, colons, test = entry.partition("::")
    with suppress(ToolError):
        located = files.spell(path)
        named = [each for each in files if each.endswith(f"/{located}")]
        if located not in files and len(named) == 1:
            return named[0] + colons + test
        if not path.isascii():
            return located + colons + test
    return entry
