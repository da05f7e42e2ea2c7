"""Find and replace: strict to apply, generous to explain."""

import difflib
import re

from pocket_agent.errors import ToolError
from pocket_agent.workspace.text import NEWLINE, TextFile, split_lines

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|:|\s?\|)", re.MULTILINE)


def replace_once(file: TextFile, find: str, replace: str) -> str:
    """Only line endings are adapted. A fuzzy match would apply an edit that nobody wrote."""
    text, find, replace = (NEWLINE.sub("\n", each) for each in (file.text, find, replace))
    if not find:
        raise ToolError("find is empty. Quote the exact text to replace.")
    if find == replace:
        raise ToolError("find and replace are the same, so this edit would change nothing.")
    start = text.find(find)
    if start < 0:
        raise ToolError(f"find does not match {file.path}. {_explain_miss(text, find, replace)}")
    if text.find(find, start + 1) >= 0:
        raise ToolError(_explain_repeats(file.path, text, find))
    start, end = _real_offset(file.text, start), _real_offset(file.text, start + len(find))
    # Lines that are replaced one for one keep their endings, even where the file mixes them.
    endings = iter(NEWLINE.findall(file.text, start, end))
    adapted = re.sub("\n", lambda _: next(endings, file.newline_at(start)), replace)
    return file.text[:start] + adapted + file.text[end:]


def _real_offset(original: str, offset: int) -> int:
    """Where an offset into the LF form of a text falls in the text itself."""
    for crlf in re.finditer("\r\n", original):
        if crlf.start() >= offset:
            break
        offset += 1
    return offset


def _explain_repeats(path: str, text: str, find: str) -> str:
    starts = [match.start() for match in re.finditer(f"(?={re.escape(find)})", text)]
    lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:10])
    more = ", ..." if len(starts) > 10 else ""
    return (
        f"find matches {path} {len(starts)} times (lines {lines}{more}). "
        "Add a neighbouring line to make it unique."
    )


def _explain_miss(text: str, find: str, replace: str) -> str:
    def matches_without(pattern: str) -> bool:
        wanted = re.sub(pattern, "", find, flags=re.MULTILINE)
        return bool(wanted.strip()) and wanted in re.sub(pattern, "", text, flags=re.MULTILINE)

    if _LINE_NUMBER.match(find) and _squeezed(_LINE_NUMBER.sub("", find)) in _squeezed(text):
        cause = "It holds line numbers from read_file, which are not part of the file."
        find = _LINE_NUMBER.sub("", find)
    elif matches_without(r"[ \t]+$"):
        cause = "It differs in trailing space."
    elif matches_without(r"^[ \t]+"):
        cause = "Its indentation differs" + (": the file has tabs." if "\n\t" in f"\n{text}" else ".")
    elif matches_without(r"\s+"):
        cause = "Its whitespace differs."
    elif replace.strip() and replace in text:
        cause = "The replacement is already there, so this edit may be already applied."
        find = replace
    else:
        cause = "Read the file again and copy the text exactly."
    return cause + _closest_lines(text, find)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _closest_lines(text: str, find: str) -> str:
    lines = [line[:200] for line in split_lines(text)]
    wanted = [line.strip()[:200] for line in find.strip("\n").split("\n")]
    anchor = max(wanted, key=len)
    stripped = [line.strip() for line in lines]
    # Comparing is slow, and a file can have 100,000 lines.
    similar = difflib.get_close_matches(anchor, stripped[:5000], n=1, cutoff=0.4)
    holding = (index for index, line in enumerate(stripped) if anchor in line)
    at = next(holding, stripped.index(similar[0]) if similar else None)
    if at is None or not anchor:
        return ""
    first = max(0, at - wanted.index(anchor))
    quoted = enumerate(lines[first : first + min(len(wanted), 12)], first + 1)
    return " The closest lines are:\n" + "\n".join(f"{number:>4}\t{line}" for number, line in quoted)
