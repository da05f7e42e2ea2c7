"""Makes the project look as it does after `pip install --editable .`, without running its build."""

import os
import site
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from ..channel import PACKAGES, ROOT, SHARED_LIBRARIES
from ..platform.programs import write_scripts
from .description import Description, describe_project, read_text
from .local_packages import LocalPackages
from .metadata import METADATA, write_metadata

SITE_PACKAGES = "/lib/python3.14/site-packages"


def install() -> list[Path]:
    """Put the project and its local packages on `sys.path`, and return the folders of top-level modules."""
    folders = []
    for folder in LocalPackages(_read, _names_in).folders:
        folders += _install_one(describe_project(Path(ROOT, folder)))
    folders = [each for each in dict.fromkeys(folders) if each != Path(ROOT)]

    standard = [entry for entry in sys.path if entry not in ("", SITE_PACKAGES)]
    sys.path[:] = [ROOT, *standard, *map(str, folders), METADATA, PACKAGES, SITE_PACKAGES]
    if (libraries := Path(PACKAGES, SHARED_LIBRARIES)).is_dir():
        os.environ["LD_LIBRARY_PATH"] = f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    site.addsitedir(PACKAGES)
    write_scripts([PACKAGES, METADATA, ROOT, *map(str, folders)])
    return [Path(ROOT), *folders]


def _install_one(project: Description) -> list[Path]:
    root = project.root
    if not (root / "src/__init__.py").exists():
        project.source_folders.append("src")
    found = (Path(root, str(folder)).resolve() for folder in project.source_folders if folder)
    folders = [each for each in dict.fromkeys(found) if each.is_dir() and each.is_relative_to(ROOT)]
    # A member's own folder would also offer its `tests`, in place of the project's.
    if root == Path(ROOT) or not any(any(folder.rglob("*.py")) for folder in folders):
        folders.append(root)
    if project.package_folders:
        sys.meta_path.append(_PlacedPackages(project))
    if project.name and not any(any(folder.glob("*.egg-info/PKG-INFO")) for folder in folders):
        write_metadata(project, folders)
    return folders


def _read(path: str) -> str:
    return read_text(file) if (file := Path(ROOT, path)).is_file() else ""


def _names_in(folder: str) -> list[str]:
    return [each.name for each in Path(ROOT, folder).iterdir()] if Path(ROOT, folder).is_dir() else []


class _PlacedPackages:
    """Finds packages whose folders go by other names. Like setuptools' own finder, it is asked last."""

    def __init__(self, project: Description) -> None:
        self._folders = {name: (project.root / x).resolve() for name, x in project.package_folders.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        if folder and (folder / "__init__.py").is_file():
            return spec_from_file_location(name, folder / "__init__.py")
        if folder or any(package.startswith(f"{name}.") for package in self._folders):
            namespace = ModuleSpec(name, None)
            namespace.submodule_search_locations = [str(folder)] if folder else []
            return namespace
        return None
