"""Tools that prepare a change. What could never be right is refused here, before a person is asked."""

from typing import Annotated

from pocket_agent.core.tool import Context, Outcome
from pocket_agent.errors import ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.tools.define import Path, built_in
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import NEWLINE, TextFile, clip


@built_in("edit", only_edits=True)
async def propose_edit(
    context: Context,
    path: Path,
    find: Annotated[str, "The exact text to replace, without line numbers. It must occur once in the file."],
    replace: Annotated[str, "The text to put in its place."],
    reason: Annotated[str, "One sentence for the reviewer: what was wrong, and why this mends it."],
) -> Outcome:
    """Propose replacing one piece of text in a file. A reviewer approves or rejects the edit."""
    data = context.files.str_replace(path, find, replace)[path]
    return Outcome(f"Edit applied to {path}.", [await _prepare(context, path, data)])


@built_in("edit", only_edits=True)
async def write_file(
    context: Context, path: Path, content: Annotated[str, "The whole content of the file."]
) -> Outcome:
    """Create a file, or replace all of one. To change part of a file, use propose_edit."""
    if path in context.files:
        data = TextFile.decode(path, context.files[path]).rewrite(content)
    else:
        data = TextFile(path, "").encode(content)
    return Outcome(f"Wrote {path}.", [await _prepare(context, path, data)])


@built_in("edit", only_edits=True, adds_tests=True)
async def write_test(
    context: Context,
    path: Annotated[str, "The test file to add to. It is created if it does not exist."],
    name: Annotated[str, "The new test's name."],
    code: Annotated[str, "The source of that one test, after any imports that the file lacks."],
) -> Outcome:
    """Add one new test, and learn whether it starts red. It cannot change the tests that exist."""
    language = LANGUAGES[context.language]
    if not (language.is_test_file(path) and path.endswith(language.source_endings)):
        raise ToolError(
            f"{path} is not a test file. Choose one that is named like {language.usual_test_name}."
        )
    if problem := await context.check_new_test(path, name, code):
        raise ToolError(problem)
    file = TextFile.decode(path, context.files.get(path, b""))
    gap = "" if not file.text else "\n\n" if file.text[-1] in "\r\n" else "\n\n\n"
    addition = NEWLINE.sub(file.newline_at(0), gap + code.strip("\r\n") + "\n")
    edit = await _prepare(context, path, file.encode(file.text + addition))

    tests = await context.run_tests(edits=[edit])
    known = context.test_names
    in_file = [result for result in tests.results if result.name.partition("::")[0] == path]
    added = [r for r in in_file if r.name == path or (name in r.name and r.name not in known)]
    if not added:
        raise ToolError(f"{name} would not be run from {path}. Add it beside the project's other tests.")
    if red := next((result for result in added if result.red), None):
        starts, remark = "red", f"It starts red:\n{clip(red.message, 1500)}"
    elif all(result.passed for result in added):
        starts, remark = "green", "It starts green, so it shows no bug."
    else:
        starts, remark = "skipped", "It is skipped or unsupported, so it shows nothing."
    return Outcome(f"Added {name} to {path}. {remark}", [edit], data={"starts": starts}, tests=tests)


async def _prepare(context: Context, path: str, data: bytes) -> Edit:
    edit = Edit(path, context.files.get(path), data)
    if edit.before == edit.after:
        raise ToolError(f"{path} already has this content, so nothing would change.")
    error = await context.check_syntax(path, [edit])
    # A file that is broken already may take more than one edit to mend.
    if error and (edit.before is None or not await context.check_syntax(path)):
        raise ToolError(f"This would leave {path} with a syntax error, so nothing was changed.\n{error}")
    return edit
