"""The tool that finds lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pocket_agent.core.tool import Outcome
from pocket_agent.errors import ToolError
from pocket_agent.tools.context import Context
from pocket_agent.tools.define import tool
from pocket_agent.tools.paging import PAGE, listing, page
from pocket_agent.tools.reading import folder_prefix
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import is_binary, plain_text, split_lines

_MAX_MATCHES = 100
_MAX_CONTEXT = 20
_LONGEST_LINE = 200
_REGEX_MARKS = r"\\[bdsw.(]|\.[*+]|\w\|\w|^\^"

_Match = tuple[int, int, int]
"""Which text, which line of it, and where in the line, each counted from 0."""


@tool(paths=())
async def search(
    call: Context,
    text: Annotated[str, "What to look for, on one line."],
    regex: Annotated[bool, "Take text as a Python regular expression, and not as it is."] = False,
    ignore_case: bool = False,
    path: Annotated[str, "Search only this file or folder, or the files that fit a pattern like *.py."] = "",
    context: Annotated[int, f"How many lines to show around each match, up to {_MAX_CONTEXT}."] = 0,
) -> Outcome:
    """Find the lines that hold some text, in all files or in some."""
    if not text or "\n" in text:
        raise ToolError("text must be one line, and not empty.")
    once = dict.fromkeys(map(call.files.links.resolve, _chosen(call.files, path)))
    paths = [each for each in once if not is_binary(call.files[each])]
    texts = [plain_text(each, call.files[each]) for each in paths]
    if regex:
        matches, counts = await call.search(text, paths, ignore_case)
    else:
        matches = list(_literally(text, texts, ignore_case))
        counts = Counter(index for index, _, _ in matches)
    groups = list(_rows(matches[:_MAX_MATCHES], paths, texts, max(0, min(context, _MAX_CONTEXT))))
    shown = len(page(("\n".join(map("".join, rows)) for rows in groups), PAGE - 1000))
    rest, remarks = Counter(counts) - Counter(index for index, _, _ in matches[:shown]), []
    if path and not paths:
        remarks.append(f"No text file fits the path {path[:200]!r}. Use list_files to see what there is.")
    elif not matches:
        remarks.append(f"No file holds {text!r}.")
        if not regex and re.search(_REGEX_MARKS, text):
            remarks.append("It was taken as it is: for a regular expression, pass regex=true.")
    if rest:
        places = page((f"{paths[index]} ({count:,})" for index, count in sorted(rest.items())), 2000)
        where = ", ".join(places) + (" and more files" if len(places) < len(rest) else "")
        how = "Narrow it down with path, or with longer text."
        remarks.append(f"[{rest.total():,} more lines left out, in {where}. {how}]")
    if call.withheld:
        remarks.append(f"[Not searched, since reading them needs approval: {call.withheld:,} of the files.]")
    data = {"matches": shown + rest.total(), "truncated": bool(rest)}
    return listing([row for rows in groups[:shown] for row in rows], remarks, data)


def _chosen(files: Workspace, path: str) -> list[str]:
    prefix = folder_prefix(files, path)
    if inside := [each for each in files if f"{each}/".startswith(prefix)]:
        return inside
    # Unlike a gitignore pattern, one of fnmatch's cannot be made to take for ever.
    pattern = prefix.removesuffix("/").replace("**/", "*")
    return [each for each in files if fnmatchcase(each, pattern) or fnmatchcase(each, f"*/{pattern}")]


def _literally(text: str, texts: Sequence[str], ignore_case: bool) -> Iterator[_Match]:
    wanted = text.lower() if ignore_case else text
    for index, content in enumerate(map(str.lower, texts) if ignore_case else texts):
        lines = split_lines(content) if wanted in content else ()
        yield from ((index, number, line.find(wanted)) for number, line in enumerate(lines) if wanted in line)


def _rows(
    matches: Sequence[_Match], paths: Sequence[str], texts: Sequence[str], around: int
) -> Iterator[list[tuple[str, str]]]:
    """For each match, its lines as grep marks them. No line is given twice."""
    columns = {(index, number): column for index, number, column in matches}
    lines_of = {index: split_lines(texts[index]) for index in {index for index, _, _ in matches}}
    given: set[tuple[int, int]] = set()
    for index, at, _ in matches:
        lines, rows = lines_of[index], []
        for number in range(max(0, at - around), min(len(lines), at + around + 1)):
            if (index, number) in given:
                continue
            given.add((index, number))
            mark = ":" if (index, number) in columns else "-"
            start = max(0, columns.get((index, number), 0) - 100)
            line = lines[number][start:].rstrip() if around else lines[number][start:].strip()
            is_cut = start or line[_LONGEST_LINE:]
            cut = f" [Cut. read_file has it, at start_column={start + 1}.]" if is_cut else ""
            rows.append((f"{paths[index]}{mark}{number + 1}{mark} {line[:_LONGEST_LINE]}", cut))
        yield rows
