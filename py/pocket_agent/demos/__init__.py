"""The demo projects. Each is a folder here: project/, hidden/, bugs.toml and examples.toml."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pocket_agent.demos.bugs import Bug, pick, seeds_of_newest_edition, swap_lines
from pocket_agent.errors import InputError
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project

DEMOS: Mapping[LanguageName, str] = {"python": "Python", "javascript": "JavaScript"}
"""Each demo's name, and its label in a menu."""

_HERE = Path(__file__).parent
_TIMEOUT = 0.5


def load_demo(name: str, seed: int | None = None) -> Project:
    """The demo with its original bugs, or with those that a seed stands for."""
    if seed is not None:
        return replace(demo_with(name, bugs_for(name, seed)), seed=seed)
    demo = _known(name)
    files, hidden = (_read_folder(_HERE / demo / folder) for folder in ("project", "hidden"))
    return Project(
        files, name=f"{demo}-demo", language=demo, timeout=_TIMEOUT, hidden_tests=hidden, demo=demo
    )


def next_seed(name: str, seed: int | None = None) -> int:
    """For Shuffle: the next seed whose bugs differ from this seed's."""
    current = set(bugs_for(name, seed))
    seeds = seeds_of_newest_edition(all_bugs(name))
    later = range(max(seed or 0, seeds.start) + 1, seeds.stop)
    return next(other for other in chain(later, seeds) if set(bugs_for(name, other)) != current)


def bugs_for(name: str, seed: int | None) -> tuple[Bug, ...]:
    bugs = all_bugs(name)
    if seed is None:
        return tuple(bug for bug in bugs if bug.original)
    limit = seeds_of_newest_edition(bugs).stop
    if type(seed) is not int or not 0 <= seed < limit:
        raise InputError(f"{seed!r:.40} is not a seed. Use a whole number from 0 to {limit - 1}.")
    return pick(bugs, seed)


def demo_with(name: str, bugs: Iterable[Bug]) -> Project:
    """The demo with just these bugs. With none, all its tests pass."""
    project = load_demo(name)
    texts = {path: data.decode() for path, data in project.files.items()}
    for bug in bugs_for(name, None):
        texts[bug.path] = swap_lines(texts[bug.path], bug.wrong, bug.right)
    for bug in bugs:
        texts[bug.path] = swap_lines(texts[bug.path], bug.right, bug.wrong)
    return project.with_files(Workspace(texts))


@cache
def all_bugs(name: str) -> tuple[Bug, ...]:
    return tuple(Bug(id, **entry) for id, entry in read_table(name, "bugs.toml").items())


def read_table(name: str, file: str) -> dict[str, Any]:
    return tomllib.loads((_HERE / _known(name) / file).read_text(encoding="utf-8"))


def _known(name: str) -> LanguageName:
    for demo in DEMOS:
        if demo == name:
            return demo
    raise InputError(f"There is no demo called {name!r:.40}. Choose {' or '.join(DEMOS)}.")


@cache
def _read_folder(folder: Path) -> Workspace:
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    # pip compiles the demo's Python files as it installs them, and other tools leave hidden caches.
    return Workspace(
        {
            inside.as_posix(): path.read_bytes()
            for inside, path in files.items()
            if not any(part.startswith((".", "__pycache__")) for part in inside.parts)
        }
    )
