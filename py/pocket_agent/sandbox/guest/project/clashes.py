"""Lets a module of the project, or of a dependency, win over one that the snapshot has already imported."""

import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ..channel import PACKAGES, ROOT

RUNNER_MODULES = ("pytest", "_pytest")


class Clashes:
    """Hides each such module. When it is next imported, `sys.path` decides whose copy that is."""

    def __init__(self, source_folders: Sequence[Path]) -> None:
        self._hidden: dict[str, dict[str, ModuleType]] = {}
        self._own = {name: path for folder in reversed(source_folders) for name, path in _modules_in(folder)}
        installed = {name for name, _ in _modules_in(Path(PACKAGES))}
        for name in (_top_level_names() | installed) & sys.modules.keys():
            if name not in RUNNER_MODULES and not _is_built_in(name):
                family = [each for each in sys.modules if each.partition(".")[0] == name]
                self._hidden[name] = {each: sys.modules.pop(each) for each in family}
        if self._hidden:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._hidden:
            return None
        spec = PathFinder.find_spec(name)
        if spec and (spec.origin or "").startswith((f"{ROOT}/", f"{PACKAGES}/")):
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """A second copy of a module such as `logging` would not be the one that pytest is using."""
        sys.modules.update(self._hidden.pop(module.__name__))

    def shadowed(self) -> Iterator[tuple[str, str]]:
        """The name and path of each module of the project for which `import` gives something else."""
        for name, path in sorted(self._own.items()):
            file = getattr(sys.modules.get(name), "__file__", None)
            if name in sys.modules and not str(file).startswith(f"{ROOT}/") and (file or _is_built_in(name)):
                yield name, str(path.relative_to(ROOT))


def _is_built_in(name: str) -> bool:
    return name in sys.builtin_module_names or FrozenImporter.find_spec(name) is not None


def _modules_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.iterdir():
        if not path.name.startswith("__") and (path.suffix == ".py" or (path / "__init__.py").exists()):
            yield path.name.removesuffix(".py"), path


def _top_level_names() -> set[str]:
    """Any folder that is not a package can end up on `sys.path`, through pytest or a conftest.py."""
    names = set()
    for folder, subfolders, files in os.walk(ROOT):
        if "__init__.py" in files and folder != ROOT:
            names.add(Path(folder).name)
            subfolders.clear()
        else:
            names |= {file.removesuffix(".py") for file in files if file.endswith(".py")}
    return {name for name in names if not name.startswith("__")}
