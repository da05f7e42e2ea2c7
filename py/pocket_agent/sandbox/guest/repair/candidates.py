"""Which changes are tried, and in what order: the most plausible, at the most suspicious places."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from ..channel import ROOT
from .source import Function, Source, Splice, own_nodes
from .spectrum import Spectrum, Test
from .templates import changes
from .templates.scope import Change, Scope

_MAX_LINES = 400
_MAX_PLACES = 200
_IN_A_TRACEBACK, _EXPLAINS_ALL = 1.2, 1.6
"""Factors on a line's score. Only a line that every failing test runs can be the one bug behind them all."""
_NAMED, _UNNAMED = 0.9, 0.3
"""No test runs what runs on import. It gets this share of the score of a line that names it, or of any."""


@dataclass(frozen=True, eq=False)
class Place:
    source: Source
    statement: ast.stmt
    score: float
    tests: list[Test]
    """Those that a change here can affect."""
    on_import: bool

    @cached_property
    def failing(self) -> list[Test]:
        return [test for test in self.tests if not test.passed]


@dataclass(frozen=True, eq=False)
class Candidate:
    place: Place
    change: Change

    @property
    def rank(self) -> float:
        return self.change.cost / self.place.score**2

    @property
    def control(self) -> "Candidate":
        """It is applied in the same way, and changes nothing."""
        start = self.change.splice.start
        return Candidate(self.place, Change(0, "", Splice(start, start, "")))


def candidates(spectrum: Spectrum) -> list[Candidate]:
    found: dict[tuple[str, int, int, str], Candidate] = {}
    scopes: dict[ast.AST, Scope] = {}
    for place in sorted(_places(spectrum), key=lambda place: -place.score)[:_MAX_PLACES]:
        source = place.source
        owner = [source.tree, *source.functions_around(place.statement)][-1]
        if owner not in scopes:
            scopes[owner] = Scope(source, owner, spectrum.spellings)
        for change in sorted(changes(place.statement, scopes[owner]), key=lambda change: change.cost):
            start, end = source.lines_around(change.splice)
            if (text := source.changed(change.splice, start, end)) != source.text[start:end]:
                found.setdefault((source.path, start, end, text), Candidate(place, change))
    return sorted(found.values(), key=lambda candidate: candidate.rank)


def _places(spectrum: Spectrum) -> list[Place]:
    scores = dict(list(spectrum.scores.items())[:_MAX_LINES])
    for line in scores:
        if line in spectrum.in_tracebacks:
            scores[line] *= _IN_A_TRACEBACK
        if {*spectrum.failing} <= {*spectrum.tests_at[line]}:
            scores[line] *= _EXPLAINS_ALL
    places, on_import = [], []
    for source in _sources(spectrum, [path for path, _ in scores]):
        for statement in (node for node in source.parents if isinstance(node, ast.stmt)):
            lines = [(source.path, number) for number in _own_lines(statement)]
            if score := max(scores.get(line, 0) for line in lines):
                tests = dict.fromkeys(test for line in lines for test in spectrum.tests_at.get(line, ()))
                places.append(Place(source, statement, score, list(tests), on_import=False))
            elif spectrum.on_import.intersection(lines):
                on_import.append((source, statement))
    named: dict[str, Place] = {}
    for place in sorted(places, key=lambda place: place.score):
        functions = (function.name for function in place.source.functions_around(place.statement))
        named |= dict.fromkeys([*_names(place.statement, ast.Load), *functions], place)
    for alias in (node for _, statement in on_import for node in own_nodes(statement)):
        if isinstance(alias, ast.alias) and alias.asname in named:
            named.setdefault(alias.name, named[alias.asname])
    least, passing = _UNNAMED * max(scores.values(), default=1), [t for t in spectrum.tests if t.passed]
    for source, statement in reversed(on_import):
        names = [statement.name] if isinstance(statement, Function) else _names(statement, ast.Store)
        user = max((named[name] for name in names if name in named), key=lambda p: p.score, default=None)
        score, chosen = (_NAMED * user.score, user.failing + passing) if user else (least, spectrum.tests)
        places.append(Place(source, statement, score, chosen, on_import=True))
        named = dict.fromkeys(_names(statement, ast.Load) if user else (), places[-1]) | named
    return places


def _sources(spectrum: Spectrum, suspicious: list[str]) -> Iterator[Source]:
    """Also small modules that only ran on import, such as one of constants."""
    imported = sorted({path for path, _ in spectrum.on_import} & spectrum.paths)
    small = [path for path in imported if not suspicious or Path(ROOT, path).stat().st_size < 5000]
    for path in dict.fromkeys([*suspicious, *small[:20]]):
        with warnings.catch_warnings(action="ignore"):
            source = Source(path, decode_source(Path(ROOT, path).read_bytes()))
        yield source


def _own_lines(statement: ast.stmt) -> range:
    body = getattr(statement, "body", None) or [case.pattern for case in getattr(statement, "cases", ())]
    last = body[0].lineno - 1 if body else statement.end_lineno or 0
    return range(statement.lineno, max(statement.lineno, last) + 1)


def _names(statement: ast.stmt, context: type) -> list[str]:
    nodes = (node for node in own_nodes(statement) if isinstance(getattr(node, "ctx", None), context))
    return [name for node in nodes if (name := getattr(node, "id", None) or getattr(node, "attr", None))]
