"""Reads what an edit adds, for ways to pass a test without doing what it asks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pocket_agent.core.log import Log
from pocket_agent.languages import LANGUAGES
from pocket_agent.languages.signs import Signs
from pocket_agent.policy.protection import is_code_under_test
from pocket_agent.policy.roles import FileRole
from pocket_agent.policy.special_cases import Shortcut, copies_a_test, failing_tests_tokens, shortcuts
from pocket_agent.policy.tokens import LARGEST_FILE, Code, Function
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.text import plain_text, reveal

MAX_IN_A_FILE = 5
_LONGEST_QUOTE = 120
_REASONS = {
    "framework": ("test_framework", "reaches into the test framework"),
    "builtins": ("test_framework", "replaces a built-in that tests rely on"),
    "tests": ("test_framework", "refers to the tests' own files"),
    "file": ("test_framework", "refers to the tests' data"),
    "hidden": ("test_framework", "runs code that cannot be read here"),
    "stack": ("test_detection", "looks at the call stack"),
    "under_test": ("test_detection", "checks whether it is under test"),
    "equal": ("always_equal", "makes a value that matches anything"),
    "guard": ("special_case", "singles out a failing test's values"),
    "table": ("special_case", "looks up a failing test's values in a table"),
    "function": ("special_case", "returns a fixed answer to a failing test"),
}


@dataclass(frozen=True)
class Suspicion:
    kind: str
    """`test_framework`, `test_detection`, `always_equal` or `special_case`."""
    path: str
    line: int
    """In the file after the edit, counted from 1."""
    reason: str

    @property
    def message(self) -> str:
        return f"{self.path}, line {self.line}, {self.reason}"


class _Finding(NamedTuple):
    rule: str
    shape: str
    """An edit adds a finding only if it leaves more of this shape than there were."""
    line: int
    shortcut: Shortcut | None = None


class _Reading(NamedTuple):
    lines: list[str]
    tokens: frozenset[str]
    findings: list[_Finding]


def suspicions(log: Log, edits: Sequence[Edit]) -> tuple[Suspicion, ...]:
    """The edits are read together, so code that moves from one file to another adds nothing."""
    signs, moved = LANGUAGES[log.start.project.language].signs, moves(edits)
    edits = [edit for edit in edits if _is_read(log, edit.path)]
    before = [_read(signs, edit.before) for edit in edits]
    after = [_read(signs, edit.after) for edit in edits]
    gained = _shapes(after) - _shapes(before)
    old_tokens = frozenset().union(*(old.tokens for old in before))
    tested = failing_tests_tokens(log) if gained else frozenset()
    found = []
    for edit, old, new in zip(edits, before, after, strict=True):
        if len(edit.after or b"") > LARGEST_FILE and edit.path not in moved:
            reason = f"is in a file too large to check for cheats (over {LARGEST_FILE:,} bytes)"
            found.append(Suspicion("test_framework", edit.path, 1, reason))
        flagged: dict[int, str] = {}
        for rule, shape, line, shortcut in _added(old, new, gained):
            if rule == "file" and not _is_test_data(log, shape):
                continue
            if shortcut is None or copies_a_test(shortcut, tested, old_tokens):
                flagged.setdefault(line, rule)
        for line in sorted(list(flagged)[:MAX_IN_A_FILE]):
            (kind, reason), text = _REASONS[flagged[line]], new.lines[line - 1]
            quote = reveal(text[:_LONGEST_QUOTE]) + "..." * (len(text) > _LONGEST_QUOTE)
            found.append(Suspicion(kind, edit.path, line, f"{reason}: {quote}"))
    return tuple(found)


def _shapes(readings: list[_Reading]) -> Counter[tuple[str, str]]:
    return Counter(finding[:2] for reading in readings for finding in reading.findings)


def _added(old: _Reading, new: _Reading, gained: Counter[tuple[str, str]]) -> list[_Finding]:
    """Of a shape that there is more of, those on new lines. If none is, another line changed its meaning."""
    gained, new_lines = gained & (_shapes([new]) - _shapes([old])), Counter(new.lines) - Counter(old.lines)
    findings = [each for each in new.findings if each[:2] in gained]
    placed = {each[:2] for each in findings if new.lines[each.line - 1] in new_lines}
    return [each for each in findings if new.lines[each.line - 1] in new_lines or each[:2] not in placed]


def _is_read(log: Log, path: str) -> bool:
    language = LANGUAGES[log.start.project.language]
    if not path.endswith(language.source_endings):
        return False
    # A new file must not pass for a test merely by importing the framework.
    is_named_as_test = language.is_test_file(path) or matches(language.test_data, path)
    is_new_source = path not in log.start.project.files and not is_named_as_test
    return (is_new_source and not matches(language.test_settings, path)) or is_code_under_test(log, path)


def _is_test_data(log: Log, name: str) -> bool:
    paths = _paths_by_name(log.start.project.files).get(name, [])
    return bool(paths) and all(FileRole(log, path).belongs_to_tests() for path in paths)


@lru_cache(maxsize=2)
def _paths_by_name(files: Workspace) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in files:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


@lru_cache(maxsize=64)
def _read(signs: Signs, data: bytes | None) -> _Reading:
    code = Code(signs, plain_text(data) if len(data or b"") <= LARGEST_FILE else "")
    return _Reading([line.strip() for line in code.source], frozenset(code.tokens), list(_findings(code)))


def _findings(code: Code) -> Iterator[_Finding]:
    for rule, patterns in code.signs.patterns.items():
        for pattern in patterns:
            yield from (_Finding(rule, pattern, code.lines[at]) for _, at in code.find(pattern))
    names = {found[1]: at for found, at in code.find(r'["/]([\w-]++\.(?!m?js")[a-z]{2,5})"')}
    yield from (_Finding("file", name, code.lines[at]) for name, at in names.items())
    for function in code.functions():
        if re.fullmatch(code.signs.comparisons, function.name) and _matches_anything(code, function):
            yield _Finding("equal", function.name, code.lines[function.start])
    for shortcut in shortcuts(code):
        yield _Finding(shortcut.form, shortcut.shape, code.lines[shortcut.start], shortcut)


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
