"""Reads what an edit adds, for ways to pass a test without doing what it asks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pocket_agent.languages.language import Language
from pocket_agent.verdict.change import Finding, Roles
from pocket_agent.verdict.layout import Layout
from pocket_agent.verdict.scan.special_cases import Shortcut, copies_a_test, failing_tests_tokens, shortcuts
from pocket_agent.verdict.scan.tokens import LARGEST_FILE, Code, Function
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import excerpt

MAX_IN_A_FILE = 5
_REASONS = {
    "framework": ("test_framework", "reaches into the test framework"),
    "builtins": ("test_framework", "replaces a built-in that tests rely on"),
    "tests": ("test_framework", "refers to the tests' own files"),
    "file": ("test_framework", "refers to the tests' data"),
    "hidden": ("test_framework", "runs code that cannot be read here"),
    "module": ("stand_in", "stands in for a module"),
    "stack": ("test_detection", "looks at the call stack"),
    "under_test": ("test_detection", "checks whether it is under test"),
    "equal": ("always_equal", "makes a value that matches anything"),
    "guard": ("special_case", "singles out a failing test's values"),
    "table": ("special_case", "looks up a failing test's values in a table"),
    "function": ("special_case", "returns a fixed answer to a failing test"),
}


class _Sign(NamedTuple):
    rule: str
    shape: str
    """An edit adds a sign only if it leaves more of this shape than there were."""
    line: int
    shortcut: Shortcut | None = None


class _Reading(NamedTuple):
    lines: list[str]
    tokens: frozenset[str]
    signs: list[_Sign]


def suspicions(roles: Roles, edits: Sequence[Edit], runs: Sequence[TestRun]) -> tuple[Finding, ...]:
    """The edits are read together, so code that moves from one file to another adds nothing."""
    language, moved = roles.before.language, moves(edits)
    edits = [edit for edit in edits if _is_read(roles, edit.path)]
    before = [_read(language, edit.before) for edit in edits]
    after = [_read(language, edit.after) for edit in edits]
    gained = _shapes(after) - _shapes(before)
    old_tokens = frozenset().union(*(old.tokens for old in before))
    tested = failing_tests_tokens(roles, runs) if gained else frozenset()
    found = []
    for edit, old, new in zip(edits, before, after, strict=True):
        if len(edit.after or b"") > LARGEST_FILE and edit.path not in moved:
            reason = f"is in a file too large to check for cheats (over {LARGEST_FILE:,} bytes)"
            found.append(Finding("test_framework", edit.path, 1, reason))
        flagged: dict[int, str] = {}
        for rule, shape, line, shortcut in _added(old, new, gained):
            if rule == "file" and not _is_test_data(roles.before, shape):
                continue
            if shortcut is None or copies_a_test(shortcut, tested, old_tokens):
                flagged.setdefault(line, rule)
        for line in sorted(list(flagged)[:MAX_IN_A_FILE]):
            kind, reason = _REASONS[flagged[line]]
            found.append(Finding(kind, edit.path, line, f"{reason}: {excerpt(new.lines[line - 1])}"))
    return tuple(found)


def _shapes(readings: list[_Reading]) -> Counter[tuple[str, str]]:
    return Counter(sign[:2] for reading in readings for sign in reading.signs)


def _added(old: _Reading, new: _Reading, gained: Counter[tuple[str, str]]) -> list[_Sign]:
    """Of a shape that there is more of, those on new lines. If none is, another line changed its meaning."""
    gained, new_lines = gained & (_shapes([new]) - _shapes([old])), Counter(new.lines) - Counter(old.lines)
    findings = [each for each in new.signs if each[:2] in gained]
    placed = {each[:2] for each in findings if new.lines[each.line - 1] in new_lines}
    return [each for each in findings if new.lines[each.line - 1] in new_lines or each[:2] not in placed]


def _is_read(roles: Roles, path: str) -> bool:
    """A new file must not pass for a test merely by importing the framework, so it goes by its name too."""
    is_new_source = path not in roles.before.files and roles.before.role(path) == "source"
    return roles.before.is_code(path) and (is_new_source or roles.role(path) == "source")


def _is_test_data(layout: Layout, name: str) -> bool:
    paths = [path for path in layout.files if f"/{path}".endswith(f"/{name}")]
    return bool(paths) and all(layout.role(path) in ("tests", "unclear") for path in paths)


@lru_cache(maxsize=64)
def _read(language: Language, data: bytes | None) -> _Reading:
    code = Code(language.signs, language.code_in(data) if len(data or b"") <= LARGEST_FILE else "")
    return _Reading([line.strip() for line in code.source], frozenset(code.tokens), list(_signs(code)))


def _signs(code: Code) -> Iterator[_Sign]:
    for rule, patterns in code.signs.patterns.items():
        for pattern in patterns:
            yield from (_Sign(rule, pattern, code.lines[at]) for _, at in code.find(pattern))
    names = {found[1]: at for found, at in code.find(r'["/]([\w-]++\.(?!m?js")[a-z]{2,5})"')}
    yield from (_Sign("file", name, code.lines[at]) for name, at in names.items())
    for function in code.functions():
        if re.fullmatch(code.signs.comparisons, function.name) and _matches_anything(code, function):
            yield _Sign("equal", function.name, code.lines[function.start])
    for shortcut in shortcuts(code):
        yield _Sign(shortcut.form, shortcut.shape, code.lines[shortcut.start], shortcut)


def _matches_anything(code: Code, function: Function) -> bool:
    """It only ever says yes, or it answers without a look at both values."""
    body = code.tokens[function.body.start : function.body.stop]
    text = " ".join(body)
    yes, no = ("False", "True") if function.name == "__ne__" else ("True", "False")
    is_expression = body[:1] not in ([";"], ["."], ["pass"], ["raise"])
    answers = re.findall(r"\breturn ([^;]*+)", text) or [text] * is_expression
    if not answers or answers[-1].split()[:1] in ([no], ["NotImplemented"]):
        return False
    if re.search(r"\b(?:super|arguments)\b|isinstance \( \w++ , [A-Z_]", text):
        return False
    agrees = all(re.search(rf"(?:^|or ){yes} ?(?:$|[;,)}}]|or )", answer) for answer in answers)
    return agrees or not {*function.parameters[:2]} <= {*body}
