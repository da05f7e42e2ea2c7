"""Finds the denies that match no file of a project, and so protect nothing."""

from collections.abc import Iterator

from pocket_agent.core.policy import Policy, Rule
from pocket_agent.errors import InputError
from pocket_agent.workspace.patterns import COMMA, matches_any
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed

SHOWS_FILES = ("*", "read", "read_file", "list_files", "search")


def check_rules(policy: Policy, project: Project) -> None:
    """A rule that hides no file is most likely mistyped, and then what it was meant for would be sent."""
    for number, rule, paths in _own_denies(policy, project):
        if rule.tool in SHOWS_FILES and not any(map(rule.matches, paths)):
            raise InputError(
                f"Rule {number} of the policy ({str(rule)[:300]}) matches no file of {project.name}, so it "
                "would hide nothing. Write its path from the project's root, or remove the rule."
            )


def idle_patterns(policy: Policy, project: Project) -> Iterator[str]:
    """The others that match nothing are worth a warning. They may be about files that are yet to be made."""
    for number, rule, paths in _own_denies(policy, project):
        patterns = (each for pattern in rule.paths for each in COMMA.split(pattern))
        if idle := [repr(each[:200]) for each in patterns if each and not matches_any(each, paths)]:
            yield f"In rule {number} of the policy, no file of the project matches {listed(idle)}."


def _own_denies(policy: Policy, project: Project) -> Iterator[tuple[int, Rule, list[str]]]:
    """Each with all that it could be about. One policy serves the page's demos too, which have no secrets."""
    rules = () if project.demo else policy.within(project).rules
    skipped = dict(project.skipped)
    folders = tuple(path for path in skipped if path.endswith("/"))
    for number, rule in enumerate(rules, 1):
        if rule.decision == "deny" and rule.paths and not (policy.kept and rule in policy.kept.rules):
            unseen = (path.lstrip("/") for path in rule.paths if path.lstrip("/").startswith(folders))
            yield number, rule, [*project.files, *project.hidden_tests, *skipped, *unseen]
