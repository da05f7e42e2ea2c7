"""The user's rules for what the agent may do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from pocket_agent.workspace.links import Links
from pocket_agent.workspace.patterns import LoosePatterns, Patterns, from_root, matches, original_of
from pocket_agent.workspace.project import Project

Action = Literal["allow", "ask", "deny"]
Kind = Literal["read", "edit", "run"]

STRONGEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")
BASIC_TOOLS: Mapping[Kind, str] = {"edit": "propose_edit", "run": "run_tests"}
"""A deny or an ask on one of these covers its whole kind, so that more tools never weaken a policy."""


@dataclass(frozen=True)
class Rule:
    decision: Action
    tool: str
    """A tool's name, a kind of tool, or `*`."""
    paths: tuple[str, ...] = ()
    """Gitignore-style patterns. With none, the rule covers every call to the tool."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "paths", Patterns(self.paths))  # So that they are compiled once.

    @cached_property
    def _loose(self) -> LoosePatterns:
        return LoosePatterns(self.paths)

    def matches(self, path: str) -> bool:
        return matches(self.paths, path) if self.decision == "allow" else self._loose.match(path)

    def covers(self, tool: str, kind: Kind, path: str) -> bool:
        is_like = self.decision != "allow" and self.tool == BASIC_TOOLS.get(kind)
        if self.tool not in (tool, kind, "*") and not is_like:
            return False
        return not self.paths or (bool(path) and self.matches(path))

    def __str__(self) -> str:
        return " ".join([self.decision, self.tool, *self.paths])


@dataclass(frozen=True)
class Decision:
    action: Action
    rule: str
    path: str = ""
    """The file that it is about, if it is about one."""


@dataclass(frozen=True)
class Policy:
    rules: tuple[Rule, ...] = ()
    protect_tests: bool | None = None
    """None leaves it to the run's mode."""
    grants: tuple[str, ...] = ()
    """Files that the user has approved all edits to. A grant answers an ask, and never lifts a deny."""
    kept: "Policy | None" = None
    """The denies and asks of a trace that the run was continued from. They outlast the user's own rules."""
    links: Links = field(default_factory=Links, compare=False, repr=False)
    """The project's symlinks. A deny or ask on one path to a file covers every path."""

    def decide(self, tool: str, kind: Kind, path: str = "") -> Decision:
        """The strongest matching rule wins."""
        paths = self.links.names(path) if self.links else [path]
        for action in STRONGEST_FIRST:
            names = paths[:1] if action == "allow" else paths
            if (action, kind) == ("deny", "read") and self.rules and (original := original_of(path)) != path:
                names = [*names, original]  # A backup of a hidden file holds the same.
            for number, rule in enumerate(self.rules, 1):
                if rule.decision == action and any(rule.covers(tool, kind, name) for name in names):
                    return Decision(action, f"rule {number}: {rule}", path)
        if kind == "edit":
            return Decision("ask", "default: changing asks", path)
        return Decision("allow", "default: what changes nothing is allowed", path)

    def within(self, project: Project) -> "Policy":
        """As it holds in this project, where a deny or an ask may name a file by its path from further up."""
        known = [*project.files, *dict(project.skipped)] if self.rules else []

        def fitted(rule: Rule) -> Rule:
            if rule.decision == "allow":
                return rule
            paths = tuple(from_root(pattern, project.name, known) for pattern in rule.paths)
            return rule if paths == rule.paths else replace(rule, paths=paths)

        return replace(self, rules=tuple(map(fitted, self.rules)), links=project.files.links)

    def keeping(self, kept: "Policy | None") -> "Policy":
        if not kept:
            return self
        rules = tuple(dict.fromkeys((*self.rules, *kept.rules)))
        protect_tests = kept.protect_tests if self.protect_tests is None else self.protect_tests
        return replace(self, rules=rules, protect_tests=protect_tests, kept=kept)

    def hides(self, path: str) -> bool:
        return self.decide("read_file", "read", path).action == "deny"

    def granting(self, *paths: str) -> "Policy":
        return replace(self, grants=tuple(sorted({*self.grants, *paths})))

    def revoking(self, path: str) -> "Policy":
        return replace(self, grants=tuple(grant for grant in self.grants if grant != path))
