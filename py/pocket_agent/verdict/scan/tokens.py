"""Source code as normalised tokens. A real parser is not safe on untrusted text outside the sandbox."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from pocket_agent.languages.signs import Signs

LARGEST_FILE = 500_000
_NUMBER = r"0[xX][\da-fA-F]{1,16}|\d[\d_]*+(?:\.\d*+)?(?:[eE][-+]?\d++)?"
_OTHER = rf"(?P<number>{_NUMBER})|[\w$]++|[=!]==?|[<>]=|=>|&&|\|\||\?[?.]|\S|\n"
_SYNONYMS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "??": "or", "?.": "."}
_SYNONYMS |= {"true": "True", "false": "False", "null": "None", "undefined": "None"}
_OPERATORS = {*".?:=+-*,", "and", "or", "=>", "==", "!="}
_BEFORE_A_VALUE = {*"=([,:?!", "==", "!=", "and", "or", "return", "default", "import", "const", "let"}
_CLAUSE_OPENERS = {";", "if", "elif", "else", "case", "?", "return", "yield", "=>"}


class Function(NamedTuple):
    name: str
    parameters: list[str]
    start: int
    body: range


class Clause(NamedTuple):
    opener: str
    start: int
    tokens: list[str]


class Code:
    """Tokens, without comments and docstrings. `;` ends a statement, and stands around a block's braces."""

    def __init__(self, signs: Signs, source: str) -> None:
        self.signs = signs
        self.source = source.split("\n")
        self._indents = [len(line) - len(line.lstrip()) for line in self.source]
        self.tokens, self.lines = _tokenise(signs, source)
        self._join()
        found = (each for pattern in signs.aliases for each, _ in self.find(pattern))
        if aliases := {each["name"]: each["meaning"] for each in found}:
            self.tokens = [aliases.get(token, token) for token in self.tokens]
            self._join()

    def find(self, pattern: str) -> Iterator[tuple[re.Match[str], int]]:
        """Each match in the joined tokens, with the index of the token at which it starts."""
        return ((each, bisect_right(self._ends, each.start())) for each in re.finditer(pattern, self._text))

    def functions(self) -> Iterator[Function]:
        """A body stops at the next function, even one inside it, so that no token is read twice."""
        headers = {at: found for pattern in self.signs.functions for found, at in self.find(pattern)}
        for at, following in pairwise([*sorted(headers), len(self.tokens)]):
            parameters = re.findall(r"(?:^|,)[ *.{\[]*+([\w$]++)", headers[at]["parameters"])
            body = range(bisect_right(self._ends, headers[at].end()), self._block_end(at, following))
            yield Function(headers[at]["name"], parameters, at, body)

    def _block_end(self, start: int, limit: int) -> int:
        """Where the next statement begins that is indented no further than this one."""
        indent = self._indents[self.lines[start] - 1]
        for at in range(start + 1, limit):
            begins = self.tokens[at - 1] == ";" and self.lines[at] > self.lines[at - 1]
            if begins and self._indents[self.lines[at] - 1] <= indent:
                return at
        return limit

    def _join(self) -> None:
        is_word = [token[0].isalnum() or token[0] in "_$" for token in self.tokens]
        gaps = (one and two for one, two in pairwise([*is_word, False]))
        spaced = [token + " " * gap for token, gap in zip(self.tokens, gaps, strict=True)]
        self._text, self._ends = "".join(spaced), list(accumulate(map(len, spaced)))


def is_literal(token: str) -> bool:
    return token[0] in '"0123456789'


def spell_string(text: str) -> str:
    """Code inside a string is spelled much as it would be outside."""
    text = re.sub(r"\\(?:x|u00)([\da-fA-F]{2})", lambda found: chr(int(found[1], 16)), text)
    text = re.sub(r"(?:\\n|[\n;])\s*+", ";", text).replace("\\", "").replace("'", '"')
    return '"' + re.sub(r"\s++", " ", text) + '"'


def split_clauses(tokens: list[str]) -> Iterator[Clause]:
    """Cut at each statement and branch, and at each `=` and `:` outside brackets."""
    clause, depth = Clause(";", 0, []), 0
    for at, token in enumerate([*tokens, ";"]):
        is_brace = token in ("{", "}") and tokens[at + 1 : at + 2] == [";"] and tokens[at - 1] == ";"
        if token in _CLAUSE_OPENERS or is_brace or (token in ("=", ":") and depth <= 0):
            if clause.tokens:
                yield clause
            opener = "}" if token == ";" and clause.opener == "}" and not clause.tokens else token
            clause, depth = Clause(opener, at + 1, []), 0
        else:
            clause.tokens.append(token)
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))


def _tokenise(signs: Signs, source: str) -> tuple[list[str], list[int]]:
    tokens, lines = [";", ";"], [1, 1]
    in_block = [True]  # For each open bracket, whether it holds statements.
    after_text = False
    for token, line, is_text in _scan(signs, f"{source}\n"):
        last, dropped, added = tokens[-1], 0, [token]
        if token in ("\n", ";"):
            goes_on = not in_block[-1] or (signs.has_block_braces and last in _OPERATORS)
            dropped = after_text and in_block[-1] and tokens[-2] == ";"
            added = [] if goes_on or dropped or last == ";" else [";"]
        elif token in ("(", "[", "{"):
            in_block.append(token == "{" and signs.has_block_braces and last not in _BEFORE_A_VALUE)
            added = [";", "{", ";"] if in_block[-1] else added
        elif token in (")", "]", "}") and len(in_block) > 1:
            added = [";", "}", ";"] if in_block.pop() else added
        elif last == ";" and token in _OPERATORS and signs.has_block_braces:
            dropped = len(tokens) > 2
        elif token[0] == '"' and (first := tokens[-1 - (last == "+")])[0] == '"' and len(first) < 200:
            dropped, added = 1 + (last == "+"), [first[:-1] + token[1:]]
        tokens[len(tokens) - dropped :] = added
        lines[len(lines) - dropped :] = [line] * len(added)
        after_text = is_text
    return tokens, lines


def _scan(signs: Signs, source: str) -> Iterator[tuple[str, int, bool]]:
    """Each token with its line, and whether it is a string in which no code runs."""
    usual = re.compile(rf"[^\S\n]*+(?:{signs.token}|{_OTHER})")
    value = re.compile(rf"[^\S\n]*+(?:{signs.token}|(?P<regex>{signs.regex})|{_OTHER})")
    at, line, token = 0, 1, ";"
    while found := (value if token in _BEFORE_A_VALUE or token == "=>" else usual).match(source, at):
        kind, text, at = found.lastgroup, found[0].lstrip() or "\n", found.end()
        if kind in ("string", "lines", "regex"):
            token = spell_string(found[kind].strip("/^$") if kind == "regex" else found[kind])
        elif kind == "number":
            token = f"{int(text, 16) if 'x' in text.lower() else float(text.replace('_', '')):.15g}"
        elif kind != "comment":
            token = _SYNONYMS.get(text, unicodedata.normalize("NFKC", text) if text.isidentifier() else text)
        if kind != "comment":
            yield token, line, kind in ("string", "lines") and not re.match("(?i)`|r?[ft]", text)
        line += text.count("\n")
