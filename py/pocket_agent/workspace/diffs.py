"""Where two versions of a file differ, in time that is linear in their size.

A shortest diff takes quadratic time to find. This one follows both versions while they agree, and where they
part it goes on at the nearest place where they agree again.
"""

import heapq
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Generic, NamedTuple, TypeVar

Line = TypeVar("Line", str, bytes)
Items = tuple[Hashable, ...] | str | bytes

_CONTEXT = 3
# How many lines must agree, pass by pass. Long runs come first, since a blank line or two agree anywhere.
_RUNS = (256, 32, 8, 3, 1)
# Further into a change than this, it is searched in two strides, which line up once in 59 * 61 items.
_NEAR, _STRIDES = 20_000, (59, 61)


class Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


@dataclass(frozen=True)
class Hunk(Generic[Line]):
    span: Change
    parts: list[tuple[list[Line], list[Line], list[Line]]]
    """Lines that stay, then those removed after them, then those added."""


def hunks(old: list[Line], new: list[Line]) -> Iterator[Hunk[Line]]:
    """As in a unified diff: changes that lie close together, with the lines around them."""
    groups: list[list[Change]] = []
    for change in changed_lines(old, new):
        if groups and change.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    for group in groups:
        above, below = min(_CONTEXT, group[0].old_start), min(_CONTEXT, len(old) - group[-1].old_end)
        top = shown = group[0].old_start - above
        parts = []
        for start, end, first, last in group:
            parts.append((old[shown:start], old[start:end], new[first:last]))
            shown = end
        parts.append((old[shown : shown + below], [], []))
        yield Hunk(Change(top, shown + below, group[0].new_start - above, group[-1].new_end + below), parts)


def byte_lines(data: bytes) -> list[bytes]:
    """To git only LF ends a line. A CR is one more byte of it."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def changed_bytes(old: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each stretch of `old` that `new` replaces, in order: its start, its end, and what takes its place."""
    # Trimmed first, since a file can have 100,000 lines, or be one line of megabytes.
    head = alike(old, new)
    tail = alike(old[head:][::-1], new[head:][::-1])
    old_lines, new_lines = (byte_lines(data[head : len(data) - tail]) for data in (old, new))
    starts = list(accumulate(map(len, old_lines), initial=head))
    for start, end, first, last in changed_lines(old_lines, new_lines):
        yield starts[start], starts[end], b"".join(new_lines[first:last])


def changed_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    return changed_spans(tuple(old), tuple(new), _RUNS)


def changed_spans(old: Items, new: Items, runs: Sequence[int]) -> list[Change]:
    """In order. Each pass splits the changes of the one before, where so many items in a row agree."""
    changes = [Change(0, len(old), 0, len(new))]
    for run in runs:
        changes = [
            Change(start + part[0], start + part[1], first + part[2], first + part[3])
            for start, end, first, last in changes
            for part in _split(old[start:end], new[first:last], run)
        ]
    return changes


def _split(old: Items, new: Items, run: int) -> Iterator[Change]:
    head, tail = alike(old, new), alike(old[::-1], new[::-1])
    # Where the two overlap, the longer one stays whole, as in difflib.
    tail = tail if tail > head else min(tail, len(old) - head, len(new) - head)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    old_at = new_at = min(head, len(old), len(new))
    while old_at < len(old) or new_at < len(new):
        old_end, new_end = _next_agreement(old, new, old_at, new_at, run)
        yield Change(old_at, old_end, new_at, new_end)
        same = alike(old, new, old_end, new_end)
        old_at, new_at = old_end + same, new_end + same


def _next_agreement(old: Items, new: Items, old_at: int, new_at: int, run: int) -> tuple[int, int]:
    """The nearest places from which `run` items agree, or else the ends. It costs as much as it skips."""
    sides, starts, left = (old, new), (old_at, new_at), (len(old) - old_at, len(new) - new_at)
    seen: tuple[dict[int, list[int]], ...] = {}, {}
    reach = max(left) - run + 1 if min(left) >= run else 0
    far = heapq.merge(*(range(_NEAR, reach, stride) for stride in _STRIDES))
    for distance in chain(range(min(reach, _NEAR)), far):
        for side, other in (0, 1), (1, 0):
            if distance + run > left[side]:
                continue
            here = starts[side] + distance
            key = hash(items := sides[side][here : here + run])
            if places := seen[other].get(key):
                # Repeated text agrees at many places. The best leaves as much of one side as of the other.
                best = len(sides[other]) - (left[side] - distance)
                there = min((abs(place - best), place) for place in places)[1]
                if items == sides[other][there : there + run]:
                    return (there, here) if side else (here, there)
            seen[side].setdefault(key, []).append(here)
    return len(old), len(new)


def alike(first: Sequence[object], second: Sequence[object], first_at: int = 0, second_at: int = 0) -> int:
    """How many items are the same from these places on. Slices compare far faster than a loop does."""
    most, count, step = min(len(first) - first_at, len(second) - second_at), 0, 1
    while step := min(step, most - count):
        one, two = first_at + count, second_at + count
        if first[one : one + step] == second[two : two + step]:
            count, step = count + step, step * 2
        else:
            most, step = count + step - 1, step // 2
    return count
