"""Links to a demo: `?demo=python&seed=42`, or `?demo=python&example=loops`. And `#exercise=…`."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode

from pocket_agent.demos import load_demo
from pocket_agent.demos.examples import find_example
from pocket_agent.errors import InputError
from pocket_agent.workspace.project import Project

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

    def project(self) -> Project:
        return (
            find_example(self.example).project(self.demo) if self.example else load_demo(self.demo, self.seed)
        )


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
