"""The verdict on other people's bug fixes, each of which came with a test.

python -m benchmarks.real_fixes [--commits N] [--with REQUIREMENT]... GIT_DIRECTORY...
"""

import argparse
import asyncio
import re
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pocket_agent as pa
from pocket_agent.native.runner import NativeRunner
from tests.package_index import PackageIndex, published_wheels

_FIX = re.compile(r"(?i)\b(fix(es|ed)?|bug(fix)?)\b")
_NO_BUG = re.compile(
    r"(?i)\b(typos?|lint\w*|flake8|ruff|mypy|typ(e|ing) (hints?|annotations?)|typing|docs?|docstrings?|style"
    r"|ci|pre-commit|spelling|pep ?8|warnings?|fix(es|ed)? (the |unit ?|broken |failing )?tests?)\b"
)
_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|tests?\.py$|conftest\.py$)")


def git(directory: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", directory, *arguments], capture_output=True, check=True).stdout


def fixes(directory: str) -> Iterator[tuple[str, str]]:
    """The newest first: its subject speaks of a fix, and it changes both Python source and tests."""
    log = git(directory, "log", "--no-merges", "--min-parents=1", "--name-only", "--format=%x00%H %s", "HEAD")
    for entry in log.decode(errors="replace").split("\0")[1:]:
        head, *paths = entry.splitlines()
        commit, _, subject = head.partition(" ")
        has_source = any(path.endswith(".py") and not _TESTS.search(path) for path in paths)
        if (
            _FIX.search(subject)
            and not _NO_BUG.search(subject)
            and has_source
            and any(map(_TESTS.search, paths))
        ):
            yield commit, subject


def project_at(directory: str, commit: str) -> pa.Project:
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "project.zip")
        archive.write_bytes(git(directory, "archive", "--format=zip", "--prefix=project/", commit))
        return pa.load_project(archive)


async def judge(
    runner: NativeRunner, before: pa.Project, after: pa.Project, task: str
) -> dict[str, pa.Report]:
    """Empty unless the commit's tests show its bug here. Tests that are red in spite of it are set aside."""
    run = await runner.run_tests(after, fresh=True)
    red = tuple(result.name for result in run.results if result.red)
    edits = after.files.changes_since(before.files)
    if len(red) * 10 >= run.passing or {edit.path for edit in edits} & {
        name.partition("::")[0] for name in red
    }:
        return {}
    before = replace(before, dependencies=after.dependencies, set_aside=red, accept=("unsupported",))
    with_tests = before.with_files(before.files.apply(*(edit for edit in edits if _TESTS.search(edit.path))))
    if (await runner.run_tests(with_tests)).green:
        return {}
    starts = {"the fix alone": with_tests, "the whole commit": before}
    return {
        way: await pa.verify(start, after.files, runner=runner, task=task) for way, start in starts.items()
    }


async def measure(directories: list[str], most: int, requirements: list[str], index_url: str) -> None:
    causes: dict[str, Counter[str]] = defaultdict(Counter)
    async with pa.open_sandbox() as runner:
        for directory in directories:
            judged = passed_over = 0
            for commit, subject in fixes(directory):
                if judged == most or passed_over == 2 * most:
                    break
                try:
                    after = await runner.install(
                        project_at(directory, commit), requirements, index_url=index_url
                    )
                    reports = await judge(runner, project_at(directory, f"{commit}^"), after, subject)
                except (subprocess.CalledProcessError, pa.InputError):
                    reports = {}
                judged, passed_over = judged + bool(reports), passed_over + (not reports)
                for way, report in reports.items():
                    causes[way][report.failure or " and ".join(report.gaps) or "verified"] += 1
                    causes[f"{way}, with unsupported tests"][report.outcome] += any(
                        each.kind == "unsupported" for each in report.warnings
                    )
                    if not report.verified:
                        print(f"  {commit[:8]} {subject[:60]}: {way}: {report.verdict}")
                        print(
                            *(f"    {each.message[:300]}" for each in report.warnings[:3]),
                            sep="\n",
                            flush=True,
                        )
            head = git(directory, "rev-parse", "--short=8", "HEAD").decode().strip()
            print(f"{directory} at {head}: {judged} judged, {passed_over} passed over", flush=True)
    for way, counts in causes.items():
        print(f"{way}: {counts['verified']} of {counts.total()} verified. {dict(counts.most_common())}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the real bug fixes that are not verified.")
    parser.add_argument("directories", nargs="+", metavar="GIT_DIRECTORY")
    parser.add_argument("--commits", type=int, default=12, help="how many of each project's newest to judge")
    parser.add_argument("--with", dest="requirements", action="append", default=[], metavar="REQUIREMENT")
    options = parser.parse_args()
    wheels = published_wheels(*options.requirements) if options.requirements else ()
    with warnings.catch_warnings(action="ignore"), PackageIndex(*wheels) as index:
        asyncio.run(measure(options.directories, options.commits, options.requirements, index.url))


if __name__ == "__main__":
    main()
