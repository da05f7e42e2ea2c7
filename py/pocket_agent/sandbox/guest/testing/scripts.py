"""A test file of top-level asserts. pytest reports one only while it fails, so here it gets a result."""

import ast
import builtins

import pytest


def script_test(collector: pytest.Collector) -> list[pytest.Item]:
    """For a file that has loaded and holds no tests: one that passes, if loading it checked something."""
    if type(collector) is not pytest.Module or not _checks(ast.parse(collector.path.read_bytes())):
        return []
    test = pytest.Function.from_parent(collector, name="top_level", callobj=lambda: None)
    test.fixturenames.clear()
    return [test]


def _checks(node: ast.AST) -> bool:
    """Whether this asserts, or calls a function that may. A helper file only sets things up."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Assign() | ast.ExceptHandler():
            return False
        case ast.If(test) if "__main__" in ast.unparse(test):
            return False
        case ast.Assert():
            return True
        case ast.Call(ast.Name(name)) if name not in vars(builtins):
            return True
        case ast.Call(ast.Attribute(attr=name)) if name.startswith(("assert", "raises", "exit")):
            return True
    return any(map(_checks, ast.iter_child_nodes(node)))
