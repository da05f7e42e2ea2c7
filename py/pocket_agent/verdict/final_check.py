"""The test runs that follow `finish`. The engine chooses them, whatever the model has been selecting."""

from dataclasses import replace

from pocket_agent.core.events import FinalCheck
from pocket_agent.core.log import Log
from pocket_agent.core.ports import Runner
from pocket_agent.policy.protection import extended_by_calls, protection_in
from pocket_agent.policy.roles import FileRole
from pocket_agent.verdict.flaky import Observed, find_flaky
from pocket_agent.verdict.outside import try_outside
from pocket_agent.verdict.tampering import new_findings
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace


async def final_check(log: Log, runner: Runner, claim: str) -> FinalCheck:
    start, files = log.start.project, log.files
    changed = changed_test_files(log)
    given = (Edit(path, files.get(path), file.given) for path, file in _added_to(log, changed).items())
    without_added = files.apply(*given, undo=True)
    on_original = start.files.apply(*changed, undo=True)

    async def run(variant: Workspace, *selection: str) -> Observed:
        # Only the hidden tests are selected, and nobody can have meant to set one of those aside.
        project = replace(start.as_evidence(), files=variant, set_aside=() if selection else start.set_aside)
        tests = await runner.run_tests(project, selection)
        if log.start.migrated_from == 1 and (tests.tampering or tests.rewritten):
            # Format 1 did not record these, so its first run cannot excuse them.
            tests = new_findings(await runner.run_tests(start.as_evidence()), tests)
        return Observed(project, tests)

    final = await run(files)
    hidden = (
        await run(without_added.overlaid(start.hidden_tests), *start.hidden_tests)
        if start.hidden_tests
        else None
    )
    alone = await run(without_added) if without_added != files else None
    proof = None if not changed else final if on_original == files else await run(on_original)
    first = Observed(start.as_evidence(), log.first_tests or final.tests)
    flaky = await find_flaky(runner, list(filter(None, (first, proof))), list(filter(None, (final, alone))))
    outside = await try_outside(runner, start, files)
    return FinalCheck(
        claim,
        final.tests,
        hidden.tests if hidden else None,
        alone.tests if alone else None,
        proof.tests if proof else None,
        flaky + outside.flaky,
        outside.broken,
        outside.unfinished,
    )


def changed_test_files(log: Log) -> list[Edit]:
    """All that the run has done to tests and their data."""
    edits = log.files.changes_since(log.start.project.files)
    return [edit for edit in edits if FileRole(log, edit.path).belongs_to_tests()]


def _added_to(log: Log, changed: list[Edit]) -> dict[str, FileRole]:
    """The files that the agent has added tests to, which could have tampered with the given ones."""
    paths = extended_by_calls(log) if log.mode.protection == "all" else {edit.path for edit in changed}
    files = {path: FileRole(log, path) for path in paths}
    protection = protection_in(log.mode, log.policy)
    if protection in ("existing", "all"):
        return files
    grown = {
        path: file
        for path, file in files.items()
        if file.given is None or not file.beyond_adding(log.files.get(path))
    }
    # Tests that have been reworked may need the new files, or have moved into them.
    return {} if protection == "settings" and grown != files else grown
