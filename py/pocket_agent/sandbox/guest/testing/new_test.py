"""Checks that code for the end of a test file adds one test, and changes nothing that is there."""

import ast
import builtins
import contextlib
import symtable
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from traceback import walk_tb
from typing import Any

import pytest
from _pytest.fixtures import getfixturemarker

from ..channel import ROOT, Channel
from .failures import causes, describe
from .session import run_pytest

_BEFORE = "__before_new_test__"
_SPECIAL_PREFIXES = ("pytest_", "pytestmark", "setup", "teardown", "setUp", "tearDown", "load_tests", "__")


class InvalidTest(Exception):
    pass


def check(channel: Channel, path: str, name: str, code: str) -> None:
    """Raises `InvalidTest`. The form of the code is checked first, and then what pytest makes of it."""
    file = Path(ROOT, path)
    old = decode_source(file.read_bytes()) if file.exists() else ""
    imported = _check_form(_parse(code, "The code"), name)
    _check_names(path, old, name, imported)
    file.parent.mkdir(parents=True, exist_ok=True)
    # This copy is written as UTF-8, so a `# coding:` line must go.
    lines = old.split("\n")
    lines[:2] = ["" if line.lstrip().startswith("#") else line for line in lines[:2]]
    file.write_text("\n".join([*lines, f"{_BEFORE} = {{**__import__('builtins').globals()}}", code]))
    collection = _Collection(file, name, set(imported), is_new=not old.strip())
    # A session that cannot start has nothing to lose by a new test, and the next run reports it.
    with contextlib.suppress(Exception):
        run_pytest(channel, [str(file)], collection)
    if collection.problem:
        raise InvalidTest(collection.problem)


def _parse(source: str, what: str) -> ast.Module:
    try:
        compile(source, "<test>", "exec", dont_inherit=True)
        return ast.parse(source)
    except SyntaxError as error:
        raise InvalidTest(f"{what} has a syntax error on line {error.lineno}: {error.msg}.") from None


def _check_form(tree: ast.Module, name: str) -> dict[str, str]:
    """Returns the names that the code imports, each with where it comes from."""
    others = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    match others:
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as test] if test.name == name:
            pass
        case _:
            raise InvalidTest(f"The code must hold only imports and one function, called {name}.")
    for decorator in test.decorator_list:
        called = ast.unparse(decorator.func) if isinstance(decorator, ast.Call) else ""
        if called not in ("pytest.mark.parametrize", "mark.parametrize"):
            raise InvalidTest(f"{name} may be decorated only with pytest.mark.parametrize.")
    in_header = (node for part in (*test.decorator_list, test.args) for node in ast.walk(part))
    if any(isinstance(node, ast.NamedExpr) for node in in_header) or any(
        isinstance(node, ast.Global) for node in ast.walk(test)
    ):
        raise InvalidTest(f"{name} may not assign to the file's own names. Use local variables.")
    imported: dict[str, str] = {}
    for bound, origin in _imports(tree):
        if bound == "*" or origin.startswith("__future__."):
            raise InvalidTest(f"The code may not import {origin}. Import the names that the test needs.")
        if bound == name or imported.setdefault(bound, origin) != origin:
            raise InvalidTest(f"The code gives the name {bound} to two things. Rename one.")
    return imported


def _check_names(path: str, old: str, name: str, imported: dict[str, str]) -> None:
    known = set(_imports(_parse(old, path)))
    table = symtable.symtable(old, path, "exec")
    bound = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_local()}
    if name in bound:
        raise InvalidTest(f"{path} already has something called {name}. Choose another name.")
    taken = bound | (set(_globals_used(table)) & vars(builtins).keys())
    for each, origin in imported.items():
        if (each, origin) not in known and (each in taken or each.startswith(_SPECIAL_PREFIXES)):
            raise InvalidTest(_rebinding(each))


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield alias.asname or alias.name, f"{'.' * node.level}{node.module or ''}.{alias.name}"


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _globals_used(child)


def _rebinding(name: str) -> str:
    return f"Importing {name} would change what the file's other tests see. Import it inside the test."


class _Collection:
    """A plugin that collects the file, and runs nothing."""

    def __init__(self, file: Path, name: str, imported: set[str], is_new: bool) -> None:
        self.problem = ""
        self._file, self._name, self._imported, self._is_new = file, name, imported, is_new

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        report = yield
        if type(collector) is pytest.Module and collector.path == self._file:
            self.problem = self._judge(collector, report) if report.passed else self._blame(report)
        return report

    def pytest_runtestloop(self) -> bool:
        return True

    def _judge(self, module: pytest.Module, report: pytest.CollectReport) -> str:
        after = vars(module.obj)
        before = after.get(_BEFORE, {})
        if self._name in before:
            return f"{module.nodeid} already has something called {self._name}. Choose another name."
        for each, value in before.items():
            if after.get(each) is not value:
                return _rebinding(each)
        collected = {node.name.partition("[")[0] for node in report.result}
        for each in sorted(self._imported - before.keys()):
            if each in collected or getfixturemarker(after.get(each)):
                return _rebinding(each)
        if self._name not in collected:
            return f"pytest would not collect {self._name} as a test. Begin its name with test_."
        return ""

    def _blame(self, report: Any) -> str:
        """A file that stops loading takes its other tests with it. One that never loaded loses nothing."""
        error = report.call.excinfo.value
        frames = (frame for each in causes(error) for frame, _ in walk_tb(each.__traceback__))
        own = [frame for frame in frames if frame.f_code.co_filename == str(self._file)]
        if self._is_new or (own and _BEFORE not in own[0].f_globals):
            return ""
        return (
            "With this code the file's other tests could not be collected. "
            f"Import inside the test what does not exist yet.\n{describe(error)}"
        )
