"""Code as blocks of statements: enough to compare two versions of a test, whatever their layout.

The text is split and not parsed. It may have a syntax error, and no parser is safe outside the sandbox.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from pocket_agent.languages.language import Language

_FUNCTION = re.compile(
    r"(?:(?:export|default|async|await) )*(?:(?:def|function)(?: \*)? ([\w$]+)"
    r'|(?:test|it)(?: \. \w+)? \( "(.*?)"|(?:const|let) ([\w$]+) = .*(?:=>|\bfunction\b))'
)
_GROUP = re.compile(r'(?:export )?class (\w+)|(?:describe|suite)(?: \. \w+)? \( "(.*?)"')
_ASSERTION = re.compile(r"\bassert|AssertionError|\bexpect \(|\. (?:fail|raises) \(")
_BEFORE_AN_OBJECT = {*"([,=:", "return", "import"}


class Statement(NamedTuple):
    line: int
    indent: int
    tokens: tuple[str, ...]
    source: str

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def asserts(self) -> bool:
        return bool(_ASSERTION.search(self.text))

    @property
    def raises(self) -> bool:
        return not {"raise", "throw"}.isdisjoint(self.tokens)

    @property
    def imports(self) -> dict[str, tuple[str, str]]:
        """For each name that it binds, the module and the name there."""
        if found := re.fullmatch(r'import (.*) from "(.*?)".*', self.text):
            names, module = found.groups()
        elif found := re.fullmatch(r"(?:from (.*?) )?import (?![(.])(.*)|from (.*?) import (.*)", self.text):
            module, names = found[1] or found[3] or "", found[2] or found[4]
        else:
            return {}
        parts = (part.strip("(){} ").replace(" . ", ".").split(" as ") for part in names.split(","))
        paths = (part if part[1:] else [part[0].partition(".")[0]] for part in parts if part[0])
        return {part[-1]: (module, part[0]) for part in paths}

    @property
    def binds(self) -> set[str]:
        """The names that it defines, assigns to, or sets a part of."""
        text = self.text
        if found := re.match(r"(?:(?:export|async) )*(?:def|class|function|del) ([\w$]+)", text):
            return {found[1]}
        targets = re.match(
            r"(?:export )?(?:const |let |var |for )?([\w$ ,.\[\]*\"]+?) (?:[-+*|:] .*)?(?:=|in) ", text
        )
        is_binding = targets and self.tokens[0] not in ("assert", "if", "elif", "while", "return")
        names = re.findall(r"(?:^|, )((?:self \. )?[\w$]+)", targets[1]) if targets and is_binding else []
        return {*names, *self.imports, *re.findall(r" as (\w+)", text if text.startswith("with ") else "")}


@dataclass
class Block:
    """A function or a test with its decorators, the head of a class or suite, or another outer statement."""

    owner: tuple[str, ...]
    """The classes or suites that it is in."""
    statements: list[Statement] = field(default_factory=list)
    name: str = ""
    is_function: bool = False
    is_group: bool = False

    @property
    def head(self) -> Statement:
        return next((each for each in self.statements if each.tokens[0] != "@"), self.statements[-1])

    @property
    def is_test(self) -> bool:
        """Or a class or suite of them."""
        return self.name.lower().startswith("test") or self.head.tokens[0] in ("test", "it", "describe")

    @property
    def words(self) -> set[str]:
        return {token for each in self.statements for token in each.tokens}

    @property
    def asserts(self) -> bool:
        return any(each.asserts for each in self.statements)


@lru_cache(maxsize=256)
def blocks_of(language: Language, data: bytes | None) -> list[Block]:
    blocks: list[Block] = []
    groups: list[Block] = []
    for statement in _statements(language, language.code_in(data)):
        last = blocks[-1] if blocks else None
        is_decorated = last and last.statements[-1].tokens[0] == "@" and not last.name
        is_inside = last and not last.is_group and statement.indent > last.statements[0].indent
        if not (last and (is_decorated or is_inside)):
            groups = [group for group in groups if group.head.indent < statement.indent]
            blocks.append(last := Block(tuple(group.name for group in groups)))
        last.statements.append(statement)
        if statement is last.head and (
            found := _FUNCTION.match(statement.text) or _GROUP.match(statement.text)
        ):
            last.name, last.is_function = found[found.lastindex or 0], found.re is _FUNCTION
            last.is_group = not last.is_function
            groups += [last] * last.is_group
    return blocks


def _statements(language: Language, text: str) -> Iterator[Statement]:
    """Without comments, docstrings and trailing commas. A line's end inside brackets does not end one."""
    pattern = rf"{language.signs.token}|\d[\w.]*+|[\w$]++|[=!]==?|[<>]=|=>|\S|\n"
    has_braces = language.signs.has_block_braces
    tokens: list[str] = []
    joins: list[bool] = []  # For each open bracket. The brace of a block does not join lines.
    line, first, start = 1, 1, 0
    for found in re.finditer(pattern, f"{text}\n"):
        token, kind = found[0], found.lastgroup
        if token == "\n" and (joins[-1:] != [True] or found.start() == len(text)):
            while tokens and tokens[-1] in ",;":
                tokens.pop()
            is_docstring = len(tokens) == 1 and tokens[0].endswith('"') and not has_braces
            if any(re.search(r"\w", each) for each in tokens) and not is_docstring:
                indent = start - text.rfind("\n", 0, start) - 1
                yield Statement(first, indent, tuple(tokens), text[start : found.start()])
            tokens = []
        elif token != "\n" and kind != "comment":
            if not tokens:
                first, start = line, found.start()
            if token in "([{":
                joins.append(token != "{" or not has_braces or not _BEFORE_AN_OBJECT.isdisjoint(tokens[-1:]))
            elif token in ")]}":
                del joins[-1:]
                if tokens[-1:] == [","]:
                    tokens.pop()
            is_text = kind in ("string", "lines")
            tokens.append(f'{found.groupdict().get("prefix", "")}"{found[kind or 0]}"' if is_text else token)
        line += token.count("\n")
