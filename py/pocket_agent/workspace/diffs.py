"""Where two versions of a file differ, in lines and in bytes."""

import difflib
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

# difflib compares every pair of equal lines. Past this many, one large hunk is the better deal.
_MOST_LINE_PAIRS = 5_000_000


class Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def byte_lines(data: bytes) -> list[bytes]:
    """To git only LF ends a line. A CR is one more byte of it."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def lines_alike(first: Sequence[object], second: Sequence[object]) -> int:
    """How many lines are the same before the first that differs."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def changed_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    head = lines_alike(old, new)
    tail = lines_alike(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = Counter(new)
    if sum(counts[line] for line in old) > _MOST_LINE_PAIRS:
        return [Change(head, head + len(old), head, head + len(new))]
    return [
        Change(*(head + line for line in lines))
        for kind, *lines in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def changed_bytes(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each stretch of `old` that `new` replaces, in order: its start, its end, and what takes its place."""
    # Trimmed first, since a file can have 100,000 lines, or be one line of megabytes.
    head = _bytes_alike(old, new)
    tail = _bytes_alike(old[head:][::-1], new[head:][::-1])
    old_lines, new_lines = (byte_lines(data[head : len(data) - tail]) for data in (old, new))
    starts = list(accumulate(map(len, old_lines), initial=head))
    for change in changed_lines(old_lines, new_lines):
        yield (
            starts[change.old_start],
            starts[change.old_end],
            b"".join(new_lines[change.new_start : change.new_end]),
        )


def _bytes_alike(first: bytes, second: bytes) -> int:
    view = memoryview(second)
    return bisect_left(range(len(second)), True, key=lambda at: not first.startswith(view[: at + 1]))
