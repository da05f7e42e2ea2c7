"""What a source says about one file of a package, before it is downloaded."""

import platform
from dataclasses import dataclass
from functools import cache
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

PYTHON = platform.python_version()

Kind = Literal["wheel", "platform", "other", "library", "bundled"]
"""A wheel that runs here; one for another platform; an sdist or the like; one of the distribution's
shared libraries; the sandbox's own copy."""


@dataclass(eq=False)
class Release:
    name: str
    version: Version
    kind: Kind
    url: str = ""
    sha256: str = ""
    requires_python: str = ""
    yanked: str = ""
    """The reason, if it is."""
    depends: tuple[str, ...] = ()
    """What the distribution's lock file adds to the wheel's own metadata."""
    from_distribution: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def pin(self) -> str:
        return f"{self.name}=={self.version}"

    @property
    def suits_python(self) -> bool:
        return _allows_python(self.requires_python)


@cache
def _allows_python(versions: str) -> bool:
    try:
        return PYTHON in SpecifierSet(versions)
    except InvalidSpecifier:
        return True
