"""Short descriptions of exceptions, written for a model to read and the same from one run to the next.

pytest's own formatting parses the source of every frame, which can take longer than a test's time limit.
"""

import doctest
import linecache
import re
from collections.abc import Iterator
from itertools import groupby
from traceback import walk_tb

import pytest
from _pytest.config import ConftestImportFailure
from _pytest.doctest import MultipleDoctestFailures
from _pytest.pathlib import ImportPathMismatchError

from ..channel import ROOT
from ..platform.browser import lacking
from ..platform.refusals import needs

MAX_HEADLINE = 1200
MAX_FRAMES = 8
MAX_CAUSES = 3
MAX_WRAPPED = 40

# Nobody who reads these messages can follow it.
_OPTIONS_ADVICE = (
    r"\n\s*Use -v to get more diff|, use '?-vv?'? to show|\n\s*\.\.\.Full output truncated.*"
    r"| Set self\.maxDiff to None to see it\."
)


def describe(error: BaseException, limit: int = MAX_HEADLINE, headline: str = "") -> str:
    """What went wrong, with its values, and then where: the innermost frame is last."""
    chain = list(causes(error))[:MAX_CAUSES]
    if isinstance(error, MultipleDoctestFailures):
        chain = chain[1:]
    headlines = [(each is error and headline) or clip(_headline(each), limit) for each in chain]
    descriptions = ["\n".join([text, *_places(each)]) for text, each in zip(headlines, chain, strict=True)]
    return tidy("\nCaused by: ".join(descriptions))


def unsupported(error: BaseException) -> str:
    """Why no browser can get past this error, if none can."""
    return (what := lack_behind(error)) and needs(what)


def lack_behind(error: BaseException) -> str:
    errors = list(causes(error))
    for each in errors:
        # A library may wrap the error in one of its own, and hide the first with `from None`.
        for inner in (each.__cause__, each.__context__, *each.args):
            if (
                isinstance(inner, BaseException)
                and len(errors) < MAX_WRAPPED
                and id(inner) not in map(id, errors)
            ):
                errors.append(inner)
    return next(filter(None, map(lacking, errors)), "")


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and what led to it, without pytest's own wrappers."""
    current: BaseException | None = error
    for _ in range(20):
        if isinstance(current, ConftestImportFailure):
            current = current.cause
        elif isinstance(current, pytest.Collector.CollectError) and current.__cause__:
            current = current.__cause__
        if current is None:
            return
        yield current
        match current:
            case MultipleDoctestFailures(failures=[first, *_]) | BaseExceptionGroup(exceptions=(first, *_)):
                current = first
            case doctest.UnexpectedException():
                current = current.exc_info[1]
            case _:
                current = current.__cause__ or (None if current.__suppress_context__ else current.__context__)


def project_frames(error: BaseException) -> list[tuple[str, int, str]]:
    return [
        (frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith(f"{ROOT}/")
    ]


def tidy(text: str) -> str:
    return re.sub(r"(?<= at )0x[0-9a-f]+", "0x...", text).replace(f"{ROOT}/", "")


def clip(text: str, limit: int, advice: str = "") -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 3 // 4], text[-limit // 4 :]
    return f"{head}\n... ({len(text) - limit:,} characters left out) ...{advice and ' '}{advice}\n{tail}"


def _headline(error: BaseException) -> str:
    kind = type(error).__name__
    match error:
        case SyntaxError(msg=str(message)):
            return f"{kind}: {message}"
        case RecursionError() if _is_stack_overflow(error):
            return "RecursionError: maximum recursion depth exceeded"
        case ImportPathMismatchError(args=(name, first, second)):
            return (
                f"{first} and {second} are both imported as `{name}`. "
                "Rename one, or put an __init__.py beside each."
            )
        case MemoryError():
            return "MemoryError: the sandbox has 1 GiB of memory, and this needed more."
        case doctest.DocTestFailure(example=example, got=got):
            return f"Doctest failed: {example.source}Expected: {example.want.rstrip()}\nGot: {got.rstrip()}"
        case doctest.UnexpectedException(example=example):
            return f"Doctest raised an exception: {example.source.rstrip()}"
        case pytest.FixtureLookupError():
            return error.formatrepr().errorstring.split("\n available")[0].strip()
    try:
        text = "\n".join([str(error), *getattr(error, "__notes__", ())]).strip()
    except Exception:
        text = "(its message could not be read)"
    if isinstance(error, AssertionError):
        text = re.sub(_OPTIONS_ADVICE, "", text)
        if text.startswith("assert "):
            return re.sub(r"\n\s*(?=\n)", "", text)
    return f"{kind}: {text}" if text else kind


def _is_stack_overflow(error: RecursionError) -> bool:
    """How deep such a one got differs from run to run, so no description of it gives sizes or counts."""
    return str(error).startswith("Stack overflow")


def _places(error: BaseException) -> list[str]:
    frames = project_frames(error)
    match error:
        case SyntaxError(filename=str(path), lineno=int(line)) if path.startswith(ROOT):
            frames.append((path, line, "<module>"))
        case RecursionError() if _is_stack_overflow(error):
            frames = list(dict.fromkeys(frames))
        case doctest.DocTestFailure() | doctest.UnexpectedException():
            line = (error.test.lineno or 0) + error.example.lineno + 1
            return [f"{error.test.filename}:{line} in {error.test.name}"]
    places = []
    for (path, line, function), repeats in groupby(frames):
        count = len(list(repeats))
        places.append((f"{path}:{line} in {function}", path, line, f" ({count} times)" if count > 1 else ""))
    if len(places) > MAX_FRAMES:
        places[2 : 2 - MAX_FRAMES] = [(f"... {len(places) - MAX_FRAMES} more frames", "", 0, "")]
    return [
        f"{place}{times}: {linecache.getline(path, line).strip()[:160]}".removesuffix(": ")
        for place, path, line, times in places
    ]
