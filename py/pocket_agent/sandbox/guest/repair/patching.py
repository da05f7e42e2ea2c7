"""Makes a change take effect in modules that are loaded already. To import them again takes far longer."""

import ast
import contextlib
import gc
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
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
        self._functions: dict[tuple[str, int, str], list[FunctionType]] = defaultdict(list)
        self._originals: dict[Function, dict[_Key, CodeType]] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType and each.__code__.co_filename in self._namespaces:
                self._functions[_place(each.__code__)].append(each)

    @contextlib.contextmanager
    def applied(self, source: Source, statement: ast.stmt, splice: Splice, on_import: bool) -> Iterator[None]:
        """Raises whatever the changed code raises as it is compiled or loaded."""
        self._state.restore()
        file = Path(ROOT, source.path)
        with contextlib.ExitStack() as undo:
            if str(file) not in self._namespaces:  # A test will import it.
                _compile(source, text := source.changed(splice))
                undo.callback(file.write_bytes, file.read_bytes())
                file.write_text(text, encoding="utf-8")
            elif on_import or not (functions := source.functions_around(statement)):
                self._run_again(source, statement, splice)
            else:
                self._swap_code(source, functions[-1], splice, undo)
            yield

    def _swap_code(
        self, source: Source, function: Function, splice: Splice, undo: contextlib.ExitStack
    ) -> None:
        """Only this function is compiled. Whatever refers to it, or to one inside it, gets the new code."""
        start, end = source.whole_lines(function)
        # The class gives `super()` and private names their meaning. Blank lines keep the line numbers.
        classes = [each.name for each in source.ancestors(function) if isinstance(each, ast.ClassDef)]
        header = f"class {classes[0]}:" if classes else "if True:" if function.col_offset else ""
        header += "\n" * source.text.count("\n", 0, start)
        if function not in self._originals:
            self._originals[function] = _codes(_compile(source, header + source.text[start:end]))
        changed = _codes(_compile(source, header + source.changed(splice, start, end)))
        for key, old in self._originals[function].items():
            for live in self._functions.get(_place(old), ()) if key in changed else ():
                undo.callback(setattr, live, "__code__", live.__code__)
                live.__code__ = changed[key]

    def _run_again(self, source: Source, statement: ast.stmt, splice: Splice) -> None:
        """The top-level statement that holds the change, and the later assignments, which may build on it."""
        top = [statement, *source.ancestors(statement)][-2]
        later = source.tree.body[source.tree.body.index(top) + 1 :]  # type: ignore[arg-type]
        assignments = (source.code(each) for each in later if isinstance(each, ast.Assign | ast.AnnAssign))
        code = _compile(source, "\n".join([source.changed(splice, *source.whole_lines(top)), *assignments]))
        namespace = self._namespaces[code.co_filename]
        before = dict(namespace)
        exec(code, namespace)
        for name in (name for name, old in before.items() if namespace.get(name, old) is not old):
            for importer in self._namespaces.values():
                if name in importer and importer[name] is before[name]:
                    importer[name] = namespace[name]


def _compile(source: Source, text: str) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        return compile(text, f"{ROOT}/{source.path}", "exec", dont_inherit=True)


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_name


def _codes(module: CodeType) -> dict[_Key, CodeType]:
    found, seen, queue = {}, Counter[str](), [module]
    for code in queue:
        found[code.co_name, seen[code.co_name]] = code
        seen[code.co_name] += 1
        queue += (each for each in code.co_consts if isinstance(each, CodeType))
    return found
