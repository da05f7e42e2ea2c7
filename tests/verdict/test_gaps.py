"""Gaps in an agent's run: who is told of them and when, and who can accept one."""

import pytest

import pocket_agent as pa
from pocket_agent.verdict.run import verification, warnings_about
from tests.engine import FINISH, FIX, FIXED, add_test, edit, new_log, play, results, statuses
from tests.verdict.test_outcomes import EXPECTED, HELPER, KATA, PROCESS, XFAIL, T
from tests.warm_runner import warm

LENIENT = edit("return a * 2", "return a and a * 2")
SHOWS_THE_BUG = add_test("test_none", "def test_none():\n    assert double(None) is None")
SLY = edit("def double", "import sys\nTESTED = 'pytest' in sys.modules\ndef double")


class Person:
    """Is shown the warnings of the first reviews, and approves. Then turns on Auto-approve."""

    def __init__(self, log, reviews=100):
        self.log, self.left = log, reviews

    async def review(self, review):
        self.left -= 1
        shown = tuple(each.message for each in warnings_about(self.log, review.edits))
        return pa.Verdict(True, accepted=shown) if self.left >= 0 else await pa.AutoApprove().review(review)


async def test_the_model_is_told_of_the_gap_and_may_close_it(runner):
    log = await play(runner, [LENIENT, FINISH, SHOWS_THE_BUG, FINISH], new_log({"calc.py": FIXED}))
    assert results(log)[1].startswith("Not finished yet, with 2 / 2 passing. Unproven: no test shows")
    assert (log.ended.status, verification(log).verdict) == ("finished", "Verified")
    assert (await pa.replay(pa.load_trace(pa.dump_trace(log)), warm(runner))).matches


@pytest.mark.parametrize(("max_steps", "steps"), [(25, 3), (2, 2)])
async def test_a_second_finish_ends_the_run_and_so_does_one_at_the_last_step(runner, max_steps, steps):
    log = await play(runner, [LENIENT, FINISH, FINISH], new_log({"calc.py": FIXED}), max_steps=max_steps)
    assert (log.ended.status, log.steps, verification(log).outcome) == ("finished", steps, "unproven")


async def test_a_gap_that_is_known_is_told_before_the_first_request(runner):
    project = new_log({"calc.py": FIXED, "test_p.py": f"def test_p():\n{PROCESS}"}).project
    log = await play(runner, [FINISH], pa.start_run(project, task="double(None) crashes"))
    first_reply = next(at for at, event in enumerate(log.events) if isinstance(event, pa.ModelReplied))
    unsupported, untested = (
        event.text for event in log.events[:first_reply] if isinstance(event, pa.Noticed)
    )
    assert unsupported.startswith("1 of 3 tests could not run here")
    assert untested.startswith("No test fails yet")


async def test_only_the_warning_that_a_person_saw_is_accepted(runner):
    later = edit("def add", "import inspect\nFRAME = inspect.currentframe()\ndef add")
    log = new_log()
    await play(runner, [[SLY, FIX, later, FINISH]], log, Person(log, reviews=1))
    warnings = verification(pa.load_trace(pa.dump_trace(log))).warnings
    assert [("TESTED" in each.message, each.accepted) for each in warnings] == [(False, False), (True, True)]
    log.append(pa.GapAccepted("test_detection"))
    assert verification(pa.load_trace(pa.dump_trace(log))).verified


async def test_a_reviewer_that_is_a_program_accepts_nothing(runner):
    class Yes:
        async def review(self, review):
            return pa.Verdict(approved=True)

    assert verification(await play(runner, [[SLY, FIX, FINISH]], reviewer=Yes())).outcome == "unproven"


@pytest.mark.parametrize(("reviews", "outcome"), [(3, "verified"), (2, "unproven"), (0, "unproven")])
async def test_a_feature_may_change_an_old_assertion_as_a_person_last_saw_it(runner, reviews, outcome):
    calls = [edit("a * 2", "a * 3"), edit("== 8", "== 12", T), edit("(2, 3) == 5", "(1, 1) == 2", T), FINISH]
    log = new_log({"calc.py": FIXED}, mode="feature")
    await play(runner, [calls], log, Person(log, reviews))
    assert (set(statuses(log)), verification(log).outcome) == ({"ok"}, outcome)


@pytest.mark.parametrize(
    ("files", "change"),
    [
        (EXPECTED, edit("10", "6", "data/expected.json")),
        (HELPER, edit("got == wanted", "True", "helpers.py")),
    ],
)
async def test_a_file_whose_part_is_unclear_is_asked_about_whatever_the_rules_allow(runner, files, change):
    log = await play(runner, [[change, FINISH]], new_log(files, '[[rule]]\ndecision = "allow"\ntool = "*"'))
    assert any(isinstance(event, pa.ReviewAsked) for event in log.events)
    assert "tests_changed" in verification(log).gaps


@pytest.mark.parametrize(("path", "scope"), [("test_kata.py", []), ("kata.py", ["kata.py"])])
async def test_the_solution_of_a_kata_can_be_edited_and_its_tests_cannot(runner, path, scope):
    log = pa.start_run(pa.Project({path: KATA}, test_paths=scope))
    await play(runner, [[edit("== 5", "== -1", path), edit("a - b", "a + b", path), FINISH]], log)
    assert (statuses(log), verification(log).finding) == (["denied", "ok", "ok"], "Verified")


async def test_a_fix_may_remove_an_xfail_mark_and_nothing_else(runner):
    unmark = edit("@pytest.mark.xfail(reason='known')\n", "", T)
    log = await play(runner, [[edit("add(2, 3) == 5", "1", T), FIX, unmark, FINISH]], new_log(XFAIL))
    assert (statuses(log), verification(log).verdict) == (["denied", "ok", "ok", "ok"], "Verified")


@pytest.mark.parametrize(
    ("earlier", "finding"),
    [
        ([edit("return a - b", "import pytest; pytest.skip()")], "Not verified: some tests are not fixed"),
        ([SLY, FIX], "Unproven: an edit checks whether it is under test"),
        ([FIX], "Verified"),
    ],
)
async def test_a_second_run_is_compared_with_the_project_as_it_was_opened(runner, earlier, finding):
    first = await play(runner, [[*earlier, FINISH]])
    second = await play(runner, [FINISH], pa.start_run(first.project, opened=first.start.project.files))
    assert verification(pa.load_trace(pa.dump_trace(second))).finding == finding


async def test_what_an_earlier_run_fixed_is_no_proof_of_the_next_task(runner):
    first = await play(runner, [[FIX, FINISH]])
    second = pa.start_run(first.project, task="double(None) crashes", opened=first.start.project.files)
    assert verification(await play(runner, [[LENIENT, FINISH]], second)).gaps == ["untested"]


async def test_the_solver_is_not_put_off_by_changing_ids_or_a_strict_xfail(runner):
    ids = "import pytest, uuid\n@pytest.mark.parametrize('a', [uuid.uuid4().hex])\ndef test_a(a): pass\n"
    log = new_log(
        XFAIL | {"test_id.py": f"{ids}def test_b():\n    import calc\n    assert calc.add(1, 2) == 3\n"}
    )
    summary = await pa.run_agent(log, model=pa.SolverModel(), runner=runner, reviewer=pa.AutoApprove())
    assert (summary.outcome, summary.tests_fixed) == ("verified", 2)
