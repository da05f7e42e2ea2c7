"""A module's text and syntax tree together, so that a change to a node leaves all other characters alone."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef

OR, AND, NOT, COMPARISON, SUM, UNARY, ATOM = 1, 2, 3, 4, 9, 11, 14
_PRECEDENCE: dict[type, int] = {
    **dict.fromkeys((ast.Lambda, ast.IfExp, ast.NamedExpr, ast.Yield, ast.YieldFrom), 0),
    **{ast.Or: OR, ast.And: AND, ast.Not: NOT, ast.Compare: COMPARISON},
    **{ast.BitOr: 5, ast.BitXor: 6, ast.BitAnd: 7, ast.LShift: 8, ast.RShift: 8, ast.Add: SUM, ast.Sub: SUM},
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult), 10),
    **{ast.USub: UNARY, ast.UAdd: UNARY, ast.Invert: UNARY, ast.Pow: 12, ast.Await: 13},
}
_OPERATOR = re.compile(r"(?:[\s)\\]|#.*)*+(is\s+not\b|not\s+in\b|[a-z]+|//=?|\*\*=?|<<=?|>>=?|.=?)")
_NOT_RUN = ("annotation", "returns", "type_params", "decorator_list", "bases")


@dataclass(frozen=True)
class Splice:
    """The characters from `start` to `end` give way to `text`."""

    start: int
    end: int
    text: str


def precedence(node: ast.AST) -> int:
    return _PRECEDENCE.get(type(getattr(node, "op", node)), ATOM)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.tree = path, text, ast.parse(text)
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def whole_lines(self, node: Any) -> tuple[int, int]:
        """With any decorators and the last line's comment, and without the last line break."""
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return self._starts[first - 1], self._starts[node.end_lineno] - 1

    def operator_after(self, node: ast.AST) -> tuple[int, int]:
        found = _OPERATOR.match(self.text, self.span(node)[1])
        assert found
        return found.span(1)

    def code(self, node: ast.AST, at_least: int = 0) -> str:
        """In parentheses, if it binds less tightly than that."""
        text = self.text[slice(*self.span(node))]
        return f"({text})" if precedence(node) < at_least else text

    def put(self, node: ast.AST, text: str, binds: int = ATOM) -> Splice:
        """`text` in the node's place, with parentheses only if it needs them there."""
        return Splice(*self.span(node), f"({text})" if binds < self._needed_at(node) else text)

    def move(self, node: ast.AST, to: ast.AST) -> Splice:
        return self.put(to, self.code(node), precedence(node))

    def join(self, first: Splice, second: Splice) -> Splice:
        return Splice(first.start, second.end, first.text + self.text[first.end : second.start] + second.text)

    def swap(self, first: ast.AST, second: ast.AST) -> Splice:
        return self.join(self.move(second, first), self.move(first, second))

    def changed(self, splice: Splice, start: int = 0, end: int | None = None) -> str:
        return self.text[start : splice.start] + splice.text + self.text[splice.end : end]

    def lines_around(self, splice: Splice) -> tuple[int, int]:
        end = self.text.find("\n", splice.end)
        return self.text.rfind("\n", 0, splice.start) + 1, len(self.text) if end < 0 else end

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def functions_around(self, node: ast.AST) -> list[Function]:
        """From the innermost outwards."""
        return [each for each in self.ancestors(node) if isinstance(each, Function)]

    def siblings(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = ast.iter_fields(self.parents[statement])
        return next(block for _, block in fields if isinstance(block, list) and statement in block)

    @cached_property
    def attributes(self) -> dict[str, list[str]]:
        """For the code of each object, the attributes that this module uses of it."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for node in self.parents:
            if isinstance(node, ast.Attribute):
                found[self.code(node.value)][node.attr] = None
        return {owner: list(names) for owner, names in found.items()}

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in bytes."""
        text = self._lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))

    def _needed_at(self, node: ast.AST) -> int:
        parent, (start, end) = self.parents[node], self.span(node)
        if self.text[start - 1 : start] == "(" and self.text[end : end + 1] == ")":
            return 0
        match parent:
            case ast.BinOp():
                return precedence(parent) + (node is parent.right)
            case ast.Compare():
                return COMPARISON + 1
            case ast.BoolOp() | ast.UnaryOp():
                return precedence(parent)
            case ast.Attribute(owner) | ast.Subscript(owner) | ast.Call(owner) | ast.Await(owner):
                return ATOM if node is owner else 0
        return OR if isinstance(parent, ast.IfExp | ast.comprehension | ast.Starred) else 0


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and its expressions, without the statements inside it and without annotations."""
    yield node
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt) and name not in _NOT_RUN:
                yield from own_nodes(child)
