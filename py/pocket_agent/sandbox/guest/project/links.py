"""Puts the project's symbolic links on the sandbox's disk, where only its real files have been written."""

from collections.abc import Mapping
from pathlib import Path

from ..channel import ROOT


def make_links(links: Mapping[str, str]) -> None:
    for name, target in links.items():
        link = Path(ROOT, name)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
