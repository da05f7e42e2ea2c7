"""Links to a demo: `?demo=python&seed=42`, or `?demo=python&example=loops`."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from js import history, location

from pocket_agent.errors import InputError


@dataclass(frozen=True)
class Link:
    demo: str = "python"
    seed: int | None = None
    example: str = ""

    @property
    def query(self) -> str:
        parts = {"demo": self.demo, "seed": self.seed, "example": self.example or None}
        return urlencode({name: value for name, value in parts.items() if value is not None})

    @property
    def url(self) -> str:
        return f"{_page()}?{self.query}"


def parameters() -> dict[str, str]:
    return dict(parse_qsl(location.search.removeprefix("?")))


def link_in_address() -> Link | None:
    return _link_in(parameters())


def link_before_shuffling() -> Link | None:
    return _link_in(dict(parse_qsl(history.state or "")))


def _link_in(found: dict[str, str]) -> Link | None:
    if not found.keys() & {"demo", "seed", "example"}:
        return None
    seed = found.get("seed")
    if seed is not None and not (seed.isascii() and seed.isdigit() and len(seed) < 20):
        raise InputError(f"The link's seed is {seed[:40]!r}. A seed is a whole number, such as 42.")
    return Link(found.get("demo", "python"), None if seed is None else int(seed), found.get("example", ""))


def show_in_address(link: Link | None, before_shuffling: Link | None = None) -> None:
    # The state of a history entry outlasts a reload, and does not travel with a copied link.
    history.replaceState(before_shuffling and before_shuffling.query, "", link.url if link else _page())


def _page() -> str:
    return f"{location.origin}{location.pathname}"
