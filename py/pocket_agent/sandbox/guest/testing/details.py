"""What `pytest -vv --showlocals` would add to a failure. A model cannot pass those options."""

import difflib
import pprint
import re
from itertools import takewhile
from traceback import walk_tb
from types import FunctionType, ModuleType

from _pytest._io.saferepr import saferepr

from ..channel import ROOT
from .failures import MAX_HEADLINE, clip, describe

SEE_MORE = "Run this test alone to see more."

_MAX_FULL_LENGTH = 7000
_MAX_WIDTH = 300
_MAX_LINES = 2000
_MAX_LOCALS = 20


def explain(error: BaseException, compared: tuple[object, object] | None, *, in_full: bool) -> str:
    """`compared` are the two sides of the last `==` that failed in an assert."""
    message = error.args[0] if isinstance(error, AssertionError) and error.args else ""
    message = message if isinstance(message, str) else ""
    # pytest's own diff can end before the first wrong value, and shortens the values in it.
    is_cut = bool(re.search(r"Full output truncated|maxDiff|\n .*\w\.\.\.\w.*!=", message))
    lines = _diff(*compared) if compared and "assert " in message and (in_full or is_cut) else []
    headline = ""
    if lines:
        message = re.sub(r"(?m)^  (?! ?\+ +(where|and) ).*\n?", "", message).rstrip()
        text = "\n".join(lines)
        text = clip(text, _MAX_FULL_LENGTH) if in_full else "\n".join(lines[:9])[:1000]
        headline = f"{clip(message, MAX_HEADLINE)}\n{text}"
        is_cut = text != "\n".join(lines)
    if in_full:
        return "\n".join([describe(error, _MAX_FULL_LENGTH, headline), *_local_variables(error)])
    return describe(error, headline=headline) + f"\n{SEE_MORE}" * is_cut


def _diff(left: object, right: object) -> list[str]:
    """Only the lines that differ and those around them, so the first wrong value is never far down."""
    try:
        old, new = _lines(right), _lines(left)  # As pytest has it: what is expected is taken away.
    except Exception:
        return []
    if len(old) == len(new) == 1:
        return []
    alike = sum(takewhile(bool, map(str.__eq__, old, new)))
    skipped = max(0, alike - 2)
    end = skipped + _MAX_LINES
    hunks = list(difflib.unified_diff(old[skipped:end], new[skipped:end], lineterm="", n=2))[3:]
    lines = ["..." if line.startswith("@@") else line for line in hunks]
    rest = ["... (the rest was not compared)"] if old[end:] or new[end:] else []
    return lines and [f"Diff (- right, + left), from line {skipped + 1}:", *lines, *rest]


def _lines(value: object) -> list[str]:
    if isinstance(value, str | bytes):
        lines = [repr(line) for line in value.splitlines(keepends=True)]
    else:
        lines = pprint.pformat(value, width=80).split("\n")
    return [line[at : at + _MAX_WIDTH] for line in lines for at in range(0, len(line), _MAX_WIDTH)]


def _local_variables(error: BaseException) -> list[str]:
    """Those of the test, and of the project's two innermost calls."""
    frames = [
        frame
        for frame, _ in walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith(f"{ROOT}/") and frame.f_code.co_name != "<module>"
    ]
    lines = []
    for frame in dict.fromkeys(frames[:1] + frames[-2:]):
        values = [
            f"    {name} = {saferepr(value, 400)}"
            for name, value in frame.f_locals.items()
            if name.isidentifier() and not isinstance(value, ModuleType | FunctionType)
        ]
        more = [f"    ... and {len(values) - _MAX_LOCALS} more"] if values[_MAX_LOCALS:] else []
        lines += values and [f"Locals in {frame.f_code.co_name}:", *values[:_MAX_LOCALS], *more]
    return lines
