"""The two jobs. Each starts by running the tests once, with line tracing."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..channel import Channel
from ..project.clashes import Clashes
from ..project.install import install
from ..testing.failures import describe
from ..testing.load_tests import LoadTests
from ..testing.selection import Selection
from ..testing.session import run_pytest
from ..testing.unrun import UnrunTests
from .screening import Screening
from .spectrum import Spectrum

_MAX_SUSPECTS = 100


def locate_fault(channel: Channel, **tests: Any) -> None:
    def report(spectrum: Spectrum) -> None:
        for line, score in list(spectrum.scores.items())[:_MAX_SUSPECTS]:
            passing = sum(test.passed for test in spectrum.tests_at[line])
            channel.hold(
                "suspect", message=json.dumps([*line, score, len(spectrum.tests_at[line]) - passing, passing])
            )
        channel.flush()

    _trace_tests(channel, report, **tests)


def search_fixes(channel: Channel, start: int, settled: Sequence[int], **tests: Any) -> None:
    """After an earlier worker, `start` says where to go on, and `settled` which changes not to try again."""
    sys.dont_write_bytecode = True  # Many versions of a file have one size and one time.
    _trace_tests(channel, lambda spectrum: Screening(channel, spectrum).search(start, settled), **tests)


def _trace_tests(
    channel: Channel,
    then: Callable[[Spectrum], None],
    test_paths: Sequence[str],
    all_tests: bool,
    set_aside: Sequence[str],
    paths: Sequence[str],
    endless: Sequence[str],
    left_out: Sequence[str],
) -> None:
    selection = Selection((), test_paths, set_aside)
    Clashes(install())
    try:
        spectrum = Spectrum(channel, selection, paths, endless, left_out, then)
        more = [UnrunTests(channel, selection, all_tests)] if all_tests else []
        run_pytest(channel, ["--assert=plain", *selection.arguments()], spectrum, LoadTests(), *more)
    except BaseException as error:
        channel.send("aborted", message=describe(error))
