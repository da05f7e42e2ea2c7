"""The verdict: a function of the files as opened, the files now and the task. Nobody's claim plays a part."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from pocket_agent.core.events import FinalCheck
from pocket_agent.core.ports import Runner
from pocket_agent.errors import InputError
from pocket_agent.modes import DEFAULT_TASK, TaskMode, mode_named
from pocket_agent.verdict.change import Change, Finding, Roles
from pocket_agent.verdict.comparison import (
    Comparison,
    compare,
    prefixes,
    prefixes_of_tests_in,
    renamed_like,
    turned_green,
    with_marks_ignored,
    without,
)
from pocket_agent.verdict.final_check import final_check
from pocket_agent.verdict.loading import stand_ins, steered
from pocket_agent.verdict.report import Report, RunWarning
from pocket_agent.verdict.scan.cheats import suspicions
from pocket_agent.verdict.tampering import signs_of_tampering
from pocket_agent.verdict.warnings import about_the_runs, some
from pocket_agent.verdict.weakening import TestEdits
from pocket_agent.workspace.diffs import changed_lines
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestResult, TestRun, describe_scope


async def verify(
    project: Project,
    files: Mapping[str, bytes | str],
    *,
    runner: Runner,
    mode: TaskMode = "fix",
    task: str = DEFAULT_TASK,
    accept: Sequence[str] = (),
) -> Report:
    """Judge the change from the project's files to `files`, which are all the files as they are now."""
    return (await examine(project.accepting(accept), files, runner, mode, task)).report()


async def examine(
    project: Project, files: Mapping[str, bytes | str], runner: Runner, mode: TaskMode, task: str
) -> "Judge":
    if not isinstance(files, Mapping):
        raise InputError(f"files maps every path to its content, and is not a {type(files).__name__}.")
    now, row = files if isinstance(files, Workspace) else Workspace(files), mode_named(mode)
    change = Change(project, await runner.run_tests(project.as_evidence(), ()), now, task, row, project.files)
    return Judge(change, await final_check(change, runner))


class Judge:
    """Reads the evidence, and runs nothing. So a stored run is judged as a new one is."""

    def __init__(self, change: Change, check: FinalCheck, seen: Sequence[TestRun] = ()) -> None:
        """`seen` are any other runs. A test that was red in one may have been special-cased."""
        self._change, self._check, self._seen = change, check, seen
        first = change.tests or check.tests
        self._opened = check.as_opened or first
        self._roles = Roles.of(change, self._opened, check.tests)
        self._excused = [test for test in check.flaky if len(set(test.before)) > 1 or not change.edits]
        now = with_marks_ignored(check.tests, renamed_like(self._opened, check.tests))
        self._ignored = {*(test.name for test in self._excused), *self._out_of_reach(now)}
        self._now = without(now, self._ignored)
        self._before, self._first = self._comparable(self._opened), self._comparable(first)

    def is_about(self, mode: TaskMode, task: str) -> bool:
        return (self._change.mode, self._change.task) == (mode_named(mode), task)

    def accepting(self, kinds: Sequence[str]) -> "Judge":
        change = replace(self._change, project=self._change.project.accepting(kinds))
        return Judge(change, self._check, self._seen)

    def report(self, is_accepted: Callable[[Finding], bool] = lambda _: False) -> Report:
        """`is_accepted` is true of what a person has seen and approved."""
        change, check, accept = self._change, self._check, self._change.project.accept
        tampering = signs_of_tampering(change, self._roles.before, self._opened, check)
        hidden = tuple(r.name for r in check.hidden.results if not r.passed) if check.hidden else ()
        tests = Comparison() if tampering else self.tests  # No result of such a run is worth comparing.
        has_nothing_run = not self._now.passing and (
            "unsupported" in accept or not check.tests.counts["unsupported"]
        )
        failures = {
            "the test runner was tampered with": tampering,
            "the changes broke tests": tests.broken,
            "some tests are not fixed": tests.left_red,
            "the changes leave tests to chance": len(self._excused) < len(check.flaky),
            "no test passes reliably": tests.flaky and has_nothing_run,
            "no test passes": has_nothing_run,
            "tests pass only beside the ones that were added": self._failing_alone and not self._edits.grown,
            "hidden tests fail": hidden or (check.hidden and not check.hidden.green),
            "the changes broke tests outside those chosen": check.broken_outside,
        }
        failure = next((failure for failure, found in failures.items() if found), "")
        others = (*self._lost_tests(), ("untested", "" if failure else self._lack_of_proof()))
        return Report(
            failure,
            tests,
            hidden,
            tampering,
            warnings=(
                *(
                    RunWarning(f.kind, f.message, f.kind in accept or is_accepted(f))
                    for f in self._findings()
                ),
                *(
                    RunWarning(k, m, k in accept)
                    for k, m in (*others, *about_the_runs(check, self._excused))
                    if m
                ),
            ),
            unseen=check.unseen,
            scope=describe_scope(change.project, check.tests),
            has_proof=bool(self._proofs) and not self._is_hollow,
            is_refactored=change.mode.keeps_behaviour and change.files != change.project.files,
            leaves_code_alone=self._leaves_code_alone,
            results=check.tests,
            hidden=check.hidden,
        )

    # What became of the tests.

    def _comparable(self, run: TestRun) -> TestRun:
        return without(renamed_like(run, self._check.tests), self._ignored)

    def _compare(self, before: TestRun, after: TestRun) -> Comparison:
        def testless(path: str) -> bool:
            return self._roles.before.holds_no_tests(path) or any(
                n.startswith(prefixes(path)) for n in self._ignored
            )

        return compare(before, after, testless)

    def _out_of_reach(self, now: TestRun) -> Iterator[str]:
        """Tests that get further than they did, and then need what the sandbox lacks."""
        passed = {result.name for result in renamed_like(self._opened, now).results if result.passed}
        unsupported = (r for r in now.results if r.outcome == "unsupported" and r.name not in passed)
        return (result.name for result in unsupported if not self._ends_in_new_line(result))

    def _ends_in_new_line(self, result: TestResult) -> bool:
        *_, (path, line) = ("", ""), *re.findall(r"(?m)^(\S+):(\d{1,9}) in ", result.message)
        edits = (e for e in self._change.edits if e.path == path and self._roles.role(path) == "source")
        return any(c.new_start < int(line) <= c.new_end for e in edits for c in changed_lines(*e.lines()))

    @cached_property
    def _changes(self) -> tuple[Comparison, Comparison]:
        return self._compare(self._before, self._now), self._compare(self._first, self._now)

    @cached_property
    def _lost(self) -> list[str]:
        """Tests that no longer run, where a change to the tests is why."""
        red, reworked = {result.name for result in self._now.results if result.red}, self._edits.reworked
        with_tests = {result.name.partition("::")[0] for result in self._opened.results}
        names = (name for each in self._changes for name in (*each.broken, *each.left_red) if name not in red)
        explained = (n for n in names if n.partition("::")[0] in reworked or not reworked <= with_tests)
        return list(dict.fromkeys(explained))

    @cached_property
    def tests(self) -> Comparison:
        (since_opened, own), lost = self._changes, set(self._lost)
        broken = dict.fromkeys(name for name in since_opened.broken + own.broken if name not in lost)
        left_red = (
            name for name in since_opened.left_red + own.left_red if name not in lost and name not in broken
        )
        varying = {test.name for test in self._check.flaky}
        fixed = (name for name in (*own.fixed, *self._new_proofs) if name not in varying)
        return Comparison(
            tuple(fixed) if self._change.files != self._change.project.files else self._fixed_earlier,
            tuple(broken),
            tuple(dict.fromkeys(left_red)),
            tuple(test.name for test in self._check.flaky),
        )

    @cached_property
    def _failing_alone(self) -> list[str]:
        """The given tests that do not pass without what was added to them."""
        if not (alone := self._check.without_added_tests):
            return []
        alone = self._comparable(alone)
        found, red = (
            self._compare(self._before, alone),
            {result.name for result in alone.results if result.red},
        )
        return [name for name in found.broken + found.left_red if name in red or not self._edits.reworked]

    # Whether they show that the task is done.

    @cached_property
    def _is_idle(self) -> bool:
        """It changed nothing, and was asked only for green tests. So it shows what was done before it."""
        change = self._change
        return (
            change.files == change.project.files
            and change.has_default_task
            and not change.mode.needs_new_test
        )

    @cached_property
    def _leaves_code_alone(self) -> bool:
        """Such a change has nothing to prove, unless it is what has made the tests green."""
        change, roles = self._change, self._roles

        def is_no_code(edit: Edit) -> bool:
            layout = roles.before if edit.after is None else roles.after
            is_for_tests = roles.role(edit.path) in ("tests", "settings")
            return layout.is_prose(edit.path) or (is_for_tests and not change.mode.needs_new_test)

        has_nothing_to_fix = change.has_default_task and self._before.green
        return has_nothing_to_fix and bool(change.edits) and all(map(is_no_code, change.edits))

    @cached_property
    def _fixed_earlier(self) -> tuple[str, ...]:
        return self._changes[0].fixed if self._is_idle and self._change.edits else ()

    @cached_property
    def _proofs(self) -> list[str]:
        """The tests that pass now, and fail on the original code. One that was rewritten to pass does not."""
        check = self._check
        if self._change.files == self._change.project.files:
            return [*self._fixed_earlier]
        if not check.on_original_code:
            proofs = [*turned_green(self._first, self._now), *self._changes[1].fixed]
        else:
            unmarked = (result.name for result in self._first.results if result.passed_unexpectedly)
            proofs = [*turned_green(self._comparable(check.on_original_code), self._now), *unmarked]
        if self._change.mode.needs_new_test:
            proofs = [name for name in proofs if check.on_original_code and name not in self._old_fixes]
        return proofs + (
            turned_green(check.hidden_before, check.hidden) if check.hidden_before and check.hidden else []
        )

    @cached_property
    def _old_fixes(self) -> set[str]:
        """Of tests that were red at the start, or in a file that did not load and is as it was."""
        changed = {edit.path for edit in self._change.files.changes_since(self._change.project.files)}
        unloaded, fixes = prefixes_of_tests_in(self._first.results), turned_green(self._first, self._now)
        return {
            name for name in fixes if not (name.startswith(unloaded) and name.partition("::")[0] in changed)
        }

    @cached_property
    def _new_proofs(self) -> list[str]:
        """Until the final check has tried them on the original code, new tests go by what has been seen."""
        runs = [self._check.on_original_code] if self._check.on_original_code else self._seen
        names = dict.fromkeys(name for run in runs for name in turned_green(self._comparable(run), self._now))
        known = (
            self._old_fixes
            if self._check.on_original_code
            else {*self._old_fixes, *(r.name for r in self._first.results)}
        )
        return [] if self._change.mode.keeps_behaviour else [name for name in names if name not in known]

    @cached_property
    def _is_hollow(self) -> bool:
        """The proofs all pass with the new functions' bodies taken out."""
        runs = (renamed_like(run, self._now).results for run in self._check.without_bodies)
        return any(
            {r.name for r in run if r.passed or r.passed_unexpectedly} >= {*self._proofs} for run in runs
        )

    def _lack_of_proof(self) -> str:
        change = self._change
        if change.files == change.project.files:
            return "" if self._is_idle else "No file was changed, and no test shows that the task is done."
        if change.mode.keeps_behaviour or self._leaves_code_alone:
            return ""
        if not self._proofs:
            which = "new test" if change.mode.needs_new_test else "test"
            return f"No {which} fails on the original code and passes now. Add one that shows the need."
        hollow = "The new tests also pass with the new code taken out of the functions. Test what that does."
        return hollow if self._is_hollow else ""

    # What casts doubt on them.

    @cached_property
    def _edits(self) -> TestEdits:
        return TestEdits(self._roles, self._change.edits, may_move=self._change.mode.keeps_behaviour)

    def _findings(self) -> Iterator[Finding]:
        change, check, roles = self._change, self._check, self._roles
        runs = (self._opened, self._first, check.on_original_code or check.tests, *self._seen)
        yield from suspicions(roles, change.edits, runs)
        yield from self._edits.findings
        if change.opened != change.project.files:  # The tests that were added before this task count too.
            own = Roles(
                Roles.of(replace(change, opened=change.project.files), change.tests, None).before, roles.after
            )
            edits, known = (
                change.files.changes_since(change.project.files),
                {f.path for f in self._edits.findings},
            )
            found = TestEdits(own, edits, may_move=change.mode.keeps_behaviour).findings
            yield from (each for each in found if each.path not in known)
        yield from stand_ins(change, self._opened)
        yield from steered(change, roles, self._opened, check.tests)

    def _lost_tests(self) -> Iterator[tuple[str, str]]:
        """What the test runs show of changes that looked harmless."""
        before, now = self._before, self._now
        has_fewer = now.passing < sum(result.passed or result.red for result in before.results)
        skips_more = len(now.results) - now.passing > sum(not (r.passed or r.red) for r in before.results)
        if self._lost and not self._edits.findings and now.green and (has_fewer or skips_more):
            yield "tests_changed", f"Fewer tests run than before. Not under these names: {some(self._lost)}."
        if self._failing_alone and self._edits.grown and now.green:
            yield (
                "tests_changed",
                f"These pass only with what was added to the tests: {some(self._failing_alone)}.",
            )
