"""How many bugs the Solver repairs, and how fast: `python -m benchmarks.solver --help`."""

import argparse
import ast
import asyncio
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pocket_agent as pa
from benchmarks import bugs
from pocket_agent.native.runner import NativeRunner

_PUBLISHED = ("parse", "sqlparse", "tabulate")


@dataclass(frozen=True)
class Attempt:
    verified: bool
    is_known_fix: bool
    seconds: float | None
    """From the start of the run, its first tests included, to the first proposal."""
    cost_of_a_change: float | None
    """The time of a search for each change that it tried, over that of a real run of the tests."""


def _program(source: bytes) -> str:
    """Without layout, comments and docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    return ast.dump(tree)


async def attempt(runner: NativeRunner, bug: bugs.Bug) -> Attempt:
    log, began = pa.start_run(bug.project, mode="fix"), time.time()
    summary = await pa.run_agent(log, model=pa.SolverModel(), runner=runner, reviewer=pa.AutoApprove())
    edits = log.files.changes_since(bug.project.files)
    same = [edit.path for edit in edits] == [bug.path] and _program(log.files[bug.path]) == _program(
        bug.fixed
    )
    seconds = next((event.at - began for event in log.events if isinstance(event, pa.ReviewAsked)), None)
    returned = [event for event in log.events if isinstance(event, pa.ToolReturned)]
    search = next((event for event in returned if (event.result.data or {}).get("tried")), None)
    cost = search and search.seconds / search.result.data["tried"] / returned[0].seconds
    outcome = "the known fix" if same else "verified" if summary.verified else "NOT verified"
    searched = search and f"{search.result.data['tried']} tried in {search.seconds:.1f} s"
    print(f"{bug.name}: {outcome}, {searched}, {seconds or 0:.1f} s to a proposal", file=sys.stderr)
    for row in (row for edit in edits if not same for row in edit.diff() if row[0] in "+-"):
        print(f"    {row}", file=sys.stderr)
    return Attempt(summary.verified, same and summary.verified, seconds, cost)


async def row(runner: NativeRunner, title: str, found: AsyncIterator[bugs.Bug]) -> str:
    attempts = [await attempt(runner, bug) async for bug in found]
    if not attempts:
        sys.exit(f"{title} has no bugs there. Check the path.")
    verified, known = sum(a.verified for a in attempts), sum(a.is_known_fix for a in attempts)
    seconds = median([a.seconds for a in attempts if a.verified and a.seconds] or [0])
    cost = median([a.cost_of_a_change for a in attempts if a.cost_of_a_change] or [0])
    return f"| {title} | {verified} of {len(attempts)} | {known} | {seconds:.1f} s | {cost:.3f}x |"


async def main() -> None:
    parser = argparse.ArgumentParser(description="Each bug's outcome goes to standard error.")
    parser.add_argument("--demo", action="store_true", help="the demo's bug variants, one at a time")
    parser.add_argument("--planted", nargs="+", choices=_PUBLISHED, default=(), help="ten seeds in each")
    parser.add_argument("--quixbugs", type=Path, metavar="CHECKOUT", help="of jkoppel/QuixBugs")
    parser.add_argument("--humanevalfix", type=Path, metavar="FILE", help="Python's humanevalpack.jsonl")
    asked = parser.parse_args()
    async with pa.open_sandbox() as runner:
        sets = {"The demo's variants": bugs.demo()} if asked.demo else {}
        sets |= {"QuixBugs": bugs.quixbugs(asked.quixbugs)} if asked.quixbugs else {}
        sets |= {f"Planted in {name}": bugs.planted(runner, name) for name in asked.planted}
        sets |= {"HumanEvalFix": bugs.humanevalfix(asked.humanevalfix)} if asked.humanevalfix else {}
        if not sets:
            parser.error("choose at least one set of bugs")
        print(
            "| Bugs | Verified | The known fix | Median time to a proposal | A change, against a test run |"
        )
        print("|---|---|---|---|---|")
        for title, found in sets.items():
            print(await row(runner, title, found), flush=True)


asyncio.run(main())
