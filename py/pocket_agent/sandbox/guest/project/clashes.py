"""Lets a module of the project, or of a dependency, win over one that the snapshot has already imported."""

import os
import sys
from collections.abc import Iterator, Sequence, Set
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ..channel import GUEST, PACKAGES, ROOT

RUNNER_MODULES = ("pytest", "_pytest")


class _Hidden:
    """Takes modules out of `sys.modules`. When one is next imported, `sys.path` decides whose copy it is."""

    def __init__(self, names: Set[str], with_imports: bool = False) -> None:
        """`with_imports`: a module brings back those that it has imported."""
        self._with_imports = with_imports
        self._hidden: dict[str, dict[str, ModuleType]] = {}
        names = {name for name in names & sys.modules.keys() if not _is_built_in(name)}
        for each in list(sys.modules):
            if (name := each.partition(".")[0]) in names:
                self._hidden.setdefault(name, {})[each] = sys.modules.pop(each)
        if self._hidden:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._hidden:
            return None
        spec = PathFinder.find_spec(name)
        if spec and spec.origin and not spec.origin.startswith("/lib/python"):
            return None
        spec = spec or ModuleSpec(name, None)
        spec.loader = self  # type: ignore[assignment]
        return spec

    def get_code(self, name: str) -> object:
        """For `python -m`."""
        return self._hidden[name][name].__loader__.get_code(name)  # type: ignore[union-attr]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """A second copy of a module such as `logging` would not be the one that pytest is using."""
        family = self._hidden.pop(module.__name__)
        sys.modules.update(family)
        if self._with_imports:
            for value in [value for member in family.values() for value in vars(member).values()]:
                if type(value) is ModuleType and (name := value.__name__.partition(".")[0]) in self._hidden:
                    __import__(name)


def hide_preloaded() -> None:
    """For a child process, which starts with next to no modules."""
    _Hidden({name for name in sys.modules if "." not in name} - {"encodings", GUEST}, with_imports=True)


class Clashes:
    def __init__(self, source_folders: Sequence[Path]) -> None:
        self._own = {name: path for folder in reversed(source_folders) for name, path in _modules_in(folder)}
        installed = {name for name, _ in _modules_in(Path(PACKAGES))}
        _Hidden((_top_level_names() | installed).difference(RUNNER_MODULES))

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
