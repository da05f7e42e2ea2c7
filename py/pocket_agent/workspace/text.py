"""Between a file's bytes and its text, without losing a byte on the way back."""

import codecs
import io
import json
import re
import tokenize
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from pocket_agent.errors import InputError, ToolError
from pocket_agent.json_text import well_formed
from pocket_agent.workspace.diffs import changed_lines

NEWLINE = re.compile(r"\r\n|\r|\n")

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufff9-\ufffb"
# Unicode's Default_Ignorable_Code_Point, which `re` and `unicodedata` lack. It has the bidi controls.
_IGNORABLE = (
    r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_HIDDEN = re.compile(f"[{_CONTROLS}{_IGNORABLE}]")


@dataclass(frozen=True)
class TextFile:
    path: str
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def decode(cls, path: str, data: bytes) -> "TextFile":
        """Read UTF-8, or what a byte order mark or Python's `# coding:` line declares. Never guess."""
        if is_binary(data):
            raise ToolError(f"{path} is a binary file ({len(data):,} bytes), so it has no text to edit.")
        mark, encoding = _declared(path, data)
        try:
            text = data[len(mark) :].decode(encoding)
            if mark + text.encode(encoding) == data:
                return cls(path, text, encoding, mark)
        except (ValueError, LookupError):
            pass
        raise ToolError(
            f"{path} is not valid {encoding}, so an edit could damage it. A person can convert it to UTF-8."
        )

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise ToolError(
                f"{self.path} is encoded as {self.encoding}, which cannot hold {character}. "
                "Write it as an escape sequence."
            ) from None

    def rewrite(self, text: str) -> bytes:
        """The file with `text` as its content. Every line that stays keeps its own ending."""
        old = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self.text)
        new = re.findall(r"[^\n]*\n|[^\n]+", unix_newlines(text))
        starts = list(accumulate(map(len, old), initial=0))
        parts, done = [], 0
        for start, end, first, last in changed_lines([unix_newlines(line) for line in old], new):
            added = "".join(new[first:last]).replace("\n", self.newline_at(starts[start]))
            parts += [*old[done:start], added]
            done = end
        return self.encode("".join(parts + old[done:]))

    def newline_at(self, offset: int) -> str:
        """The line ending in use at this place: files with mixed endings exist."""
        found = NEWLINE.search(self.text, offset) or NEWLINE.search(self.text)
        return found.group() if found else "\n"


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000] and not data.startswith(tuple(_MARKS))


def display_text(path: str, data: bytes) -> str:
    """Text for reading only: no mark, and bytes that do not decode are replaced."""
    mark, encoding = _declared(path, data)
    try:
        return well_formed(data[len(mark) :].decode(encoding, "replace"))
    except (ValueError, LookupError):
        return data.decode("utf-8", "replace")


def plain_text(path: str, data: bytes | None) -> str:
    """Text to search in: as `display_text`, with one kind of line ending."""
    return unix_newlines(display_text(path, data or b""))


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def same_but_for_newlines(one: bytes, other: bytes) -> bool:
    return not is_binary(one) and with_lf(one) == with_lf(other)


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them: `str.splitlines` also splits at form feeds and U+2028."""
    lines = NEWLINE.split(text)
    return lines if lines[-1] else lines[:-1]


def reveal(text: str) -> str:
    """Spell out characters that could hide or reorder what a reviewer reads."""
    return _HIDDEN.sub(lambda found: ascii(found.group())[1:-1], text)


def decode_text(data: bytes, what: str) -> str:
    """For the product's own files, such as a policy: UTF-8, or what a byte order mark says."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{what} is not in UTF-8, at line {line}. Save it as UTF-8.") from None


def _declared(path: str, data: bytes) -> tuple[bytes, str]:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return mark, encoding
    if path.endswith((".py", ".pyi", ".pyw")):
        # Before Python 3.14, tokenize wants those lines in UTF-8, although Python itself does not.
        lines = (line.decode("latin-1").encode() for line in io.BytesIO(data))
        with suppress(SyntaxError):  # Python cannot run the file, but an edit may mend that.
            return b"", tokenize.detect_encoding(lines.__next__)[0]
    return b"", "utf-8"


def excerpt(code: str, most: int = 120) -> str:
    """The first line of some code, to quote in a message."""
    shown = code.strip().partition("\n")[0][:most]
    return reveal(shown) + "..." * (shown != code.strip())


def clip(text: str, limit: int, advice: str = "") -> str:
    """Keep the start and the end: an error's cause is in one or the other."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    cut = f"{len(text) - head - tail:,} characters left out{advice and '. '}{advice}"
    return f"{text[:head]}\n[... {cut} ...]\n{text[-tail:]}"


def listed(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
