"""Find and replace: strict to apply, generous to explain."""

import difflib
import heapq
import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, pairwise, zip_longest

from pocket_agent.errors import ToolError
from pocket_agent.workspace.text import NEWLINE, TextFile, split_lines, unix_newlines

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|:|\s?\|)", re.MULTILINE)
_LOOKALIKES = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010\u2013\u2014\u2212", "'''\"\"----")
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")


def replace_text(file: TextFile, find: str, replace: str, *, replace_all: bool = False) -> str:
    """Only line endings are adapted. A fuzzy match would apply an edit that nobody wrote."""
    text, find, replace = (unix_newlines(each) for each in (file.text, find, replace))
    if not find:
        raise ToolError("find is empty. Quote the exact text to replace.")
    if find == replace:
        raise ToolError("find and replace are the same, so this edit would change nothing.")
    start = text.find(find)
    if start < 0:
        raise ToolError(f"find does not match {file.path}. {_explain_miss(text, find, replace)}")
    if not replace_all and text.find(find, start + 1) >= 0:
        raise ToolError(_explain_repeats(file.path, text, find))
    if "\r" not in file.text:
        return text.replace(find, replace)
    kept = text.split(find)
    endings = _endings(file, kept, find.count("\n"), replace.count("\n"))
    lines = zip_longest(replace.join(kept).split("\n"), endings, fillvalue="")
    return "".join(line + ending for line, ending in lines)


def _endings(file: TextFile, kept: list[str], taken: int, given: int) -> list[str]:
    """Lines that are replaced one for one keep their endings, even where the file mixes them."""
    old = [*NEWLINE.findall(file.text), file.newline_at(0)]
    new, done = [], 0
    for part in kept[:-1]:
        line = done + part.count("\n")
        new += old[done : line + min(taken, given)] + [old[line]] * (given - taken)
        done = line + taken
    return new + old[done:-1]


def _places(text: str, find: str) -> Iterator[int]:
    """Also those that overlap. Where `find` repeats itself, only what each place adds is compared."""
    at, step = text.find(find), len(find) + 1
    while at >= 0:
        yield at
        if step > len(find) or not text.startswith(find[-step:], at + len(find)):
            step = text.find(find, at + 1) - at
        at += step


def _explain_repeats(path: str, text: str, find: str) -> str:
    starts = list(_places(text, find))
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
    elif matches_without(r"(?<![ \t])[ \t]+$"):  # Or else each space of a row would start a search.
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
    # Character by character, since normalising a row of accents takes quadratic time.
    looks = {ord(character): _plain(character) for character in {*text, *find}}
    plain, wanted = text.translate(looks), find.translate(looks)
    if not wanted or (at := plain.find(wanted)) < 0:
        return ""
    ends = accumulate(len(looks[ord(character)]) for character in text)
    start = next(index for index, end in enumerate(ends) if end > at)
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
    return _INVISIBLE.sub("", unicodedata.normalize("NFKD", text).translate(_LOOKALIKES))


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
    at = next((index for index, line in enumerate(stripped) if anchor in line), None)
    if at is None and (similar := _most_similar(anchor, stripped[:5000])):
        at = stripped.index(similar[0])
    if at is None or not anchor:
        return ""
    first = max(0, at - wanted.index(anchor))
    quoted = enumerate(lines[first : first + min(len(wanted), 12)], first + 1)
    return " The closest lines are:\n" + "\n".join(f"{number:>4}\t{line}" for number, line in quoted)


def _most_similar(anchor: str, lines: list[str]) -> list[str]:
    """difflib can take a tenth of a second for one line, so it only judges the likeliest."""
    wanted = set(pairwise(anchor))

    def likeness(line: str) -> float:
        pairs = set(pairwise(line))
        return len(pairs & wanted) / (len(pairs | wanted) or 1)

    likeliest = heapq.nlargest(10, dict.fromkeys(lines), key=likeness)
    return difflib.get_close_matches(anchor, likeliest, n=1, cutoff=0.4)
