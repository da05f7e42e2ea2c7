"""Find and replace: strict to apply, generous to explain."""

import difflib
import re
import unicodedata
from bisect import bisect_left
from itertools import zip_longest

from pocket_agent.errors import ToolError
from pocket_agent.workspace.text import NEWLINE, TextFile, split_lines

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|:|\s?\|)", re.MULTILINE)
_LOOKALIKES = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010\u2013\u2014\u2212", "'''\"\"----")


def replace_text(file: TextFile, find: str, replace: str, *, replace_all: bool = False) -> str:
    """Only line endings are adapted. A fuzzy match would apply an edit that nobody wrote."""
    text, find, replace = (NEWLINE.sub("\n", each) for each in (file.text, find, replace))
    if not find:
        raise ToolError("find is empty. Quote the exact text to replace.")
    if find == replace:
        raise ToolError("find and replace are the same, so this edit would change nothing.")
    start = text.find(find)
    if start < 0:
        raise ToolError(f"find does not match {file.path}. {_explain_miss(text, find, replace)}")
    if not replace_all and text.find(find, start + 1) >= 0:
        raise ToolError(_explain_repeats(file.path, text, find))
    # Where the LF form of the text lacks a CR.
    dropped = [crlf.start() - earlier for earlier, crlf in enumerate(re.finditer("\r\n", file.text))]
    parts, done = [], 0
    for found in re.finditer(re.escape(find), text):
        start, end = (offset + bisect_left(dropped, offset) for offset in found.span())
        parts += [file.text[done:start], _with_endings_of(file, start, end, replace)]
        done = end
    return "".join([*parts, file.text[done:]])


def _with_endings_of(file: TextFile, start: int, end: int, text: str) -> str:
    """Lines that are replaced one for one keep their endings, even where the file mixes them."""
    endings = iter(NEWLINE.findall(file.text, start, end))
    return re.sub("\n", lambda _: next(endings, file.newline_at(start)), text)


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

    if lookalike := _explain_lookalike(text, find):
        cause = lookalike
    elif _LINE_NUMBER.match(find) and _squeezed(_LINE_NUMBER.sub("", find)) in _squeezed(text):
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


def _explain_lookalike(text: str, find: str) -> str:
    """Names the first character that keeps `find` from a place that looks just like it."""
    if text.isascii() and find.isascii():
        return ""
    plain, wanted = _plain(text), _plain(find)
    if not wanted or (at := plain.find(wanted)) < 0:
        return ""
    start = bisect_left(range(len(text)), True, key=lambda end: len(_plain(text[: end + 1])) > at)
    pairs = enumerate(zip_longest(text[start : start + len(find)], find, fillvalue=""))
    offset, (there, sent) = next((offset, pair) for offset, pair in pairs if pair[0] != pair[1])
    line = text.count("\n", 0, start + offset) + 1
    if unicodedata.combining(accent := text[start + offset + 1 : start + offset + 2] or " "):
        there += accent
    return (
        f"It differs in a character that is hard to see: line {line} has {_named(there)} where find has "
        f"{_named(sent)}. Send the file's character, or quote only the text beside it."
    )


def _plain(text: str) -> str:
    """As it looks: without the characters that take no room, and with one spelling for those alike."""
    decomposed = unicodedata.normalize("NFKD", text).translate(_LOOKALIKES)
    return re.sub("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]", "", decomposed)


def _named(characters: str) -> str:
    names = (f"U+{ord(each):04X} {unicodedata.name(each, '')}".strip() for each in characters)
    return " and ".join(names) or "nothing"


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
