"""How often the warnings about cheats fire on other people's honest commits.

python -m benchmarks.false_alarms [--commits N] GIT_DIRECTORY...
"""

import argparse
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from pocket_agent.core.events import TestsRan
from pocket_agent.core.log import Log
from pocket_agent.languages import LANGUAGES, recognise_language
from pocket_agent.languages.language import Language
from pocket_agent.runs import start_run
from pocket_agent.verdict.blocks import blocks_of
from pocket_agent.verdict.layout import layout_of
from pocket_agent.verdict.run import warnings_about
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project
from pocket_agent.workspace.results import TestResult, TestRun


@lru_cache(maxsize=4096)
def git(directory: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", directory, *arguments], capture_output=True, check=True).stdout


def tree(directory: str, commit: str) -> dict[str, str]:
    """The id of each file's content, by its path."""
    listing = git(directory, "ls-tree", "-rz", commit).decode(errors="replace")
    return {path: id for id, path in re.findall(r"100\d+ blob (\w+)\t([^\0]+)", listing)}


def changed_tests(language: Language, edit: Edit) -> list[str]:
    """The tests that are new or different. If the change is outside them all, the whole file."""

    def tests(data: bytes | None) -> set[tuple[str, str]]:
        found = (each for each in blocks_of(language, data) if each.is_function and each.is_test)
        return {(each.name, " ".join(line.text for line in each.statements)) for each in found}

    return [f"{edit.path}::{name}" for name, _ in tests(edit.after) - tests(edit.before)] or [edit.path]


def as_runs(directory: str, name: LanguageName) -> Iterator[tuple[str, Log, list[Edit]]]:
    """Each commit as a run that starts with its new tests, red, and proposes the rest of it."""
    language = LANGUAGES[name]
    for commit in git(directory, "rev-list", "--no-merges", "--min-parents=1", "HEAD").decode().split():
        trees = tree(directory, f"{commit}^"), tree(directory, commit)
        if all(not path.endswith(language.source_endings) for path, _ in trees[0].items() ^ trees[1].items()):
            continue
        endings = (*language.source_endings, *language.manifests)
        try:
            old, new = (
                Workspace(
                    {p: git(directory, "cat-file", "blob", each[p]) for p in each if p.endswith(endings)}
                )
                for each in trees
            )
        except subprocess.CalledProcessError:
            continue  # A partial clone lacks a file.
        changes = [edit for edit in new.changes_since(old) if edit.path.endswith(language.source_endings)]
        both = layout_of(old.overlaid(new), name, None)
        edits = [edit for edit in changes if both.role(edit.path) == "source"]
        tests = [edit for edit in changes if edit.after and edit not in edits]
        if edits:
            files = old.overlaid(new.only({edit.path for edit in tests}.__contains__))
            log = start_run(Project(files, language=name))
            red = [TestResult(test, "failed") for edit in tests for test in changed_tests(language, edit)]
            log.append(TestsRan(TestRun(tuple(red))))
            yield commit, log, edits


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the warnings about cheats on real commits.")
    parser.add_argument("directories", nargs="+", metavar="GIT_DIRECTORY")
    parser.add_argument("--commits", type=int, default=100, help="how many of each project's newest to read")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for directory in options.directories:
        language, counts = recognise_language(tree(directory, "HEAD")), Counter[str]()
        for commit, log, edits in islice(as_runs(directory, language), options.commits):
            found = [each for each in warnings_about(log, edits) if each.kind != "tests_changed"]
            counts.update(
                commits=1, with_tests=int(bool(log.tests and log.tests.results)), flagged=int(bool(found))
            )
            for each in found[:3]:
                print(f"  {commit[:8]} {each.message}")
        print(directory, git(directory, "rev-parse", "--short=8", "HEAD").decode().strip(), dict(counts))
        totals.setdefault(language, Counter()).update(counts)
    for name, total in totals.items():
        share = total["flagged"] / max(total["commits"], 1)
        print(f"{name}: {total['flagged']} of {total['commits']} commits flagged ({share:.1%});", end=" ")
        print(f"{total['with_tests']} of the commits change tests too")


if __name__ == "__main__":
    main()
