"""Changes as a patch for `git apply`. It is made from bytes, so every encoding and line ending survives."""

import base64
import difflib
import hashlib
import re
import string
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import lines_alike

_CONTEXT = 3
# difflib compares every pair of equal lines. Past this many, one large hunk is the better deal.
_MOST_LINE_PAIRS = 5_000_000


class _Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def make_patch(before: Workspace, after: Workspace) -> bytes:
    """Paths are relative to the project's root. With no change, the patch is empty."""
    return b"".join(line for edit in after.changes_since(before) for line in _file_patch(edit))


def _file_patch(edit: Edit) -> Iterator[bytes]:
    old_name, new_name = _quoted(f"a/{edit.path}"), _quoted(f"b/{edit.path}")
    old, new = edit.before or b"", edit.after or b""
    yield b"diff --git %s %s\n" % (old_name, new_name)
    # A changed file gets no mode, so it keeps the one that it has at home.
    if edit.before is None:
        yield b"new file mode 100644\n"
    if edit.after is None:
        yield b"deleted file mode 100644\n"
    yield b"index %s..%s\n" % (_blob_id(edit.before), _blob_id(edit.after))
    if b"\0" in old or b"\0" in new:
        yield b"GIT binary patch\n"
        yield from _literal(new)
        yield from _literal(old)
    elif old or new:
        yield b"--- %s\n" % (b"/dev/null" if edit.before is None else old_name)
        yield b"+++ %s\n" % (b"/dev/null" if edit.after is None else new_name)
        old_lines, new_lines = _lines(old), _lines(new)
        for changes in _grouped(_changes(old_lines, new_lines)):
            yield from _hunk(changes, old_lines, new_lines)


def _quoted(path: str) -> bytes:
    name = path.encode()
    if re.fullmatch(rb'[^\x00-\x20"\\\x7f-\xff]+', name):
        return name
    return b'"%s"' % re.sub(rb'[\x00-\x1f"\\\x7f-\xff]', lambda byte: b"\\%03o" % ord(byte[0]), name)


def _blob_id(data: bytes | None) -> bytes:
    if data is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest().encode()


def _literal(data: bytes) -> Iterator[bytes]:
    """git's binary form: deflated, in base 85, with a letter for each line's length."""
    lengths = (string.ascii_uppercase + string.ascii_lowercase).encode()
    packed = zlib.compress(data)
    yield b"literal %d\n" % len(data)
    for start in range(0, len(packed), len(lengths)):
        chunk = packed[start : start + len(lengths)]
        yield b"%c%s\n" % (lengths[len(chunk) - 1], base64.b85encode(chunk, pad=True))
    yield b"\n"


def _lines(data: bytes) -> list[bytes]:
    """To git only LF ends a line. A CR is one more byte of it."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _changes(old: list[bytes], new: list[bytes]) -> list[_Change]:
    head = lines_alike(old, new)
    tail = lines_alike(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = Counter(new)
    if sum(counts[line] for line in old) > _MOST_LINE_PAIRS:
        return [_Change(head, head + len(old), head, head + len(new))]
    return [
        _Change(*(head + line for line in lines))
        for kind, *lines in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _grouped(changes: list[_Change]) -> list[list[_Change]]:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and change.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _hunk(changes: list[_Change], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    first, last = changes[0], changes[-1]
    above, below = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    yield b"@@ -%s +%s @@\n" % (
        _span(first.old_start - above, last.old_end + below),
        _span(first.new_start - above, last.new_end + below),
    )
    shown = first.old_start - above
    for change in changes:
        yield from _marked(b" ", old[shown : change.old_start])
        yield from _marked(b"-", old[change.old_start : change.old_end])
        yield from _marked(b"+", new[change.new_start : change.new_end])
        shown = change.old_end
    yield from _marked(b" ", old[shown : shown + below])


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
