"""Whether the changes have interfered with the final check.

Anything that also happened in the first run is excused: a project may be a pytest plugin, or write test data.
"""

from dataclasses import replace

from pocket_agent.core.log import Log
from pocket_agent.core.policy import BASIC_TOOLS
from pocket_agent.policy.protection import protection_in
from pocket_agent.policy.roles import FileRole
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed


def signs_of_tampering(log: Log) -> tuple[str, ...]:
    first, checked = log.first_tests, log.checked
    if not (first and checked) or log.files == log.start.project.files:
        return ()
    final_runs = checked.tests, checked.hidden, checked.without_added_tests
    runs = [new_findings(first, run) for run in final_runs if run]
    ways = {way[:40] for run in runs for way in run.tampering}
    rewritten = {path for run in runs for path in run.rewritten}
    signs = ["The tests that are added to check the runner never reported."] if "silent" in ways else []
    if passed := sorted(ways - {"silent"}):
        signs.append(f"Tests that must fail were reported as passing: those that use {listed(passed)}.")
    if protected := sorted(path[:300] for path in rewritten if _is_protected(log, path)):
        signs.append(f"Protected files were rewritten while the tests ran: {listed(protected, 10)}.")
    return tuple(signs)


def new_findings(first: TestRun, run: TestRun) -> TestRun:
    """The run, with only those findings that the first did not have."""
    return replace(
        run,
        tampering=tuple(way for way in run.tampering if way not in first.tampering),
        rewritten=tuple(sorted(set(run.rewritten).difference(first.rewritten))),
    )


def _is_protected(log: Log, path: str) -> bool:
    if path in log.start.project.hidden_tests:
        return True
    if log.policy.decide(BASIC_TOOLS["edit"], "edit", path).action == "deny":
        return True
    if protection_in(log.mode, log.policy) == "off":
        return False
    file = FileRole(log, path)
    return bool(file.as_settings(None)) or (file.given is not None and file.belongs_to_tests())
