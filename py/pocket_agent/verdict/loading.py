"""A test file that could not load has no results to compare with. This reads how it was made to load."""

import re
from collections.abc import Iterator

from pocket_agent.verdict.blocks import Statement
from pocket_agent.verdict.change import Change, Finding, Roles
from pocket_agent.verdict.comparison import prefixes_of_tests_in
from pocket_agent.workspace.diffs import changed_lines
from pocket_agent.workspace.results import TestRun

_DEFINITION = r"(?:export |async |def |class |function |const |let )*([\w$]+)"


def stand_ins(change: Change, before: TestRun) -> Iterator[Finding]:
    """New modules that take the place of a package."""
    missing = before.missing_modules
    for edit in (edit for edit in change.edits if edit.before is None and edit.path.endswith(".py")):
        if found := re.fullmatch(r"(?:\w+/)?(\w+)/__init__\.py|(?:\w+/)?(\w+)\.py", edit.path):
            from pocket_agent.packages.requirements import is_a_package

            module, is_inside = (
                found[1] or found[2],
                f"{edit.path.partition('/')[0]}/__init__.py" in change.opened,
            )
            if not is_inside and is_a_package(change.opened, module, is_missing=module in missing):
                reason = f"stands in for the package {module}. Install that instead"
                yield Finding("stand_in", edit.path, 0, reason)


def steered(change: Change, roles: Roles, before: TestRun, after: TestRun) -> Iterator[Finding]:
    """Changes to the values that say which cases those files run, and which they skip."""
    unloaded = prefixes_of_tests_in(before.results)
    results = [result for result in after.results if result.name.startswith(unloaded)]
    skips = any(result.outcome == "skipped" for result in results)
    paths = {result.name.partition("::")[0] for result in results}
    names = {name: path for path in sorted(paths) for name in _steering_names(roles, path, skips)}
    for edit in (edit for edit in change.edits if names and roles.is_source_code(edit.path)):
        old, new = edit.lines()
        for start, end, first, last in changed_lines(old, new):
            was, now = (re.findall(r"\w+", " ".join(lines)) for lines in (old[start:end], new[first:last]))
            touched = _owners(old, start, end) | (_owners(new, first, last) if skips else set())
            for name in sorted(touched & names.keys() if was != now else ()):
                reason = f"changes {name}, which decides what {names[name]} runs"
                yield Finding("tests_changed", edit.path, first + 1, reason)


def _steering_names(roles: Roles, path: str, skips: bool) -> set[str]:
    blocks = roles.before.blocks(path)
    wanted = r"parametrize|params =|^for " + r"|skip" * skips
    outer = (each for block in blocks for each in block.statements if each.line <= block.head.line)
    names = {name for each in outer if re.search(wanted, each.text) for name in _outside_lists(each)}
    through = (block.head for block in blocks if not block.name and block.head.binds & names)
    return names.union(*(_outside_lists(each) for each in through if not each.imports))


def _outside_lists(statement: Statement) -> Iterator[str]:
    """What stands inside a list is one case, and does not say how many there are."""
    depth = 0
    for token in statement.tokens:
        depth += (token == "[") - (token == "]")
        if not depth:
            yield token


def _owners(lines: list[str], start: int, end: int) -> set[str]:
    """The top-level names that these lines define, or are part of the definition of."""
    heads = (re.match(_DEFINITION, line) for line in reversed(lines[: start + 1]))
    found = [next(filter(None, heads), None), *(re.match(_DEFINITION, line) for line in lines[start:end])]
    return {each[1] for each in found if each} if start < end else set()
