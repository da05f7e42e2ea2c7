"""Tools that look at files."""

from collections.abc import Sequence
from itertools import islice, tee
from typing import Annotated

from pocket_agent.core.tool import Outcome
from pocket_agent.errors import ToolError
from pocket_agent.tools.context import Context
from pocket_agent.tools.define import Path, tool
from pocket_agent.tools.paging import PAGE, listing, page
from pocket_agent.tools.tree import tree
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.links import places
from pocket_agent.workspace.text import display_text, is_binary, listed, split_lines

_LONGEST_LINE = 2000
OPEN_A_FOLDER = "[To see inside a folder that is given as a count, pass it to list_files.]"


@tool(names_only=True)
async def list_files(
    context: Context,
    folder: Annotated[str, "List only this folder. Leave it out for the whole project."] = "",
    skip: Annotated[int, "Leave out so many of the folder's first entries."] = 0,
) -> Outcome:
    """List the paths of the project's files."""
    prefix, skip = folder_prefix(context.files, folder), max(0, skip)
    paths = [path for path in context.files if path.startswith(prefix)]
    found, remarks = tree(paths, prefix, 6000, skip), []
    if not found.lines:
        remarks.append(f"There are no {'more ' * bool(paths)}files in {prefix or 'the project'}.")
    if found.left_out:
        shown = {line.removeprefix(prefix).partition("/")[0] for line in found.lines}
        remarks.append(f"[{found.left_out:,} more entries left out. Read on with skip={skip + len(shown)}.]")
    if found.folders:
        remarks.append(OPEN_A_FOLDER)
    remarks += about_links(context.files, paths)
    data = {"paths": found.paths, "folders": found.folders, "truncated": len(found.paths) < len(paths)}
    return listing([(line, "") for line in found.lines], remarks, data)


def about_links(files: Workspace, paths: Sequence[str]) -> list[str]:
    """A remark on the links among these paths, if there are any."""
    linked = {place for path in paths for place in places(path)} if files.links else set()
    links = [f"{link} -> {target}" for link, target in files.links.items() if link in linked]
    shown = listed([link[:300] for link in links], len(page(links, 500)))
    return [f"[Symbolic links, whose edits go to their targets: {shown}]"] if links else []


def folder_prefix(files: Workspace, folder: str) -> str:
    """What the paths inside it begin with."""
    path = "/".join(part for part in folder.replace("\\", "/").split("/") if part not in ("", "."))
    return path and f"{path if path.isascii() else files.spell(path)}/"


@tool
async def read_file(
    context: Context,
    path: Path,
    start_line: Annotated[int, "The first line to show, counted from 1."] = 1,
    end_line: Annotated[int | None, "The last line to show."] = None,
    start_column: Annotated[int, "Where to go on in a very long first line."] = 1,
) -> Outcome:
    """Read a text file. Each line starts with its number and a tab, which are not part of the file."""
    data = context.files.read(path)
    if is_binary(data):
        raise ToolError(f"{path} is a binary file ({len(data):,} bytes), so it has no text to read.")
    lines = split_lines(display_text(path, data))
    if not lines:
        return listing([], [f"{path} is empty."], {"lines": [], "truncated": False})
    first, last = start_line or 1, len(lines) if end_line in (None, 0, -1) else min(end_line or 0, len(lines))
    if not 1 <= first <= last:
        raise ToolError(f"{path} has lines 1 to {len(lines)}. Choose start_line and end_line among them.")
    if (skipped := max(0, start_column - 1)) and skipped >= len(lines[first - 1]):
        raise ToolError(
            f"Line {first} has {len(lines[first - 1]):,} characters. Choose start_column among them."
        )

    def row(number: int) -> tuple[str, str]:
        start, most = (skipped, PAGE - 2000) if number == first and skipped else (0, _LONGEST_LINE)
        line, end = lines[number - 1], start + most
        rest = (
            f" [{len(line) - end:,} more characters of this line left out. "
            f"Read on with start_line={number}, start_column={end + 1}.]"
        )
        return f"{number:>4}\t{line[start:end]}", rest if len(line) > end else ""

    measured, rows = tee(map(row, range(first, last + 1)))
    shown, remarks = list(islice(rows, len(page(map("".join, measured))))), []
    if (following := first + len(shown)) <= last:
        remarks.append(f"[Lines {following} to {last} left out. Read on with start_line={following}.]")
    texts = [text.partition("\t")[2] for text, _ in shown]
    return listing(shown, remarks, {"lines": texts, "truncated": texts != lines[first - 1 : last]})
