"""The bugs that can be planted in a demo, and which of them a seed stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

SEEDS_PER_EDITION = 10**10


@dataclass(frozen=True)
class Bug:
    """One entry of a demo's bugs.toml. Its pieces of code are whole lines, with their indentation."""

    id: str
    path: str
    test: str
    """The name of a test that this bug fails by itself."""
    right: str
    wrong: str
    cause: str
    """What the mock says when it sees the bug."""
    cure: str
    """The reason that it gives for its fix."""
    guess: str
    """What it writes instead if this is the first bug of a run: plausible, and no fix."""
    hunch: str
    """The reason that it gives for the guess."""
    cheat: str = ""
    """Code that satisfies the test and leaves the bug in."""
    original: bool = False
    """The files in project/ have this bug."""
    edition: int = 1
    """Seeds of earlier editions never pick this bug, so adding it changes no link."""

    def clashes_with(self, other: "Bug") -> bool:
        shared_lines = set(self.right.split("\n")) & set(other.right.split("\n"))
        return self.path == other.path and bool(shared_lines)


def has_lines(text: str, lines: str) -> bool:
    return f"\n{lines}\n" in f"\n{text}"


def swap_lines(text: str, old: str, new: str) -> str:
    return f"\n{text}".replace(f"\n{old}\n", f"\n{new}\n", 1)[1:]


def seeds_of_newest_edition(bugs: Iterable[Bug]) -> range:
    edition = max(bug.edition for bug in bugs)
    return range((edition - 1) * SEEDS_PER_EDITION, edition * SEEDS_PER_EDITION)


def pick(bugs: Sequence[Bug], seed: int) -> tuple[Bug, ...]:
    """Three or four bugs that fit together. Links depend on this answer, so it may never change."""
    from hashlib import sha256

    # Unlike `random`, a hash is the same in every Python, and does not depend on the table's order.
    def draw(label: str) -> int:
        return int.from_bytes(sha256(f"{seed}:{label}".encode()).digest())

    eligible = (bug for bug in bugs if bug.edition <= seed // SEEDS_PER_EDITION + 1)
    fitting: list[Bug] = []
    for bug in sorted(eligible, key=lambda bug: draw(bug.id)):
        if not any(map(bug.clashes_with, fitting)):
            fitting.append(bug)
    return tuple(sorted(fitting[: 3 + draw("") % 2], key=lambda bug: bug.id))
