"""Keeps compiled modules and rewritten tests for the next job of a rewound worker, or child process."""

import importlib.machinery
import marshal
import warnings
import zipimport
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from types import CodeType
from typing import Any

from _pytest.assertion import rewrite
from pyodide.ffi import to_js

from ..channel import ROOT

_CACHED_FOLDERS = (f"{ROOT}/", "/lib/")

_stores: list[Any] = []


def recall(path: object, source: object, how: str, make: Callable[[], CodeType]) -> CodeType | None:
    """None for a file that warns or fails: the project's settings decide what comes of that."""
    if not (isinstance(source, bytes) and str(path).startswith(_CACHED_FOLDERS)):
        return None
    key, digest = f"{how} {path}", blake2b(source).digest()
    for store in _stores:
        if (found := store.get(key)) is not None and (entry := found.to_bytes()).startswith(digest):
            code: CodeType = marshal.loads(entry[len(digest) :])
            return code
    # Not `catch_warnings`, after which a warning that is shown only once would be shown again.
    filters, vars(warnings)["filters"] = warnings.filters, [("error", None, Warning, None, 0)]
    try:
        code = make()
    except Exception:
        return None
    finally:
        vars(warnings)["filters"] = filters
    for store in _stores:
        store.set(key, to_js(digest + marshal.dumps(code)))
    return code


def keep_in(store: Any) -> None:
    """`store` is a JavaScript Map, which no rewind touches. It holds the last version of each file."""
    if _stores:
        return
    _stores.append(store)
    loader = importlib.machinery.SourceFileLoader
    source_to_code, compile_zipped = loader.source_to_code, vars(zipimport)["_compile_source"]
    rewrite_test = rewrite._rewrite_test

    def module(self: Any, data: Any, path: Any = "<string>", **options: Any) -> CodeType:
        known = recall(path, data, f"module {options}", lambda: source_to_code(self, data, path, **options))
        return known or source_to_code(self, data, path, **options)

    def zipped(path: str, source: bytes) -> CodeType:
        return recall(path, source, "zipped", lambda: compile_zipped(path, source)) or compile_zipped(
            path, source
        )

    def test(path: Path, config: Any) -> tuple[Any, CodeType]:
        how = f"test {config.getini('enable_assertion_pass_hook')}"
        known = recall(path, path.read_bytes(), how, lambda: rewrite_test(path, config)[1])
        return (path.stat(), known) if known else rewrite_test(path, config)

    # Python leaves its import system's frames out of a traceback, and knows them by their file's name.
    module.__code__ = module.__code__.replace(co_filename=source_to_code.__code__.co_filename)
    loader.source_to_code = module  # type: ignore[method-assign]
    vars(zipimport)["_compile_source"] = zipped
    vars(rewrite)["_rewrite_test"] = test
