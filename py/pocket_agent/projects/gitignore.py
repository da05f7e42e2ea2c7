"""Which files git would ignore."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pocket_agent.projects.limits import Pacer
from pocket_agent.workspace.text import display_text, split_lines

# Patterns become regular expressions, and each further wildcard multiplies the time of a failed match.
_MAX_WILDCARDS = 6


@dataclass(frozen=True)
class _Rule:
    folder: str
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool


@dataclass(frozen=True)
class IgnoreRules:
    """The rules of the .gitignore files above a place, highest precedence first.

    pathspec translates each pattern. Its own matching also extends a rule to all that a folder holds,
    which differs from git once a `!` rule has brought the folder back.
    """

    rules: tuple[_Rule, ...] = ()

    async def adding(self, folder: str, gitignore: bytes, pacer: Pacer) -> "IgnoreRules":
        added = []
        for line in split_lines(display_text(".gitignore", gitignore)):
            # git too ignores a pattern that it cannot read.
            with suppress(ValueError, re.error):
                if rule := _rule(folder, line):
                    added.append(rule)
            await pacer.pause()
        return IgnoreRules((*reversed(added), *self.rules))

    def ignore(self, path: str) -> bool:
        """`path` lies in a folder that is not ignored, and ends in a slash if it is a folder itself."""
        is_folder, path = path.endswith("/"), path.rstrip("/")
        for rule in self.rules:
            if (is_folder or not rule.folders_only) and rule.pattern.fullmatch(path[len(rule.folder) :]):
                return rule.ignores
        return False


def _rule(folder: str, line: str) -> _Rule | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if len(re.findall(r"\*+", line)) > _MAX_WILDCARDS:
        return None
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    # For a last part of only stars, pathspec gives a pattern that matches just the start of a path.
    glob = re.sub(r"(^!?|/)\*\*$", r"\1**/*", line.removesuffix("/"))
    translated = GitIgnoreSpecPattern(re.sub(r"(^!?|/)\*$", r"\1?*", glob))
    if translated.regex is None:
        return None
    return _Rule(folder, translated.regex, bool(translated.include), line.endswith("/"))
