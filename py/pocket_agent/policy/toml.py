"""Reads a policy from TOML. A bad rule is refused with its place, since a skipped deny would be silent."""

import re
import tomllib
from collections.abc import Collection
from typing import Any, get_args

from pocket_agent.core.policy import STRONGEST_FIRST, Kind, Policy, Rule
from pocket_agent.errors import InputError
from pocket_agent.workspace.patterns import compiled


def read_policy(text: str, tools: Collection[str], pathless: Collection[str]) -> Policy:
    """`pathless` are the tools and kinds that no rule about a path could ever cover."""
    text = text.removeprefix("\ufeff")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The policy is not valid TOML: {error}.") from None
    for key in sorted(table.keys() - {"protect_tests", "rule"}):
        place = _line_of(text, rf"\[*\s*{re.escape(key)}\b")
        raise InputError(f"The policy has an unknown key {key!r}{place}. Use protect_tests and [[rule]].")
    protect_tests, entries = table.get("protect_tests"), table.get("rule", [])
    if not isinstance(protect_tests, bool | None):
        raise InputError(f"protect_tests{_line_of(text, 'protect_tests')} must be true or false, unquoted.")
    if not isinstance(entries, list):
        raise InputError("Start each rule of the policy with [[rule]], in double brackets.")
    rules = []
    for index, entry in enumerate(entries):
        try:
            rules.append(_rule(entry, tools, pathless))
        except InputError as error:
            place = _line_of(text, r"\[\[\s*rule\s*\]\]", index)
            raise InputError(f"Rule {index + 1} of the policy{place}: {error}") from None
    return Policy(tuple(rules), protect_tests)


def _rule(entry: Any, tools: Collection[str], pathless: Collection[str]) -> Rule:
    if not isinstance(entry, dict):
        raise InputError("it must be a table with decision, tool and path.")
    for key in sorted(entry.keys() - {"decision", "tool", "path"}):
        advice = "Put it above the first rule." if key == "protect_tests" else "Use decision, tool and path."
        raise InputError(f"{key!r} is not a key of a rule. {advice}")
    for key, choices in ("decision", STRONGEST_FIRST), ("tool", ("*", *get_args(Kind), *tools)):
        if entry.get(key) not in choices:
            found = f"is {entry[key]!r}" if key in entry else "is missing"
            raise InputError(f"{key} {found}. Use one of: {', '.join(choices)}.")
    paths = entry.get("path", [])
    paths = [paths] if isinstance(paths, str) else paths
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise InputError('path must be a pattern such as "src/**", or a list of them.')
    if "path" in entry and all(path.startswith("!") for path in paths):
        raise InputError('path matches no file. To match all but some, use a list: ["*", "!src/**"].')
    if paths and entry["tool"] in pathless:
        raise InputError(f"{entry['tool']} works on no one file, so this path would never match. Remove it.")
    for path in paths:
        _check_pattern(path)
    return Rule(entry["decision"], entry["tool"], tuple(paths))


def _check_pattern(pattern: str) -> None:
    if re.search(r"\\[\w*]|^!?\./|(^|/)\.\.(/|$)|//|^[A-Za-z]:|^\s", pattern):
        raise InputError(
            f"the pattern {pattern!r} would never match. Write it from the project's root with "
            'forward slashes, such as "src/**".'
        )
    try:
        usable = any(each.include is not None for each in compiled((pattern,)).patterns)
    except (ValueError, re.error):
        usable = False
    if not usable:
        raise InputError(f"{pattern!r} is not a gitignore-style pattern.")


def _line_of(text: str, pattern: str, nth: int = 0) -> str:
    found = list(re.finditer(rf"^[ \t]*{pattern}", text, re.MULTILINE))
    line = text.count("\n", 0, found[nth].start()) + 1 if nth < len(found) else 0
    return f" (line {line})" if line else ""
