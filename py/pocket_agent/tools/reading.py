"""Tools that look at files."""

from collections.abc import Iterable
from itertools import islice, starmap, tee
from typing import Annotated

from pocket_agent.core.tool import Context, Outcome
from pocket_agent.errors import ToolError
from pocket_agent.json_text import JsonObject
from pocket_agent.tools.define import Path, built_in
from pocket_agent.tools.paging import page
from pocket_agent.workspace.text import display_text, is_binary, split_lines

_LONGEST_LINE = 2000
_MOST_MATCHES = 100


@built_in("read", names_only=True)
async def list_files(
    context: Context,
    folder: Annotated[str, "List only this folder. Leave it out for the whole project."] = "",
) -> Outcome:
    """List the paths of the project's files."""
    prefix = "".join(f"{part}/" for part in folder.replace("\\", "/").split("/") if part not in ("", "."))
    paths = [path for path in context.files if path.startswith(prefix)]
    shown, remarks = page(paths), []
    if not paths:
        remarks.append(f"There are no files in {prefix or 'the project'}.")
    if rest := paths[len(shown) :]:
        inner = (path.removeprefix(prefix).partition("/") for path in rest)
        folders = sorted({prefix + name for name, slash, _ in inner if slash})
        where = f" Pass one of these as folder: {', '.join(page(folders, 2000))}" if folders else ""
        remarks.append(f"[{len(rest):,} more files left out.{where}]")
    return _listing([(path, "") for path in shown], remarks, {"paths": shown, "truncated": bool(rest)})


@built_in("read")
async def read_file(
    context: Context,
    path: Path,
    start_line: Annotated[int, "The first line to show, counted from 1."] = 1,
    end_line: Annotated[int | None, "The last line to show."] = None,
) -> Outcome:
    """Read a text file. Each line starts with its number and a tab, which are not part of the file."""
    data = context.files.read(path)
    if is_binary(data):
        raise ToolError(f"{path} is a binary file ({len(data):,} bytes), so it has no text to read.")
    lines = split_lines(display_text(data))
    if not lines:
        return _listing([], [f"{path} is empty."], {"lines": [], "truncated": False})
    first, last = start_line, len(lines) if end_line is None else min(end_line, len(lines))
    if not 1 <= first <= last:
        raise ToolError(f"{path} has lines 1 to {len(lines)}. Choose start_line and end_line among them.")
    shown = _page(_LONGEST_LINE, ((f"{n:>4}\t", lines[n - 1]) for n in range(first, last + 1)))
    remarks = []
    if (following := first + len(shown)) <= last:
        remarks.append(f"[Lines {following} to {last} left out. Read on with start_line={following}.]")
    texts = [line[:_LONGEST_LINE] for line in lines[first - 1 : following - 1]]
    return _listing(shown, remarks, {"lines": texts, "truncated": texts != lines[first - 1 : last]})


@built_in("read")
async def search(
    context: Context,
    text: Annotated[str, "The exact text to look for, on one line. It is not a regular expression."],
) -> Outcome:
    """Find the lines that hold some text, in all files. Case matters."""
    if not text or "\n" in text:
        raise ToolError("text must be one line, and not empty.")
    contents = ((path, display_text(data)) for path, data in context.files.items() if not is_binary(data))
    found = (
        (f"{path}:{number}: ", line[max(0, line.index(text) - 100) :].strip())
        for path, content in contents
        if text in content
        for number, line in enumerate(split_lines(content), 1)
        if text in line
    )
    first = list(islice(found, _MOST_MATCHES))
    shown, remarks = _page(200, first), []
    if not shown:
        remarks.append(f"No file holds {text!r}.")
    if more := len(first) - len(shown) + sum(1 for _ in found):
        remarks.append(f"[{more:,} more lines left out. Search for longer text to narrow it down.]")
    if context.withheld:
        remarks.append(
            f"[Not searched, since reading them needs approval: {context.withheld:,} of the files.]"
        )
    return _listing(shown, remarks, {"matches": len(shown) + more, "truncated": bool(more)})


def _page(longest: int, lines: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Of labelled lines, those that fit: each as what is shown, and a remark on what is not."""

    def shortened(label: str, line: str) -> tuple[str, str]:
        rest = len(line) - longest
        return label + line[
            :longest
        ], f" [{rest:,} more characters of this line left out]" if rest > 0 else ""

    measured, kept = tee(starmap(shortened, lines))
    return list(islice(kept, len(page(map("".join, measured)))))


def _listing(lines: list[tuple[str, str]], remarks: list[str], data: JsonObject) -> Outcome:
    text = "\n".join([*map("".join, lines), *remarks])
    return Outcome(text, data=data, facts=[shown for shown, _ in lines])
