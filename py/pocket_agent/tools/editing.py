"""Tools that prepare a change. What could never be right is refused here, before a user is asked."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, NotRequired, TypedDict

from pocket_agent.core.tool import Outcome
from pocket_agent.errors import ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.tools.context import Context
from pocket_agent.tools.define import Path, tool
from pocket_agent.tools.paging import page
from pocket_agent.tools.report import detail
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.text import NEWLINE, TextFile, plain_text, unix_newlines

Reason = Annotated[str, "One sentence for the reviewer: why."]


class Replacement(TypedDict):
    path: Path
    find: Annotated[str, "The exact text to replace, without line numbers."]
    replace: Annotated[str, "The text to put in its place."]
    replace_all: NotRequired[
        Annotated[
            bool, "Replace it everywhere in the file, also inside longer words. Else it must occur once."
        ]
    ]


@tool(kind="edit", only_edits=True)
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


@tool(kind="edit", only_edits=True, paths=("edits.path",))
async def propose_edits(
    context: Context,
    edits: Annotated[Sequence[Replacement], "Made in order, so a later one sees the earlier ones."],
    reason: Reason,
) -> Outcome:
    """Propose replacements in many places and files, with one review. All are applied, or none."""
    if not edits:
        raise ToolError("edits is empty. Give at least one, with path, find and replace.")
    files, problems = context.files, []
    counts = dict.fromkeys((edit["path"] for edit in edits), 0)
    for number, edit in enumerate(edits, 1):
        path, find, before = edit["path"], edit["find"], files
        try:
            files = files.str_replace(path, find, edit["replace"], replace_all=edit.get("replace_all", False))
        except ToolError as error:
            problems.append(f"Edit {number} of {len(edits)}: {error}")
        else:
            counts[path] += plain_text(path, before[path]).count(unix_newlines(find))
    if problems:
        shown = page(problems, 8000)
        if unshown := len(problems) - len(shown):
            shown.append(f"[{unshown:,} more fail. Fix these to see them.]")
        raise ToolError("\n".join(["Nothing was changed. Fix these, and send all the edits again.", *shown]))
    if not (changes := files.changes_since(context.files)):
        raise ToolError("Together, these edits would change nothing.")
    for change in changes:
        await check_syntax(context, change)
    lines = page(f"{path}: {count}" for path, count in counts.items())
    return Outcome("\n".join(["Edits applied. Places changed in each file:", *lines]), changes)


@tool(kind="edit", only_edits=True)
async def write_file(
    context: Context, path: Path, content: Annotated[str, "The whole content of the file."]
) -> Outcome:
    """Create a file, or replace all of one. To change part of a file, use propose_edit."""
    if path in context.files:
        data = TextFile.decode(path, context.files[path]).rewrite(content)
    else:
        data = TextFile(path, "").encode(content)
    return Outcome(f"Wrote {path}.", [await _prepare(context, path, data)])


@tool(kind="edit", only_edits=True)
async def delete_file(context: Context, path: Path, reason: Reason) -> Outcome:
    """Delete one file."""
    return Outcome(f"Deleted {path}.", [Edit(path, context.files.read(path), None)])


@tool(kind="edit", only_edits=True, paths=("path", "to"))
async def move_file(
    context: Context, path: Path, to: Annotated[str, "Its new path, with the file's name."], reason: Reason
) -> Outcome:
    """Give one file another path. What imports it is not changed."""
    data = context.files.move(path, to)[to]
    edits = [Edit(path, data, None), Edit(to, None, data)]
    if PurePosixPath(path).suffix != PurePosixPath(to).suffix:
        await check_syntax(context, edits[1])
    return Outcome(f"Moved {path} to {to}.", edits)


@tool(kind="edit", only_edits=True, adds_tests=True)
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
    known = {result.name for result in context.tests.results} if context.tests else set()
    in_file = [result for result in tests.results if result.name.partition("::")[0] == path]
    added = [r for r in in_file if r.name == path or (name in r.name and r.name not in known)]
    if not added:
        raise ToolError(f"{name} would not be run from {path}. Add it beside the project's other tests.")
    if not_run := next((result for result in added if result.outcome == "not_run"), None):
        starts, remark = "skipped", not_run.message
    elif red := next((result for result in added if result.red), None):
        starts, remark = "red", f"It starts red:\n{detail(red, 1500)}"
    elif all(result.passed for result in added):
        starts, remark = "green", "It starts green. It proves something only if the original code fails it."
    else:
        starts, remark = "skipped", "It is skipped or unsupported, so it shows nothing."
    return Outcome(f"Added {name} to {path}. {remark}", [edit], data={"starts": starts}, tests=tests)


async def _prepare(context: Context, path: str, data: bytes) -> Edit:
    edit = Edit(path, context.files.get(path), data)
    if edit.before == edit.after:
        raise ToolError(f"{path} already has this content, so nothing would change.")
    await check_syntax(context, edit)
    return edit


async def check_syntax(context: Context, edit: Edit) -> None:
    path, language = edit.path, LANGUAGES[context.language]
    if (
        edit.before is None
        and matches(language.test_data, path)
        and not path.endswith(language.source_endings)
    ):
        return  # A test of bad input needs bad input.
    error = await context.check_syntax(path, [edit])
    # A file that is broken already may take more than one edit to fix.
    if error and (edit.before is None or not await context.check_syntax(path)):
        raise ToolError(f"This would leave {path} with a syntax error, so nothing was changed.\n{error}")
