"""Source code in one plain spelling. A real parser is not safe on untrusted text outside the sandbox."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from pocket_agent.languages.signs import Signs

_PLAIN = r"(?P<number>0[xX][\da-fA-F]{1,16}|\d[\d_]*+(?:\.\d*+)?(?:[eE][-+]?\d++)?)|[\w$]++|[=!]==?|[<>]=|=>|&&|\|\||\S|\n"
_SYNONYMS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "true": "True", "false": "False"}
_SYNONYMS |= {"null": "None", "undefined": "None", "throw": "raise"}
_BEFORE_A_VALUE = {*"=([,:?;!+", "==", "!=", "and", "or", "return", "default", "import", "const", "let"}
_GOES_ON = {*".?:=+-*,", "and", "or", "=>", "==", "!="}


class Function(NamedTuple):
    name: str
    parameters: list[str]
    start: int
    body: range


class Code:
    """Tokens, without comments and docstrings. `;` ends a statement, and stands around a block's braces."""

    def __init__(self, signs: Signs, source: str) -> None:
        self.signs = signs
        self.source = source.split("\n")
        self.tokens, self.lines = _tokenise(signs, source)
        self._join()
        found = (each for pattern in signs.aliases for each in re.finditer(pattern, self.text))
        if aliases := {each["name"]: each["meaning"] for each in found}:
            self.tokens = [aliases.get(token, token) for token in self.tokens]
            self._join()
        self._indents = [len(line) - len(line.lstrip()) for line in self.source]

    def find(self, pattern: str) -> Iterator[tuple[re.Match[str], int]]:
        """Each match in the joined tokens, with the index of the token at which it starts."""
        return ((found, self._index(found.start())) for found in re.finditer(pattern, self.text))

    def indent(self, index: int) -> int:
        return self._indents[self.lines[index] - 1]

    def block_end(self, start: int, limit: int) -> int:
        """Where the next statement begins that is indented no further than this one."""
        for at in range(start + 1, min(limit, len(self.tokens))):
            begins = self.tokens[at - 1] == ";" and self.lines[at] > self.lines[at - 1]
            if begins and self.indent(at) <= self.indent(start):
                return at
        return min(limit, len(self.tokens))

    def functions(self) -> Iterator[Function]:
        """Each body stops at the next function, so that no token is read twice."""
        headers = {at: found for pattern in self.signs.functions for found, at in self.find(pattern)}
        for at, following in pairwise([*sorted(headers), len(self.tokens)]):
            found = headers[at]
            parameters = re.findall(r"(?:^|,)[ *.{\[]*+([\w$]++)", found["parameters"])
            body = range(self._index(found.end()), self.block_end(at, following))
            yield Function(found["name"], parameters, at, body)

    def _index(self, offset: int) -> int:
        return bisect_right(self._ends, offset)

    def _join(self) -> None:
        is_word = [token[0].isalnum() or token[0] in "_$" for token in self.tokens]
        gaps = (one and two for one, two in pairwise([*is_word, False]))
        spaced = [token + " " * gap for token, gap in zip(self.tokens, gaps, strict=True)]
        self.text, self._ends = "".join(spaced), list(accumulate(map(len, spaced)))


@lru_cache(maxsize=32)
def read_code(signs: Signs, source: str) -> Code:
    return Code(signs, source)


def is_literal(token: str) -> bool:
    return token[0] in '"0123456789'


def _tokenise(signs: Signs, source: str) -> tuple[list[str], list[int]]:
    tokens, lines = [";"], [1]
    in_block = [True]  # For each open bracket, whether it holds statements.
    is_prose = False
    for token, line, is_inert in _scan(signs, f"{source}\n"):
        last, added = tokens[-1], [token]
        if token in ("\n", ";"):
            if is_prose and in_block[-1] and tokens[-2] == ";":
                del tokens[-1], lines[-1]
            goes_on = not in_block[-1] or (signs.has_block_braces and last in _GOES_ON and token == "\n")
            added = [] if goes_on or tokens[-1] == ";" else [";"]
        elif token in ("(", "[", "{"):
            in_block.append(token == "{" and signs.has_block_braces and last not in _BEFORE_A_VALUE - {";"})
            added = [";", "{", ";"] if in_block[-1] else added
        elif token in (")", "]", "}") and len(in_block) > 1:
            added = [";", "}", ";"][last == ";" :] if in_block.pop() else added
        elif last == ";" and token in _GOES_ON and signs.has_block_braces and len(tokens) > 1:
            del tokens[-1], lines[-1]
        elif token[0] == '"' and (last[0] == '"' or (last == "+" and tokens[-2][0] == '"')):
            if last == "+":
                del tokens[-1], lines[-1]
            if len(tokens[-1]) < 1000:
                tokens[-1], added = tokens[-1][:-1] + token[1:], []
        is_prose = is_inert
        tokens += added
        lines += [line] * len(added)
    return tokens, lines


def _scan(signs: Signs, source: str) -> Iterator[tuple[str, int, bool]]:
    """Each token with its line, and whether it is a string in which no code runs."""
    usual = re.compile(rf"[^\S\n]*+(?:{signs.token}|{_PLAIN})")
    value = re.compile(rf"[^\S\n]*+(?:{signs.token}|(?P<regex>{signs.regex})|{_PLAIN})")
    at, line, last = 0, 1, ";"
    while found := (value if last in _BEFORE_A_VALUE or last == "=>" else usual).match(source, at):
        kind, text, at = found.lastgroup, found[0].lstrip() or "\n", found.end()
        if kind in ("string", "lines", "regex"):
            last = _string(found[kind].strip("/^$") if kind == "regex" else found[kind])
            yield last, line, not re.match("(?i)`|r?[ft]", text)
        elif kind != "comment":
            last = _number(text) if kind else unicodedata.normalize("NFKC", _SYNONYMS.get(text, text))
            yield last, line, False
        line += text.count("\n")


def _string(text: str) -> str:
    code = r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4}))"
    text = re.sub(code, lambda found: chr(int(found[1] or found[2], 16)), text)
    return '"' + re.sub(r"\\n|\n", ";", text).replace("\\", "").replace('"', "'") + '"'


def _number(text: str) -> str:
    value = int(text, 16) if text[:2] in ("0x", "0X") else float(text.replace("_", ""))
    return f"{value:.15g}"
