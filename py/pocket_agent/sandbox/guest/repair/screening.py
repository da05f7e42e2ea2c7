"""Tries thousands of changes in one pytest session. What passes here, the runner confirms in a real run."""

import json
import math
import time
from collections.abc import Collection, Sequence

from ..channel import Channel
from ..platform.alarm import CutShort
from .candidates import Candidate, candidates
from .patching import Patcher
from .spectrum import Result, Spectrum, Test
from .templates.scope import REMOVAL

_STEPS, _MANY_STEPS = 5000, 300_000
"""Beyond five times what the test took before."""
_PROBES, _MANY_PROBES = 3, 20
"""A change that passes none of so many failing tests is given up."""
_SECONDS_FOR_MORE = 1.5
_ALTERNATIVE_FACTOR = 2.5
"""Once a test has its fix, changes with up to this multiple of its rank are still tried for it."""


class Screening:
    def __init__(self, channel: Channel, spectrum: Spectrum) -> None:
        self._channel, self._spectrum = channel, spectrum
        self._patcher = Patcher(spectrum.state)
        tests = (test for test in spectrum.tests if test.name.partition("::")[0] not in spectrum.paths)
        self._test_files = {str(test.node.path) for test in tests}
        self._undecided: set[Candidate] = set()
        """A longer look might yet show that these fix a test."""
        self._deadline = math.inf
        self._fixed_at: dict[Test, float] = {}
        self._repeats: dict[tuple[Test, bool], bool] = {}
        """Whether a passing test passes again by itself on unchanged code, with a reload or without."""

    def search(self, start: int, settled: Collection[int]) -> None:
        """A quick pass, and a thorough one if that finds nothing. `start` counts through both."""
        has_found = False
        queue = candidates(self._spectrum)
        self._undecided.update(queue[:start])
        self._channel.send("planned", message=str(len(queue)))
        for number in range(start, 2 * len(queue)):
            thorough, index = divmod(number, len(queue))
            candidate = queue[index]
            if time.monotonic() > self._deadline or (has_found and number == len(queue)):
                break
            is_decided = index in settled or (thorough and candidate not in self._undecided)
            if is_decided or self._is_outranked(candidate):
                continue
            self._channel.send("trying", message=str(number))
            if fixed := self._try(candidate, bool(thorough)):
                has_found = True
                self._report(candidate, fixed)
                if len(fixed) == len(candidate.place.failing) and candidate.change.cost < REMOVAL:
                    self._set_deadline(candidate, fixed)
        self._channel.send("ended")

    def _set_deadline(self, candidate: Candidate, fixed: list[Test]) -> None:
        """For alternatives. While tests are left red, also for a change that fixes more, or another bug."""
        self._fixed_at = dict.fromkeys(fixed, candidate.rank) | self._fixed_at
        now, is_all = time.monotonic(), len(self._fixed_at) == len(self._spectrum.failing)
        more = (now - self._spectrum.began) * (0.5 if is_all else 4)
        self._deadline = min(self._deadline, now + max(_SECONDS_FOR_MORE, more))

    def _is_outranked(self, candidate: Candidate) -> bool:
        return all(
            candidate.rank > _ALTERNATIVE_FACTOR * self._fixed_at.get(test, math.inf)
            for test in candidate.place.failing
        )

    def _try(self, candidate: Candidate, thorough: bool) -> list[Test]:
        """The tests that it fixes, if it breaks none."""
        failing, steps = _varied(candidate.place.failing), _MANY_STEPS if thorough else _STEPS
        probes = failing[: _MANY_PROBES if thorough else _PROBES]
        results = self._run(
            candidate, probes, steps, until=("passed", "cut short") if thorough else ("passed",)
        )
        if "passed" not in results:
            if "cut short" in results or (results and failing[len(probes) :]):
                self._undecided.add(candidate)
            return []
        if self._breaks_a_test(candidate):
            return []
        failing.sort(key=candidate.place.failing.index)  # A test may count on the one before it.
        found = dict(zip(failing, self._run(candidate, failing, steps), strict=False))
        slow = [test for test, result in found.items() if result == "cut short"]
        steps = _MANY_STEPS * (1 if "failed" in found.values() else 10)
        found |= zip(slow, self._run(candidate, slow, steps, until=("cut short",)), strict=False)
        return [test for test, result in found.items() if result == "passed"]

    def _breaks_a_test(self, candidate: Candidate) -> bool:
        """Those that have caught a change before go first. Very long ones are left to the runner."""
        on_import = candidate.place.on_import
        passing = (test for test in candidate.place.tests if test.passed and test.steps < _MANY_STEPS)
        tests = [test for test in passing if self._repeats.get((test, on_import), True)]
        tests.sort(key=lambda test: ((test, on_import) not in self._repeats, test.steps))
        while tests and (results := self._run(candidate, tests, _STEPS, until=("failed", "cut short"))):
            if results[-1] == "passed":
                break
            test, tests = tests[len(results) - 1], tests[len(results) :]
            if results[1:] and self._run(candidate, [test], _STEPS) == ["passed"]:
                continue  # It was spoilt by a test that normally comes after it.
            if (key := (test, on_import)) not in self._repeats:
                self._repeats[key] = self._run(candidate.control, [test], _STEPS) == ["passed"]
            if self._repeats[key]:
                return True
        return False

    def _run(
        self, candidate: Candidate, tests: Sequence[Test], steps: int, until: Collection[str] = ()
    ) -> list[Result]:
        """No results, if the changed code does not load."""
        place, spectrum, results = candidate.place, self._spectrum, list[Result]()
        splice, unused = candidate.change.splice, self._test_files - {str(test.node.path) for test in tests}
        patch = self._patcher.applied(place.source, place.statement, splice, place.on_import, unused)
        try:
            with spectrum.meter.limited(_MANY_STEPS), patch:
                for test in tests:
                    results.append(spectrum.run(test.node, steps + 5 * test.steps))
                    if results[-1] in until:
                        break
        except (Exception, SystemExit, CutShort):
            return []
        return results

    def _report(self, candidate: Candidate, fixed: list[Test]) -> None:
        source, change = candidate.place.source, candidate.change
        start, end = source.lines_around(change.splice)
        fields = [source.path, start, end, source.changed(change.splice, start, end), change.why]
        order = [change.cost >= REMOVAL, len(fixed) < len(candidate.place.failing), candidate.rank]
        self._channel.send("fix", message=json.dumps([*fields, *order]), names=[test.name for test in fixed])


def _varied(tests: list[Test]) -> list[Test]:
    """The quickest first, but one case of each test before a second of any."""
    quickest = sorted(tests, key=lambda test: test.steps)
    firsts = {test.node.nodeid.partition("[")[0]: test for test in reversed(quickest)}
    return sorted(quickest, key=lambda test: firsts[test.node.nodeid.partition("[")[0]] is not test)
