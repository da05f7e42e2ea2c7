"""Puts the project's objects and files back as they were before any test ran.

A wrong change fills caches and spoils shared data, after which the right one would seem to fail too.
"""

import builtins
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from gc import get_referents
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

from ..channel import ROOT

_MAX_OBJECTS = 20_000
_MAPPINGS = (dict, defaultdict, OrderedDict, Counter, set)
_HOLDERS = (tuple, CellType, staticmethod, classmethod, property)
_CACHE = type(lru_cache(len))


def project_modules() -> dict[str, ModuleType]:
    modules = ((name, each) for name, each in sys.modules.items() if issubclass(type(each), ModuleType))
    return {name: each for name, each in modules if str(vars(each).get("__file__")).startswith(f"{ROOT}/")}


class SavedState:
    def __init__(self, roots: Iterable[object]) -> None:
        """Saves what the project's modules and the `roots` lead to, short of other people's objects."""
        self.modules = project_modules()
        self._restorers: list[Callable[[], object]] = [partial(random.setstate, random.getstate())]
        self._files = _read_files()
        self._module_count = len(sys.modules)
        queue, seen = [*map(vars, self.modules.values()), *roots], {id(sys.modules), id(vars(builtins))}
        for each in queue:
            if id(each) not in seen and len(self._restorers) < _MAX_OBJECTS:
                seen.add(id(each))
                queue += self._save(each)

    def note_written_files(self) -> None:
        """Once the tests have run. To compare all the files after each change would take too long."""
        now = _read_files()
        for file in now.keys() | self._files.keys():
            if (data := self._files.get(file)) is None:
                self._restorers.append(partial(file.unlink, missing_ok=True))
            elif data != now.get(file):
                self._restorers.append(partial(_write, file, data))

    def restore(self) -> None:
        for restore in self._restorers:
            restore()
        if len(sys.modules) != self._module_count:
            for name in project_modules().keys() - self.modules.keys():
                del sys.modules[name]
            self._module_count = len(sys.modules)

    def _save(self, value: Any) -> Iterable[object]:
        """Gives the objects that it holds."""
        kind = type(value)
        if kind in _MAPPINGS or kind in (list, deque):
            fill = value.update if kind in _MAPPINGS else value.extend
            self._restorers += [value.clear, partial(fill, value.copy())]
            return value.values() if isinstance(value, dict) else value
        if kind is _CACHE:
            self._restorers.append(value.cache_clear)
        elif kind is FunctionType and value.__module__ in self.modules:
            return value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)
        elif issubclass(kind, type) and value.__module__ in self.modules:
            self._restorers.append(partial(_restore_class, value, dict(vars(value))))
            return list(vars(value).values())
        elif kind in _HOLDERS:
            return get_referents(value)
        elif kind.__module__ in self.modules and kind.__dictoffset__:
            return [object.__getattribute__(value, "__dict__")]
        return ()


def _read_files() -> dict[Path, bytes]:
    files = (file for file in Path(ROOT).rglob("*") if file.suffix not in (".py", ".pyc") and file.is_file())
    return {file: file.read_bytes() for file in files}


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)


def _restore_class(cls: type, saved: dict[str, object]) -> None:
    now = vars(cls)
    for name in now.keys() - saved.keys():
        type.__delattr__(cls, name)
    for name, value in saved.items():
        if now.get(name) is not value:
            type.__setattr__(cls, name, value)
