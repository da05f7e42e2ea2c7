"""Links to a demo: `?demo=python&seed=42`, or `?demo=python&example=loops`. And `#exercise=…`."""

from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote, urlencode

from pocket_agent.core.log import Log
from pocket_agent.demos import DEMOS
from pocket_agent.demos.examples import example_for
from pocket_agent.errors import InputError
from pocket_agent.workspace.files import Workspace

EXERCISE = "exercise="


@dataclass(frozen=True)
class Link:
    demo: str = "python"
    seed: int | None = None
    example: str = ""

    @property
    def query(self) -> str:
        parts = {"demo": self.demo, "seed": self.seed, "example": self.example or None}
        return urlencode({name: value for name, value in parts.items() if value is not None})


def has_link(query: str) -> bool:
    return any(name in ("demo", "seed", "example") for name, _ in parse_qsl(query))


def link_in(query: str) -> Link | None:
    if not has_link(query):
        return None
    found = dict(parse_qsl(query))
    seed = found.get("seed")
    if seed is not None and not (seed.isascii() and seed.isdigit() and len(seed) < 20):
        raise InputError(f"The link's seed is {seed[:40]!r}. A seed is a whole number, such as 42.")
    return Link(found.get("demo", "python"), None if seed is None else int(seed), found.get("example", ""))


def has_exercise(fragment: str) -> bool:
    return unquote(fragment).startswith(EXERCISE)


def link_of(log: Log, original: Workspace) -> Link | None:
    project = log.start.project
    if project.demo not in DEMOS:
        return None
    link, example = Link(project.demo, project.seed), example_for(log.start.task)
    is_example = example and example.project(project.demo).files == original
    return replace(link, example=example.id) if example and is_example else link
