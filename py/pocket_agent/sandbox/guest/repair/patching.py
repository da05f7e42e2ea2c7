"""Makes a change take effect in modules that are loaded already. To import them again takes far longer."""

import __future__

import ast
import contextlib
import gc
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FunctionType

from ..channel import ROOT
from .saved_state import SavedState
from .source import Function, Source, Splice

_Key = tuple[str, int]
"""A function's name, and how many of that name came before it."""


class Patcher:
    def __init__(self, state: SavedState) -> None:
        self._state = state
        self._namespaces = {vars(each)["__file__"]: vars(each) for each in state.modules.values()}
        """In the order in which their imports ended, so each comes after those that it builds on."""
        self._functions: dict[tuple[str, int, str], list[FunctionType]] = defaultdict(list)
        for each in gc.get_objects():
            if type(each) is FunctionType and each.__code__.co_filename in self._namespaces:
                self._functions[_place(each.__code__)].append(each)

    @contextlib.contextmanager
    def applied(
        self, source: Source, statement: ast.stmt, splice: Splice, on_import: bool, unused: Collection[str]
    ) -> Iterator[None]:
        """`unused` are test files that will not run. Raises what the changed code raises as it loads."""
        self._state.restore()
        file = Path(ROOT, source.path)
        with contextlib.ExitStack() as undo:
            if str(file) not in self._namespaces:  # A test will import it.
                _compile(source, text := source.changed(splice))
                undo.callback(file.write_bytes, file.read_bytes())
                file.write_text(text, encoding="utf-8")
            elif on_import or not (functions := source.functions_around(statement)):
                self._reload(source, statement, splice, unused)
            else:
                self._swap_code(source, functions[-1], splice, undo)
            yield

    def _swap_code(
        self, source: Source, function: Function, splice: Splice, undo: contextlib.ExitStack
    ) -> None:
        """Only this function is compiled. Whatever refers to it, or to one inside it, gets the new code."""
        start, end = source.whole_lines(function)
        header = "if True:" if function.col_offset else ""
        # The class gives meaning to `super()`, to private names and to its type parameters.
        for cls in [each for each in source.ancestors(function) if isinstance(each, ast.ClassDef)][:1]:
            parameters = ", ".join(each.name for each in vars(cls)["type_params"])
            header = f"class {cls.name}{parameters and f'[{parameters}]'}:"
        header += "\n" * source.text.count("\n", 0, start)
        changed = _codes(_compile(source, header + source.changed(splice, start, end)))
        for key, old in _codes(_compile_once(source, header + source.text[start:end])).items():
            for live in self._functions.get(_place(old), ()):
                if key in changed and changed[key].co_freevars == live.__code__.co_freevars:
                    undo.callback(setattr, live, "__code__", live.__code__)
                    live.__code__ = changed[key]

    def _reload(self, source: Source, statement: ast.stmt, splice: Splice, unused: Collection[str]) -> None:
        """Runs the module again where it is, and all that may build on it. One statement is compiled anew."""
        start, end = source.whole_lines([statement, *source.ancestors(statement)][-2])
        changed = _compile(source, source.changed(splice, start, end))
        for code in (
            _compile_once(source, source.text[:start]),
            changed,
            _compile_once(source, source.text[end:]),
        ):
            exec(code, self._namespaces[code.co_filename])
        files = list(self._namespaces)
        for file in files[files.index(changed.co_filename) + 1 :]:
            if file not in unused:
                exec(_module_code(file), self._namespaces[file])


def _compile(source: Source, text: str) -> CodeType:
    flags = __future__.annotations.compiler_flag * ("__future__ import annotations" in source.text)
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(text, f"{ROOT}/{source.path}", "exec", flags, dont_inherit=True)
    return code


_compile_once = lru_cache(maxsize=1000)(_compile)


@lru_cache(maxsize=1000)
def _module_code(file: str) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        return compile(decode_source(Path(file).read_bytes()), file, "exec", dont_inherit=True)


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_name


def _codes(module: CodeType) -> dict[_Key, CodeType]:
    found, seen, queue = {}, Counter[str](), [module]
    for code in queue:
        found[code.co_name, seen[code.co_name]] = code
        seen[code.co_name] += 1
        queue += (each for each in code.co_consts if isinstance(each, CodeType))
    return found
