"""Tests run on every file, so what they report can quote one that the model may not read."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pocket_agent.core.ports import Runner
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import OwnWorker, Project
from pocket_agent.workspace.results import TestResult, TestRun
from pocket_agent.workspace.text import display_text, is_binary, split_lines

MASK = "[hidden by the policy]"
WITHHELD = f"The rest is {MASK}, since it may quote a file that you may not read."

_SHORTEST_SECRET = 6
"""Shorter lines, such as `else:`, are in every file."""
_WORD = r"[^\W_]{4,}"
_KIND = r"assert\b|[A-Z]\w{0,40}Error\b|Expected to fail|\[XPASS\(strict\)\]|Failed: Unexpected success"
"""How a message may begin. The verdict goes by the last three."""


def emptied(project: Project, hidden: Iterable[str]) -> Project:
    """For a worker of its own, since code could leave itself a note in one that has held the files."""
    files = project.files.overlaid(Workspace(dict.fromkeys(hidden, b"")))
    return replace(project, files=files, lineage=OwnWorker())


async def screened(
    tests: TestRun, hidden: Collection[str], runner: Runner, project: Project, selection: Sequence[str] = ()
) -> TestRun:
    """For a model. What the tests also say when the hidden files are empty cannot be a quote from them."""
    has_text = tests.notes or any(result.message for result in tests.results)
    if not (hidden and has_text and may_quote(tests, hidden)):
        return tests
    return withheld(tests, project.files, await runner.run_tests(emptied(project, hidden), selection))


def may_quote(tests: TestRun, hidden: Collection[str]) -> bool:
    return tests.read is None or not tests.read.isdisjoint(hidden)


def withheld(tests: TestRun, paths: Collection[str], harmless: TestRun | None = None) -> TestRun:
    """Of each message that is not known to be harmless, only the kind of failure and its places are left."""
    results, notes = (set(harmless.results), harmless.notes) if harmless else (set(), ())

    def outline(result: TestResult) -> TestResult:
        if not result.message or result in results:
            return result
        kind, frames = re.match(_KIND, result.message), re.findall(r"(?m)^(\S+):(\d{1,6})\b", result.message)
        places = (f"{path}:{line} in ..." for path, line in frames if path in paths)
        return replace(result, message="\n".join([*([kind[0]] if kind else []), *places, WITHHELD]))

    kept = tuple(note for note in tests.notes if note in notes)
    return replace(tests, results=tuple(map(outline, tests.results)), notes=kept)


def secrets_in(files: Workspace, hidden: Collection[str], runs: Iterable[TestRun] = ()) -> list[str]:
    """For any other text, such as a custom tool's. The longest first, since one can hold another."""
    texts = _texts(files, hidden)
    lines = {line.strip() for text in texts for line in split_lines(text)}
    values = {found[1] for text in texts for found in re.findall(r"([\"'])([^\"'\n]+)\1", text)}
    secrets = {secret for secret in lines | values if len(secret) >= _SHORTEST_SECRET}
    secrets.update(secrets_in_names(files, hidden, runs))
    return sorted(secrets, key=lambda secret: (-len(secret), secret))


def secrets_in_names(files: Workspace, hidden: Collection[str], runs: Iterable[TestRun]) -> list[str]:
    """A test's id holds its parameters. A word that no other file has may come from a hidden one."""
    exposed = [run for run in runs if hidden and may_quote(run, hidden)]
    names = dict.fromkeys(result.name for run in exposed for result in run.results)
    cases = "\n".join(name.partition("[" if ".py::" in name else "::")[2].removesuffix("]") for name in names)
    text = "\n".join(_texts(files, hidden)) if names else ""
    with_marks = (part for part in re.split(r"\\[nrt]|[\s-]", cases) if part[3:] and part in text)
    return _unshown(files, hidden, dict.fromkeys([*with_marks, *re.findall(_WORD, cases)]))


def words_only_in(files: Workspace, hidden: Collection[str]) -> list[str]:
    return _unshown(files, hidden, set(re.findall(_WORD, "\n".join(_texts(files, hidden)))))


def _unshown(files: Workspace, hidden: Collection[str], words: Collection[str]) -> list[str]:
    shown = [_words_of(data) for path, data in files.real.items() if words and path not in hidden]
    known = frozenset[str]().union(*shown)
    return [word for word in words if word not in known]


@lru_cache(maxsize=8192)
def _words_of(data: bytes) -> frozenset[str]:
    return frozenset(re.findall(_WORD, data.decode(errors="replace")))


def mask_secrets(value: Any, secrets: list[str]) -> Any:
    """Text, or JSON data with text in it, without the secrets."""
    if isinstance(value, dict):
        return {mask_secrets(key, secrets): mask_secrets(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_secrets(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, MASK)
    return value


def _texts(files: Workspace, paths: Iterable[str]) -> list[str]:
    return [display_text(path, files[path]) for path in paths if not is_binary(files[path])]
