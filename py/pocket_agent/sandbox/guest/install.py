"""Makes the project look as it does at home after `pip install --editable .`, without running its build."""

import os
import site
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from .channel import PACKAGES, ROOT, SHARED_LIBRARIES
from .description import describe_project
from .metadata import METADATA, write_metadata

SITE_PACKAGES = "/lib/python3.14/site-packages"


def install() -> list[Path]:
    """Put the project on `sys.path`, and return the folders that hold its top-level modules."""
    project = describe_project()
    if not Path(ROOT, "src/__init__.py").exists():
        project.source_folders.append("src")
    found = (Path(ROOT, str(folder)).resolve() for folder in project.source_folders)
    folders = [each for each in dict.fromkeys(found) if each.is_dir() and Path(ROOT) in each.parents]

    standard = [entry for entry in sys.path if entry not in ("", SITE_PACKAGES)]
    sys.path[:] = [ROOT, *standard, *map(str, folders), METADATA, PACKAGES, SITE_PACKAGES]
    if (libraries := Path(PACKAGES, SHARED_LIBRARIES)).is_dir():
        os.environ["LD_LIBRARY_PATH"] = f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    site.addsitedir(PACKAGES)
    if project.package_folders:
        sys.meta_path.append(_PlacedPackages(project.package_folders))
    has_metadata = any(any(folder.glob("*.egg-info/PKG-INFO")) for folder in (Path(ROOT), *folders))
    if project.name and not has_metadata:
        write_metadata(project, [*folders, Path(ROOT)])
    return [Path(ROOT), *folders]


class _PlacedPackages:
    """Finds packages whose folders go by other names. Like setuptools' own finder, it is asked last."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        self._folders = {name: Path(ROOT, folder).resolve() for name, folder in folders.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        if folder and (folder / "__init__.py").is_file():
            return spec_from_file_location(name, folder / "__init__.py")
        if folder or any(package.startswith(f"{name}.") for package in self._folders):
            namespace = ModuleSpec(name, None)
            namespace.submodule_search_locations = [str(folder)] if folder else []
            return namespace
        return None
