"""The changed lines that no test runs. This is for the reader, and has no part in the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from pocket_agent.core.ports import Runner
from pocket_agent.sandbox.ports import reads_code
from pocket_agent.verdict.blocks import blocks_of
from pocket_agent.verdict.change import Roles
from pocket_agent.verdict.flaky import Observed
from pocket_agent.workspace.diffs import changed_lines
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.results import UnseenLines
from pocket_agent.workspace.text import listed


async def unseen_lines(
    runner: Runner, roles: Roles, before: Observed, after: Observed
) -> tuple[UnseenLines, ...]:
    edits = after.project.files.changes_since(before.project.files)
    moved = {path for pair in moves(edits).items() for path in pair}
    if not (edits := [e for e in edits if roles.is_source_code(e.path) and e.path not in moved]):
        return ()
    old, new = await _missed(runner, before), await _missed(runner, after)

    def among(missed: Mapping[str, frozenset[int]] | None, edit: Edit) -> tuple[int, ...]:
        """Of the lines that the edit adds."""
        changes = changed_lines(*edit.lines())
        added = (index + 1 for change in changes for index in range(change.new_start, change.new_end))
        if missed is None:
            return ()
        if edit.path in missed:
            return tuple(filter(missed[edit.path].__contains__, added))
        blocks = blocks_of(roles.before.language, edit.after)  # No test loads the file.
        return tuple(filter({each.line for block in blocks for each in block.statements}.__contains__, added))

    found = (UnseenLines(edit.path, among(new, edit), among(old, edit.reverse())) for edit in edits)
    return tuple(each for each in found if each.added or each.removed)


async def _missed(runner: Runner, run: Observed) -> Mapping[str, frozenset[int]] | None:
    """JavaScript takes a run of its own, and so does a run from a trace. One that hangs would hang again."""
    is_whole = not any(result.outcome in ("timeout", "crashed", "not_run") for result in run.tests.results)
    if run.tests.missed is None and is_whole and reads_code(runner):
        return (await runner.run_tests(replace(run.project, records_lines=True, lineage=object()))).missed
    return run.tests.missed


def describe_unseen(unseen: Sequence[UnseenLines]) -> list[str]:
    def ranges(lines: tuple[int, ...]) -> str:
        runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda at: at[1] - at[0]))
        return listed([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], 10)

    def sides(file: UnseenLines) -> list[str]:
        both = ("added", file.added), ("removed", file.removed)
        return [f"{what} line{'s' * (len(lines) > 1)} {ranges(lines)}" for what, lines in both if lines]

    return [f"{file.path[:300]}: {'; '.join(sides(file))}" for file in unseen]
