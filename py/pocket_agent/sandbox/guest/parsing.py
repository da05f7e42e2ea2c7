"""Jobs that run no project code, but that untrusted text could make slow. They leave nothing behind."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NoReturn

from .channel import ROOT, Channel

MAX_MATCHES = 100


def check_syntax(channel: Channel, path: str) -> None:
    source, suffix = _take_source(), path.rpartition(".")[2].lower()
    try:
        if suffix == "toml":
            tomllib.loads(source.decode("utf-8-sig"))
        elif suffix in ("json", "ipynb"):
            document = json.loads(source, parse_constant=_no_number)
            if suffix == "ipynb":
                _check_notebook(document)
        else:
            with warnings.catch_warnings(action="ignore"):
                compile(source, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        quoted = f"\n    {error.text.strip()[:200]}" if error.text and error.text.strip() else ""
        channel.output(f"{path}, line {max(error.lineno or 1, 1)}: {error.msg}{quoted}")
    except (ValueError, RecursionError, MemoryError) as error:
        channel.output(f"{path} cannot be {'compiled' if suffix.startswith('py') else 'parsed'}: {error}")


def _no_number(name: str) -> NoReturn:
    raise ValueError(f"JSON has no {name}")


def _check_notebook(document: object) -> None:
    match document:
        case {"nbformat": 3, "worksheets": list()}:
            return
        case {"nbformat": int(), "metadata": dict(), "cells": list(cells)}:
            pass
        case _:
            raise ValueError("a notebook needs nbformat, metadata and a list of cells")
    for number, cell in enumerate(cells, 1):
        match cell:
            case {"cell_type": "code", "source": str() | list(), "outputs": list()}:
                pass
            case {"cell_type": "markdown" | "raw", "source": str() | list()}:
                pass
            case _:
                raise ValueError(f"cell {number} needs a cell_type, a source and, for code, outputs")


def search(channel: Channel, pattern: str, ignore_case: bool) -> None:
    """Answers with the first matches, and with how many lines match in each text."""
    texts = _take_source().decode().split("\0")
    try:
        with warnings.catch_warnings(action="ignore"):
            wanted = re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError, RecursionError) as error:
        channel.send("aborted", message=f"This is not a regular expression: {error}.")
        return
    matches: list[tuple[int, int, int]] = []
    counts: dict[int, int] = {}
    for index, text in enumerate(texts):
        for number, line in enumerate(text.removesuffix("\n").split("\n") if text else ()):
            if found := wanted.search(line):
                counts[index] = counts.get(index, 0) + 1
                if len(matches) < MAX_MATCHES:
                    matches.append((index, number, found.start()))
    channel.output(json.dumps([matches, list(counts.items())]))


def split_bodies(channel: Channel) -> None:
    """Answers with the source in segments. Each outermost function's body has its name and parameters."""
    source, segments, at = _take_source(), list[Sequence[object]](), 0
    starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source.decode())
    for name, body, signature in _bodies(tree, ""):
        first = min(each.lineno for each in (body[0], *getattr(body[0], "decorator_list", ())))
        start = starts[first - 1] + body[0].col_offset
        end = starts[(body[-1].end_lineno or 1) - 1] + (body[-1].end_col_offset or 0)
        parameters = [each.arg for each in ast.iter_child_nodes(signature) if isinstance(each, ast.arg)]
        segments += [source[at:start].decode()], [source[start:end].decode(), name, parameters]
        at = end
    channel.output(json.dumps([*segments, [source[at:].decode()]]))


def _bodies(node: ast.AST, owner: str) -> Iterator[tuple[str, list[ast.stmt], ast.arguments]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            has_more_than_docstring = child.body[1:] and ast.get_docstring(child) is not None
            yield owner + child.name, child.body[1:] if has_more_than_docstring else child.body, child.args
        else:
            yield from _bodies(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner)


def _take_source() -> bytes:
    file = Path(ROOT, "source")
    source = file.read_bytes()
    file.unlink()
    return source
