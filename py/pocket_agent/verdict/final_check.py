"""Gathers the evidence: the test runs that a verdict rests on, whatever runs were made before."""

import time
from dataclasses import replace

from pocket_agent.core.events import FinalCheck
from pocket_agent.core.ports import Runner
from pocket_agent.sandbox.ports import reads_code
from pocket_agent.verdict.bodies import without_bodies
from pocket_agent.verdict.change import Change, Roles
from pocket_agent.verdict.comparison import compare, turned_green
from pocket_agent.verdict.flaky import QUICK, Observed, failing_by_chance, find_flaky
from pocket_agent.verdict.outside import try_outside
from pocket_agent.verdict.python_version import too_new
from pocket_agent.verdict.unseen import unseen_lines
from pocket_agent.verdict.weakening import TestEdits
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import HIDDEN_FOLDER, OwnWorker


async def final_check(change: Change, runner: Runner, *, reruns_first: bool = False) -> FinalCheck:
    """With `reruns_first`, the change's own test run is not relied on."""
    start, files = change.project, change.files

    async def run(version: Workspace, *selection: str) -> Observed:
        # Only the hidden tests are selected, and nobody can have meant to set one of those aside.
        project = replace(start.as_evidence(), files=version, set_aside=() if selection else start.set_aside)
        return Observed(project, await runner.run_tests(project, selection))

    began = time.monotonic()
    final = await run(files)
    is_quick = time.monotonic() - began < QUICK and not any(
        result.red and not result.passed_unexpectedly for result in final.tests.results
    )
    first = Observed(start.as_evidence(), change.tests or final.tests)
    opened = await run(change.opened) if reruns_first or change.opened != start.files else first
    roles = Roles.of(change, opened.tests, final.tests)

    without_added = _without_added_tests(change, roles)
    alone = await run(without_added) if without_added != files else None
    if alone and any(result.red and final.passed(result.name) for result in alone.tests.results):
        alone = await run(without_added)  # Once can be chance, as with a test of speed.
    own_edits = files.changes_since(start.files)
    to_tests = [
        edit
        for edit in own_edits
        if roles.role(edit.path) != "source" and not roles.is_source_code(edit.path)
    ]
    if all(roles.role(edit.path) == "unclear" for edit in own_edits):
        to_tests = []  # If that is the whole change, and a person accepts it, it is the fix.
    on_original = start.files.apply(*to_tests, undo=True)
    proof = None if not to_tests else final if on_original == files else await run(on_original)
    is_a_fix = own_edits and not (change.mode.keeps_behaviour or change.mode.needs_new_test)
    if is_a_fix and is_quick and not turned_green((proof or first).tests, final.tests):
        proof = await failing_by_chance(runner, proof or first, final) or proof
    proofs, fixed = turned_green((proof or first).tests, final.tests), turned_green(first.tests, final.tests)

    hidden = hidden_before = None
    if start.hidden_tests:
        # A module that is added beside the hidden tests would be imported in place of the real one.
        shown = without_added.only(
            lambda path: path in start.files or not path.startswith(f"{HIDDEN_FOLDER}/")
        )
        hidden = await run(shown.overlaid(start.hidden_tests), *start.hidden_tests)
        if own_edits and not proofs:
            hidden_before = await run(start.files.overlaid(start.hidden_tests), *start.hidden_tests)

    emptied, newer = [], tuple[str, ...]()
    if reads_code(runner):
        newer = await too_new(runner, opened.project, change.edits)
        if proofs and not change.mode.keeps_behaviour and (change.mode.needs_new_test or not fixed):
            paths = [edit.path for edit in own_edits if edit.after and roles.is_source_code(edit.path)]
            selection, quick = (
                sorted({name.partition("::")[0] for name in proofs}),
                replace(start, lineage=OwnWorker()),
            )
            for version in await without_bodies(runner, start, files, paths):
                emptied.append(await runner.run_tests(quick.with_files(version), selection))

    changed = [
        compare(before.tests, after.tests) for before in (opened, first) for after in (final, alone) if after
    ]
    names = dict.fromkeys(
        (*proofs, *(n for each in changed for n in (*each.fixed, *each.broken, *each.left_red)))
    )
    originals = [opened, proof] if proof and proof is not final else [opened]
    flaky = await find_flaky(runner, originals, final, names, is_quick=is_quick and bool(change.edits))
    outside = await try_outside(runner, opened.project, files)
    return FinalCheck(
        "",
        final.tests,
        hidden=hidden.tests if hidden else None,
        without_added_tests=alone.tests if alone else None,
        on_original_code=proof.tests if proof else None,
        flaky=flaky + outside.flaky,
        broken_outside=outside.broken,
        outside_unfinished=outside.unfinished,
        as_opened=None if opened is first else opened.tests,
        hidden_before=hidden_before.tests if hidden_before else None,
        without_bodies=tuple(emptied),
        too_new=newer,
        unseen=await unseen_lines(runner, roles, opened, final),
    )


def _without_added_tests(change: Change, roles: Roles) -> Workspace:
    """What is added to the tests could help the given ones to pass."""
    data = {e.path for e in change.edits if e.before is not None and not roles.before.is_code(e.path)}

    def is_for_tests(edit: Edit) -> bool:
        role = roles.role(edit.path)
        return role in ("tests", "document") or (role == "unclear" and edit.path in data)

    edits = list(filter(is_for_tests, change.edits))
    if reworked := TestEdits(roles, change.edits, may_move=change.mode.keeps_behaviour).reworked:
        # The old tests may not fit the code any more, and the reworked ones may need the new helpers.
        new_tests = {e.path for e in edits if e.before is None and not roles.after.holds_no_tests(e.path)}
        edits = [edit for edit in edits if edit.path in new_tests or edit.path in data - reworked]
    return change.files.apply(*(edit.reverse() for edit in edits), undo=True)
