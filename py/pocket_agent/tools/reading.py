"""Tools that look at files."""

from itertools import islice

from pocket_agent.core.bounds import page
from pocket_agent.core.tool import Context
from pocket_agent.errors import ToolError
from pocket_agent.tools.define import PATH, integer, string, tool
from pocket_agent.workspace.text import display_text, is_binary, split_lines

_LONGEST_LINE = 2000
_MOST_MATCHES = 100


@tool("read", folder=string("List only this folder. Leave it out for the whole project."))
async def list_files(context: Context, folder: str = "") -> str:
    """List the paths of the project's files."""
    prefix = "".join(f"{part}/" for part in folder.replace("\\", "/").split("/") if part not in ("", "."))
    paths = [path for path in context.files if path.startswith(prefix)]
    if not paths:
        return f"There are no files in {prefix or 'the project'}."
    shown = page(paths)
    if rest := paths[len(shown) :]:
        inner = (path.removeprefix(prefix).partition("/") for path in rest)
        folders = sorted({prefix + name for name, slash, _ in inner if slash})
        where = f" Pass one of these as folder: {', '.join(page(folders, 2000))}" if folders else ""
        shown.append(f"[{len(rest):,} more files left out.{where}]")
    return "\n".join(shown)


@tool(
    "read",
    path=PATH,
    start_line=integer("The first line to show, counted from 1."),
    end_line=integer("The last line to show."),
)
async def read_file(context: Context, path: str, start_line: int = 1, end_line: int | None = None) -> str:
    """Read a text file. Each line starts with its number and a tab, which are not part of the file."""
    data = context.files.read(path)
    if is_binary(data):
        raise ToolError(f"{path} is a binary file ({len(data):,} bytes), so it has no text to read.")
    lines = split_lines(display_text(data))
    if not lines:
        return f"{path} is empty."
    first, last = int(start_line), len(lines) if end_line is None else min(int(end_line), len(lines))
    if not 1 <= first <= last:
        raise ToolError(f"{path} has lines 1 to {len(lines)}. Choose start_line and end_line among them.")
    shown = page(f"{n:>4}\t{_shortened(lines[n - 1], _LONGEST_LINE)}" for n in range(first, last + 1))
    if (following := first + len(shown)) <= last:
        shown.append(f"[Lines {following} to {last} left out. Read on with start_line={following}.]")
    return "\n".join(shown)


@tool("read", text=string("The exact text to look for, on one line. It is not a regular expression."))
async def search(context: Context, text: str) -> str:
    """Find the lines that hold some text, in all files. Case matters."""
    if not text or "\n" in text:
        raise ToolError("text must be one line, and not empty.")
    contents = ((path, display_text(data)) for path, data in context.files.items() if not is_binary(data))
    found = (
        f"{path}:{number}: {_shortened(line[max(0, line.index(text) - 100) :].strip(), 200)}"
        for path, content in contents
        if text in content
        for number, line in enumerate(split_lines(content), 1)
        if text in line
    )
    first = list(islice(found, _MOST_MATCHES))
    shown = page(first)
    if more := len(first) - len(shown) + sum(1 for _ in found):
        shown.append(f"[{more:,} more lines left out. Search for longer text to narrow it down.]")
    return "\n".join(shown) or f"No file holds {text!r}."


def _shortened(line: str, limit: int) -> str:
    if len(line) <= limit:
        return line
    return f"{line[:limit]} [{len(line) - limit:,} more characters of this line left out]"
