"""Python halves: wheels for other platforms, installed without their compiled files.

Many packages only use those for speed. Whether one does is found by importing it, here, with no network.
"""

import contextlib
import importlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..channel import PACKAGES, Channel
from .clashes import Clashes
from .install import install

LEFT_OUT = "left-out.json"
"""In a half's `.dist-info`: the `package`, its `compiled` files and its `sources`."""

_NOT_PUBLIC = re.compile(r"(^|\.)(_|(tests?|testing|conftest|setup)(\.|$))")


def describe_half(package: str) -> str:
    return (
        f"{package} is installed without its compiled part, which was not built for a browser. "
        "It imports, but may be slower, and what only that part does is missing."
    )


def note_halves(channel: Channel) -> None:
    for half in _halves():
        channel.note(describe_half(half["package"]))


def try_half(channel: Channel, package: str) -> None:
    """Says why this half does not work alone, or nothing."""
    Clashes(install())
    (half,) = (each for each in _halves() if each["package"] == package)
    sources = _modules(half["sources"])
    channel.output(_first_failure(sources, _modules(half["compiled"]) - sources)[:300])


def _halves() -> Iterator[Any]:
    for path in sorted(Path(PACKAGES).glob(f"*.dist-info/{LEFT_OUT}")):
        with contextlib.suppress(ValueError):
            yield json.loads(path.read_bytes())


def _modules(paths: Iterable[str]) -> set[str]:
    found = (re.fullmatch(r"([\w/]+?)(/__init__)?(\.[\w-]+)?\.(py|so|pyd)", path) for path in paths)
    return {each[1].replace("/", ".") for each in found if each}


def _first_failure(sources: set[str], missing: set[str]) -> str:
    """The top of the package must import. So must each public module, as far as compiled files decide that.

    One is excused if the package itself tries it and does without, as `yaml` does with `yaml.cyaml`.
    """
    public = sorted(name for name in sources | missing if not _NOT_PUBLIC.search(name))
    imports, optional, failures = _ImportRecorder(), set[str](), {}
    sys.meta_path.insert(0, imports)
    for name in public or sorted(sources | missing):
        imports.names.clear()
        try:
            importlib.import_module(name)
            optional.update(imports.names)
        except BaseException as error:
            cause = next((each for each in reversed(imports.names) if each not in sys.modules), "")
            if cause in missing:
                failures[name] = f"`import {name}` needs the compiled module {cause}"
            if name.rpartition(".")[0] not in sources and name in sources:
                message = " ".join(f"{type(error).__name__}: {error}".split())
                return failures.get(name, f"`import {name}` raises {message}")
    if not sources:
        return "it has no Python files"
    return next((failure for name, failure in failures.items() if name not in optional), "")


class _ImportRecorder:
    """Lists what is imported, and finds nothing."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self.names.append(name)
