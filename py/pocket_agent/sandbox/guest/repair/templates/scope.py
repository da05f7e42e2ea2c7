"""What the templates share: a change, and the names and constants that they may draw on."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..source import Source, Splice, own_nodes

REMOVAL = 8
"""The least cost of a change that takes code away. All others cost less."""

MAX_NAMES = 12


@dataclass(frozen=True)
class Change:
    cost: float
    why: str
    splice: Splice


class Scope:
    """What a statement could have named instead. All of it comes from the module itself."""

    def __init__(self, source: Source, owner: ast.AST, spellings: Mapping[str, Sequence[str]]) -> None:
        """`spellings` has the names that exist, for each that a test found not to."""
        self.source, self.spellings = source, spellings
        nodes = list(ast.walk(owner)) if owner is not source.tree else []
        top = [node for statement in source.tree.body for node in own_nodes(statement)]
        self.is_a_check = getattr(owner, "name", "").lstrip("_").startswith("assert") or any(
            source.code(node).startswith("raise AssertionError")
            for node in nodes
            if isinstance(node, ast.Raise)
        )
        """Such a function may be a helper of the tests, wherever it is kept."""
        self.reads = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
        parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
        self.locals = list(dict.fromkeys([*parameters, *assigned(nodes)]))
        self.globals = assigned(top)
        self.functions = [node.name for node in (*nodes, *top) if isinstance(node, ast.FunctionDef)]
        self.literals = [node for node in (*nodes, *top) if is_literal(node, source)]

    def variables(self, but: str = "") -> list[str]:
        near = (name for name in self.globals if name in self.reads or but in self.globals)
        return likeliest(but, (name for name in (*self.locals, *near) if name not in ("self", "cls", "_")))


def relatives(old: str, families: Mapping[float, str]) -> Iterator[tuple[float, str]]:
    """A row has families whose members are mistaken for one another, under the cost of that mistake."""
    for cost, row in families.items():
        for family in map(str.split, row.split(", ")) if old in row else ():
            yield from ((cost, new) for new in family if new != old and old in family)


def likeness(old: str, new: str) -> int:
    return len({*old.split("_")} & {*new.split("_")} - {""})


def likeliest(old: str, names: Iterable[str]) -> list[str]:
    others = (name for name in dict.fromkeys(names) if name != old)
    return sorted(others, key=lambda name: -likeness(old, name))[:MAX_NAMES]


def assigned(nodes: Iterable[ast.AST]) -> list[str]:
    return list(
        dict.fromkeys(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    )


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_literal(node: ast.AST, source: Source) -> bool:
    return isinstance(node, ast.Constant) and not isinstance(source.parents[node], ast.Expr | ast.JoinedStr)
