"""Has the project's code find its sets in another order, as it would under another hash seed.

The seed itself cannot change: every table in the snapshot was laid out with it. So the code is compiled
with each thing that it loops over, or hands to a built-in that does, passing through `reordered`.
"""

import ast
import builtins
import importlib.machinery
import random
from collections.abc import Collection
from pathlib import Path
from types import CodeType
from typing import Any

from _pytest.assertion import rewrite

from ..channel import ROOT
from ..project import bytecode

_ITERATING_FUNCTIONS = ("list", "tuple", "iter", "enumerate", "zip", "map", "filter", "sorted", "min", "max")
_ITERATING_METHODS = ("join", "extend", "fromkeys")


def reorder_sets(order: int) -> None:
    """Order 1 is the usual one backwards, and 2 is the usual one. Any other is a shuffle."""

    def reordered(value: Any) -> Any:
        if not _depends_on_the_seed(value):
            return value
        items = list(value)
        if order > 2:
            random.Random(order).shuffle(items)
        return items[::-1] if order == 1 else items

    def pop(value: Any) -> Any:
        if not _depends_on_the_seed(value):
            return value.pop()
        value.remove(item := next(reversed(list(value))) if order % 2 else next(iter(value)))
        return item

    vars(builtins).update(__reordered__=reordered, __pop__=pop)
    loader = importlib.machinery.SourceFileLoader
    source_to_code = loader.source_to_code

    def module(self: Any, data: Any, path: Any = "<string>", **options: Any) -> CodeType:
        is_own = str(path).startswith(f"{ROOT}/")
        return (is_own and _compiled(path, data)) or source_to_code(self, data, path, **options)

    def test(path: Path, config: Any) -> tuple[Any, CodeType]:
        code = _compiled(path, path.read_bytes())
        return (path.stat(), code) if code else rewrite_test(path, config)

    loader.source_to_code = module  # type: ignore[method-assign]
    rewrite_test, vars(rewrite)["_rewrite_test"] = rewrite._rewrite_test, test


def _depends_on_the_seed(value: object) -> bool:
    """A number has the same hash under every seed."""
    if not (isinstance(value, Collection) and type(value) in (set, frozenset)):
        return False
    first = next(iter(value), 0)
    return not all(isinstance(each, int | float) for each in (first if type(first) is tuple else [first]))


def _compiled(path: object, source: Any) -> CodeType | None:
    def make() -> CodeType:
        tree = ast.parse(source, str(path))
        for node in list(ast.walk(tree)):
            _reorder_in(node)
        return compile(tree, str(path), "exec", dont_inherit=True)

    return bytecode.recall(path, source, "reordered", make)


def _reorder_in(node: ast.AST) -> None:
    def through(value: ast.expr) -> ast.expr:
        function = ast.copy_location(ast.Name("__reordered__", ast.Load()), value)
        is_unpacked = isinstance(value, ast.Starred)
        return value if is_unpacked else ast.copy_location(ast.Call(function, [value], []), value)

    match node:
        case ast.For() | ast.comprehension():
            node.iter = through(node.iter)
        case ast.Starred(ctx=ast.Load()) | ast.YieldFrom() | ast.Assign(targets=[ast.Tuple()]):
            node.value = through(node.value)
        case ast.Call(ast.Name(name)) if name in _ITERATING_FUNCTIONS:
            node.args = list(map(through, node.args))
        case ast.Call(ast.Attribute(attr=name), [_, *_]) if name in _ITERATING_METHODS:
            node.args[0] = through(node.args[0])
        case ast.Call(ast.Attribute(value, "pop"), [], []):
            node.func, node.args = ast.copy_location(ast.Name("__pop__", ast.Load()), node), [value]
