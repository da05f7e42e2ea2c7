"""The paths that import has left out: why, which can be brought back, and which a failure points to."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pocket_agent.workspace.links import places


class Reason(StrEnum):
    SECRET = "may hold secrets"
    PRIVATE_KEY = "holds a private key"
    TRACE = "a trace, which holds every file of its run"
    IGNORED = "listed in .gitignore"
    COPY = "named as a copy of what .gitignore lists"
    LINK_TO_SKIPPED = "a link to something that is skipped"
    LINK_OUTSIDE = "a link that leaves the project"
    LINK_TO_NOTHING = "a link to nothing"
    LINK_LOOP = "a link that loops"
    LINK_HIDDEN = "a link whose target the browser does not show"
    TOO_MANY_LINKS = "one of too many links"
    LINK = "a link, which is followed only as a project is opened"
    SPECIAL = "not a regular file"
    SUBMODULE = "a submodule, which is another repository"
    LFS = "kept in Git LFS, outside the repository"
    UNREADABLE = "could not be read"
    BAD_NAME = "a name that is not portable"
    ENVIRONMENT = "a virtual environment"
    PACKAGES = "installed packages"
    VERSION_CONTROL = "version control data"
    CACHE = "a cache"
    LITTER = "left by the operating system"
    DRAFT = "left by a write that was killed"


CLUTTER = (Reason.CACHE, Reason.LITTER)
MADE_BY_TOOLS = (*CLUTTER, Reason.ENVIRONMENT, Reason.PACKAGES, Reason.VERSION_CONTROL)
"""These are known by a name, which a test's fixture can have too."""
_PRIVATE = (Reason.SECRET, Reason.PRIVATE_KEY, Reason.TRACE, Reason.IGNORED, Reason.COPY)


@dataclass(frozen=True)
class Skipped:
    path: str
    """From the project's root, and safe to print. A folder ends in a slash and stands for all it holds."""
    reason: Reason

    @property
    def can_include(self) -> bool:
        return _can_include(self.path, self.reason)


def _can_include(path: str, why: str) -> bool:
    """An environment or a repository at the root is the project's own, and no fixture."""
    return why in (*_PRIVATE, *(MADE_BY_TOOLS if "/" in path.rstrip("/") else CLUTTER))


class SkippedHints:
    def __init__(self, skipped: Sequence[tuple[str, str]]) -> None:
        self._why = dict(skipped)
        # A test may have copied one elsewhere. Only clutter goes by its name: other paths may be secret.
        self._by_name: dict[str, list[str]] = {}
        for path in (path for path, why in skipped if why in CLUTTER and not path.endswith("/")):
            self._by_name.setdefault(posixpath.basename(path), []).append(path)

    def about(self, failure: str) -> list[str]:
        """A line for each skipped path that the message names."""
        words = re.findall(r"No such file or directory: '(.+?)'", failure)
        words += (word for word in re.findall(r"""[^\s'"`(),:]+""", failure) if "/" in word or "." in word)
        for module in re.findall(r"No module named '([\w.]+)", failure):
            words += (top + module.replace(".", "/") + end for top in ("", "src/") for end in ("", ".py"))
        paths = [posixpath.normpath(word[:1000]).removeprefix("/project/") for word in dict.fromkeys(words)]
        named = [x for path in paths for at in places(path) for x in (at, f"{at}/") if x in self._why]
        named = named or [x for path in paths for x in self._by_name.get(posixpath.basename(path), ())]
        return [self._hint(path) for path in list(dict.fromkeys(named))[:3]]

    def _hint(self, path: str) -> str:
        remedy = (
            f" If the test needs it, pass --include {shlex.quote(path)}, or include it under File → Project."
        )
        why = self._why[path]
        return f"Import left out {path} ({why}).{remedy if _can_include(path, why) else ''}"
