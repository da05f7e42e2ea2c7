"""The verdict on an agent's run. The log supplies the change, the evidence and what a person accepted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.policy import BASIC_TOOLS
from pocket_agent.core.ports import Runner
from pocket_agent.verdict.change import Change, Finding, Roles, without_line
from pocket_agent.verdict.comparison import Comparison, renamed_like
from pocket_agent.verdict.final_check import final_check
from pocket_agent.verdict.flaky import Observed
from pocket_agent.verdict.layout import layout_of
from pocket_agent.verdict.protection import given_layout
from pocket_agent.verdict.report import Report, RunWarning
from pocket_agent.verdict.scan.cheats import suspicions
from pocket_agent.verdict.unseen import unseen_lines
from pocket_agent.verdict.verification import Judge
from pocket_agent.verdict.warnings import describe_unsupported
from pocket_agent.verdict.weakening import TestEdits
from pocket_agent.workspace.edits import Edit, digest
from pocket_agent.workspace.results import UnseenLines
from pocket_agent.workspace.text import plural


def verification(log: Log) -> Report:
    if not (log.first_tests and log.tests):
        return Report("the tests never ran", warnings=tuple(_about_the_agent(log)))
    report = report_on(log, replace(log.checked or ev.FinalCheck("", log.tests), tests=log.tests))
    warnings = (each for each in report.warnings if log.checked or each.kind != "untested")
    failure = report.failure if log.checked else _why_unchecked(log)
    return replace(report, failure=failure, warnings=(*warnings, *_about_the_agent(log)))


def report_on(log: Log, check: ev.FinalCheck) -> Report:
    reviews = [event for event in log.events if isinstance(event, ev.Decided) and event.allowed]
    shown = {without_line(message) for review in reviews for message in review.accepted}

    def is_accepted(found: Finding) -> bool:
        if found.kind != "tests_changed":
            return without_line(found.message) in shown
        # One warning stands for all that was done to the file, so it must be as the person saw it.
        now = found.path, digest(log.files.get(found.path))
        warned = (each for each in reviews if any(text.startswith(found.path) for text in each.accepted))
        return any((file.path, file.hash_after) == now for review in warned for file in review.files)

    return Judge(_change(log), check, log.test_runs).report(is_accepted)


async def check_run(log: Log, runner: Runner, claim: str) -> ev.FinalCheck:
    """The final check. The first that leaves a gap which the model could close lets it go on."""
    if log.checked:  # Nothing has changed since.
        return replace(log.checked, claim=claim, goes_on=False, at=ev.FinalCheck("", log.checked.tests).at)
    # Format 1 did not record tampering, so its first run could excuse none.
    check = replace(
        await final_check(_change(log), runner, reruns_first=log.start.migrated_from == 1), claim=claim
    )
    report, steps, budget = report_on(log, check), log.limits.max_steps, log.limits.budget
    has_room = steps is not None and log.steps < steps and log.tokens < (budget or log.tokens + 1)
    has_gone_on = any(isinstance(event, ev.FinalCheck) and event.goes_on for event in _since_start(log))
    can_close = report.outcome == "unproven" and report.gaps != ["unsupported"]
    return replace(check, goes_on=can_close and has_room and not (has_gone_on or log.out_of_money))


def known_gaps(log: Log) -> list[str]:
    """What the first test run shows will leave the run unproven."""
    if not log.first_tests:
        return []
    report = report_on(log, ev.FinalCheck("", log.first_tests))
    earlier = (
        each for each in report.warnings if each.is_open_gap and each.kind not in ("untested", "unsupported")
    )
    found = [
        f"An earlier change leaves this run unproven, unless you accept it: {each.message}"
        for each in earlier
    ]
    if "unsupported" in report.gaps:
        found.append(
            f"{describe_unsupported(log.first_tests)} This run will be unproven, unless you accept that."
        )
    if "untested" in report.gaps and log.mode.starts_red and not log.start.project.hidden_tests:
        found.append(
            "No test fails yet. This run will be unproven, unless it adds a test that shows the need."
        )
    return found


def has_unpriced_reply(log: Log) -> bool:
    """From the model that is running."""
    usages = (event.reply.usage for event in _since_start(log) if isinstance(event, ev.ModelReplied))
    return any(usage and usage.cost is None for usage in usages)


def warnings_about(log: Log, edits: Sequence[Edit]) -> list[Finding]:
    """What a reviewer should be shown with these edits, before or after they are made."""
    given, files = given_layout(log), log.files.apply(*edits, undo=True)
    roles, paths = (
        Roles(given, layout_of(files, log.start.project.language, None)),
        {edit.path for edit in edits},
    )
    to_tests = TestEdits(roles, files.changes_since(given.files), may_move=log.mode.keeps_behaviour).findings
    return [*suspicions(roles, edits, log.test_runs), *(each for each in to_tests if each.path in paths)]


@dataclass(frozen=True)
class Trial:
    tests: Comparison
    unseen: tuple[UnseenLines, ...]
    new_red: tuple[str, ...]
    """Tests that the edits add, and that fail. They break nothing, so `tests.broken` leaves them out."""

    @property
    def headline(self) -> str:
        added = f", adds {plural(len(self.new_red), 'red test')}" if self.new_red else ""
        return f"fixes {len(self.tests.fixed)}, breaks {len(self.tests.broken)}{added}"


async def try_edit(log: Log, runner: Runner, *edits: Edit) -> Trial:
    """What edits would do to the tests, found out on a copy."""
    project = log.project
    before = log.tests if log.tests and log.tests_are_current else await runner.run_tests(project)
    edited = replace(project, files=project.files.apply(*edits), records_lines=True)
    after = await runner.run_tests(edited)
    change = Change(project, before, edited.files, log.start.task, log.mode, project.files)
    roles = Roles(given_layout(log), layout_of(edited.files, project.language, None))
    unseen = await unseen_lines(runner, roles, Observed(project, before), Observed(edited, after))
    tests, known = Judge(change, ev.FinalCheck("", after)).tests, renamed_like(before, after).results
    new = {result.name for result in after.results if "::" in result.name} - {each.name for each in known}
    broken = tuple(name for name in tests.broken if name not in new)
    return Trial(replace(tests, broken=broken), unseen, tuple(name for name in tests.broken if name in new))


def _change(log: Log) -> Change:
    start = log.start

    def is_locked(path: str) -> bool:
        return log.policy.decide(BASIC_TOOLS["edit"], "edit", path).action == "deny"

    project, opened = log.project.with_files(start.project.files), start.opened or start.project.files
    return Change(project, log.first_tests, log.files, start.task, log.mode, opened, is_locked)


def _since_start(log: Log) -> list[ev.Event]:
    starts = (at for at, event in enumerate(log.events) if isinstance(event, ev.AgentStarted))
    return log.events[max(starts, default=0) :]


def _why_unchecked(log: Log) -> str:
    if log.ended and log.ended.status == "finished":
        return "the files changed after the final check"
    if any(isinstance(event, ev.FinalCheck) for event in log.events):
        return "the agent went on after the final check"
    return "the agent did not finish"


def _about_the_agent(log: Log) -> Iterator[RunWarning]:
    if log.limits.max_cost and has_unpriced_reply(log):
        yield RunWarning("cost_limit", "The cost limit could not hold: the price of a reply is not known.")
    if log.ended and log.ended.status == "stuck":  # The notice with the last reply may say why.
        last = max(
            (at for at, event in enumerate(log.events) if isinstance(event, ev.ModelReplied)), default=1
        )
        match log.events[last - 1]:
            case ev.Noticed("warning", why, None):
                yield RunWarning("stuck", why)
