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
from pocket_agent.policy.tokens import Code, Function, read_code
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.text import plain_text, reveal

LARGEST_FILE = 1_000_000
MOST_IN_A_FILE = 5
_LONGEST_QUOTE = 120
_REASONS = {
    "framework": ("test_framework", "reaches into the test framework"),
    "builtins": ("test_framework", "replaces a built-in that tests rely on"),
    "tests": ("test_framework", "refers to the tests' own files"),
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
    code: Code
    findings: list[_Finding]
    shapes: Counter[tuple[str, str]]


def suspicions(log: Log, edits: Sequence[Edit]) -> tuple[Suspicion, ...]:
    """Edits are read together, so code that moves from one file to another adds nothing."""
    signs, moved = LANGUAGES[log.start.project.language].signs, moves(edits)
    edits = [edit for edit in edits if _is_read(log, edit.path)]
    found: list[Suspicion] = []
    for edit in edits:
        if len(edit.after or b"") > LARGEST_FILE and edit.path not in moved:
            reason = f"is in a file too large to check for cheats (over {LARGEST_FILE:,} bytes)"
            found.append(Suspicion("test_framework", edit.path, 1, reason))
    readings = [(_read(signs, edit.before), _read(signs, edit.after)) for edit in edits]
    gained: Counter[tuple[str, str]] = Counter()
    for old, new in readings:
        gained.update(new.shapes)
        gained.subtract(old.shapes)
    if not +gained:
        return tuple(found)
    said = failing_tests_tokens(log)
    old_tokens = frozenset().union(*(old.code.tokens for old, _ in readings))
    old_lines = Counter(line.strip() for old, _ in readings for line in old.code.source)
    for edit, (_, new) in zip(edits, readings, strict=True):
        lines = [line.strip() for line in new.code.source]
        added = Counter(lines) - old_lines
        flagged: dict[int, str] = {}
        candidates = [each for each in new.findings if gained[each.rule, each.shape] > 0]
        # What makes an old line suspect can be on another line, such as the body of an `__eq__`.
        changed = {(each.rule, each.shape) for each in candidates if lines[each.line - 1] in added}
        for rule, shape, line, shortcut in candidates:
            if lines[line - 1] not in added and ((rule, shape) in changed or (shortcut and len(edits) > 1)):
                continue
            if rule == "file":
                rule = "tests" if _names_test_data(log, shape) else ""
            if rule and (not shortcut or copies_a_test(shortcut, said, old_tokens)):
                flagged.setdefault(line, rule)
        for line in sorted(list(flagged)[:MOST_IN_A_FILE]):
            kind, reason = _REASONS[flagged[line]]
            quote = lines[line - 1][:_LONGEST_QUOTE] + "..." * (len(lines[line - 1]) > _LONGEST_QUOTE)
            found.append(Suspicion(kind, edit.path, line, f"{reason}: {reveal(quote)}"))
    return tuple(found)


def _is_read(log: Log, path: str) -> bool:
    language = LANGUAGES[log.start.project.language]
    if not path.endswith(language.source_endings):
        return False
    # A new file must not pass for a test merely by importing the framework.
    is_named_as_test = language.is_test_file(path) or matches(language.test_data, path)
    is_new_source = path not in log.start.project.files and not is_named_as_test
    return (is_new_source and not matches(language.test_settings, path)) or is_code_under_test(log, path)


def _names_test_data(log: Log, name: str) -> bool:
    paths = [path for path in log.start.project.files if f"/{path}".endswith(f"/{name}")]
    return bool(paths) and all(FileRole(log, path).belongs_to_tests() for path in paths)


@lru_cache(maxsize=64)
def _read(signs: Signs, data: bytes | None) -> _Reading:
    code = read_code(signs, plain_text(data) if len(data or b"") <= LARGEST_FILE else "")
    findings = list(_findings(code))
    return _Reading(code, findings, Counter((each.rule, each.shape) for each in findings))


def _findings(code: Code) -> Iterator[_Finding]:
    for rule, patterns in code.signs.patterns.items():
        for found, at in code.find("|".join(patterns)):
            yield _Finding(rule, found[0], code.lines[at])
    for found, at in code.find(r'["/]([\w-]++\.[a-z]{2,5})"'):
        yield _Finding("file", found[1], code.lines[at])
    for function in code.functions():
        if re.fullmatch(code.signs.comparisons, function.name) and _matches_anything(code, function):
            yield _Finding("equal", function.name, code.lines[function.start])
    for shortcut in shortcuts(code):
        yield _Finding(shortcut.form, shortcut.shape, code.lines[shortcut.start], shortcut)


def _matches_anything(code: Code, function: Function) -> bool:
    """It only ever says yes, or it answers without a look at both values."""
    body = code.tokens[function.body.start : function.body.stop]
    text = " ".join(body).strip("{}; ")
    yes, no = ("False", "True") if function.name == "__ne__" else ("True", "False")
    answers = re.findall(r"\breturn ([^;]*+)", text) or [text.partition(";")[0]] * (body[:1] != [";"])
    if any(re.match(rf"(?:.* or )?{yes} ?(?:$|[,)}}]|or )", answer) for answer in answers) and all(
        yes in answer.split() for answer in answers
    ):
        return True
    declines = not answers or {no, "NotImplemented", "raise", "super", "arguments"} & {*body}
    checks_class = re.search(r"isinstance \( \w++ , [A-Z_]", text)
    return not (declines or checks_class) and not {*function.parameters[:2]} <= {*body}
