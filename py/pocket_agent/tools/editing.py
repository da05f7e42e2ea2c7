"""Tools that prepare a change. What could never be right is refused here, before a person is asked."""

from pocket_agent.core.bounds import clip
from pocket_agent.core.ports import Runner
from pocket_agent.core.tool import Change, Context
from pocket_agent.errors import ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.tools.define import PATH, string, tool
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import NEWLINE, TextFile


@tool(
    "edit",
    path=PATH,
    find=string("The exact text to replace, without line numbers. It must occur once in the file."),
    replace=string("The text to put in its place."),
    reason=string("One sentence for the reviewer: what was wrong, and why this mends it."),
)
async def propose_edit(context: Context, path: str, find: str, replace: str, reason: str) -> Change:
    """Propose replacing one piece of text in a file. A reviewer approves or rejects the edit."""
    data = context.files.str_replace(path, find, replace)[path]
    edit = await _prepare(context.runner, context.log.project, path, data)
    return Change(edit, f"Edit applied to {path}.")


@tool("edit", path=PATH, content=string("The whole content of the file."))
async def write_file(context: Context, path: str, content: str) -> Change:
    """Create a file, or replace all of one. To change part of a file, use propose_edit."""
    if path in context.files:
        data = TextFile.decode(path, context.files[path]).rewrite(content)
    else:
        data = TextFile(path, "").encode(content)
    return Change(await _prepare(context.runner, context.log.project, path, data), f"Wrote {path}.")


@tool(
    "edit",
    adds_tests=True,
    path=string("The test file to add to. It is created if it does not exist."),
    name=string("The new test's name."),
    code=string("The source of that one test, after any imports that the file lacks."),
)
async def write_test(context: Context, path: str, name: str, code: str) -> Change:
    """Add one new test, and learn whether it starts red. It cannot change the tests that exist."""
    # Taken once, since an undo can change the log while the sandbox works.
    project, earlier, runner = context.log.project, context.log.tests, context.runner
    language = LANGUAGES[project.language]
    if not (language.is_test_file(path) and path.endswith(language.source_endings)):
        raise ToolError(
            f"{path} is not a test file. Choose one that is named like {language.usual_test_name}."
        )
    if problem := await runner.check_new_test(project, path, name, code):
        raise ToolError(problem)
    file = TextFile.decode(path, context.files.get(path, b""))
    gap = "" if not file.text else "\n\n" if file.text[-1] in "\r\n" else "\n\n\n"
    addition = NEWLINE.sub(file.newline_at(0), gap + code.strip("\r\n") + "\n")
    edit = await _prepare(runner, project, path, file.encode(file.text + addition))

    tests = await runner.run_tests(project.with_files(project.files.apply(edit)))
    known = {result.name for result in earlier.results} if earlier else set()
    in_file = [result for result in tests.results if result.name.partition("::")[0] == path]
    added = [r for r in in_file if r.name == path or (name in r.name and r.name not in known)]
    if not added:
        raise ToolError(f"{name} would not be run from {path}. Add it beside the project's other tests.")
    if red := next((result for result in added if result.red), None):
        start = f"It starts red:\n{clip(red.message, 1500)}"
    elif all(result.passed for result in added):
        start = "It starts green, so it shows no bug."
    else:
        start = "It is skipped or unsupported, so it shows nothing."
    return Change(edit, f"Added {name} to {path}. {start}", tests)


async def _prepare(runner: Runner, project: Project, path: str, data: bytes) -> Edit:
    edit = Edit(path, project.files.get(path), data)
    if edit.before == edit.after:
        raise ToolError(f"{path} already has this content, so nothing would change.")
    error = await runner.check_syntax(project.with_files(project.files.apply(edit)), path)
    # A file that is broken already may take more than one edit to mend.
    if error and (edit.before is None or not await runner.check_syntax(project, path)):
        raise ToolError(f"This would leave {path} with a syntax error, so nothing was changed.\n{error}")
    return edit
