"""The project's own packages: itself, its workspace's members and its path dependencies."""

import posixpath
import re
from collections import defaultdict

from packaging.utils import canonicalize_name

from pocket_agent.packages.manifests import Manifests
from pocket_agent.sandbox.guest.project.local_packages import Link, Local, LocalPackages
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import display_text


class OwnPackages:
    def __init__(self, files: Workspace) -> None:
        listing = _listing(files)
        local = LocalPackages(
            lambda path: display_text(path, files.get(path, b"")), lambda x: listing.get(x, ())
        )
        self._files = files
        self._by_folder = {folder: Manifests(files, folder) for folder in local.folders}
        self.root = self._by_folder["."]
        self.members = [self._by_folder[x.folder] for x in local.found if x.is_member and self._is_here(x)]
        self.by_name: dict[str, Manifests | None] = {self.root.project_name: self.root}
        """None for one that is not in the project. Anyone may own these names on an index."""
        for each in sorted(local.found, key=lambda each: not self._is_here(each)):
            package = self._by_folder[each.folder] if self._is_here(each) else None
            names = {canonicalize_name(each.link.name), package.project_name if package else ""} - {""}
            for name in sorted(names or {_likely_name(each.folder)}):
                if name not in self.by_name:
                    self.by_name[name] = package
                    if not package:
                        self._warn_of(name, each)
        self.by_name.pop("", None)

    def at(self, owner: Manifests, link: Link) -> Manifests | None:
        return self._by_folder.get(posixpath.normpath(posixpath.join(owner.folder, link.path)))

    def _is_here(self, local: Local) -> bool:
        """A source that only says `workspace = true` has no path of its own."""
        return bool(local.link.path) and local.folder in self._by_folder

    def _warn_of(self, name: str, local: Local) -> None:
        if not local.link.path:
            problem = "the project has no such workspace member. Open the whole workspace"
        elif local.is_outside:
            problem = f"{local.link.path} is outside the project. Open a folder that holds both"
        elif local.folder in self._files:
            problem = f"{local.link.path} is a file, and only a folder can be used"
        else:
            problem = f"{local.link.path} is not in the project"
        self.root.warn(
            local.source, f"{name} was left out, and will not be installed from an index: {problem}"
        )


def _listing(files: Workspace) -> dict[str, set[str]]:
    folders = defaultdict(set)
    for path in files:
        while path:
            path, _, name = path.rpartition("/")
            folders[path or "."].add(name)
    return folders


def _likely_name(path: str) -> str:
    """A folder or an archive is usually named after its package."""
    return canonicalize_name(re.split(r"-\d", posixpath.basename(path))[0])
