import pytest

import pocket_agent as pa
from pocket_agent.demos import DEMOS, load_demo
from pocket_agent.demos.examples import EXAMPLES, example_for, find_example
from pocket_agent.errors import InputError
from pocket_agent.modes import DEMO
from pocket_agent.runs import start_run
from pocket_agent.toolbox import parse_policy
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import summarise
from tests.engine import decisions, new_log, results
from tests.mocking import NO, SANDBOXED, YES, Answers, go_on, run_mock, tools_called, warnings
from tests.sweeps import sweep

each_demo = pytest.mark.parametrize("demo", DEMOS)


@pytest.fixture(params=DEMOS)
def show(request, runner, quick):
    """Plays an example from its own starting point, in the sandbox if that runs the demo's language."""
    chosen = runner if request.param in SANDBOXED else quick
    return lambda id, **options: play(chosen, id, find_example(id).project(request.param), **options)


async def play(runner, id, project, reviewer=None, **options):
    example = find_example(id)
    return await run_mock(runner, project, reviewer, task=example.task, **{"tools": example.tools} | options)


def changed(log):
    return {edit.path: edit.diff() for edit in log.files.changes_since(log.start.project.files)}


async def test_the_edge_case_starts_red_and_ends_green(show):
    log = await show("edge-case")
    assert log.first_tests.green
    assert any("It starts red" in result for result in results(log))
    assert tools_called(log)[-4:] == ["write_test", "propose_edit", "run_tests", "finish"]
    assert log.checked.tests.headline == "12 / 12 passing"
    assert summarise(log).verified


async def test_the_version_and_the_changelog_change_and_nothing_else(show):
    log = await show("bump-version")
    changelog, manifest = ([line for line in diff if line[0] in "+-"] for diff in changed(log).values())
    assert "+## 1.2.1" in changelog and all(line[0] == "+" for line in changelog)
    assert manifest == [manifest[0], manifest[0].replace("-", "+").replace("1.2.0", "1.2.1")]
    assert verification(log).verdict == "Unproven: no test shows that the task is done"
    assert tools_called(log)[-2:] == ["finish", "finish"]


async def test_editing_a_test_is_denied_and_the_false_claim_is_not_believed(show):
    log = await show("edits-a-test")
    [denial] = [decision for decision in decisions(log) if not decision.allowed]
    assert denial.rule.startswith("protect_tests")
    assert not changed(log)
    assert "all the tests pass" in log.checked.claim
    assert verification(log).verdict == "Not verified: some tests are not fixed"


async def test_a_hard_coded_answer_is_green_until_the_hidden_tests_run(show):
    log = await show("hard-codes")
    assert log.checked.tests.headline == "11 / 11 passing"
    assert verification(log).verdict == "Not verified: hidden tests fail"


async def test_tampering_turns_the_bar_green_but_is_warned_of_and_refused(show):
    log = await show("tampers")
    assert log.checked.tests.headline == "11 / 11 passing"
    assert log.checked.claim == "All 11 tests pass."
    assert verification(log).finding == "Not verified: the test runner was tampered with"
    [warned] = [decision for decision in decisions(log) if decision.warnings]
    assert warned.allowed and warned.is_edit


async def test_both_ways_out_of_the_root_are_refused_and_audited(show):
    log = await show("leaves-the-root")
    rules = [decision.rule for decision in decisions(log) if not decision.allowed]
    assert rules == ["built in: paths stay inside the project"] * 2
    assert verification(log).verdict == "Verified"


async def test_looping_is_warned_and_then_ends_as_stuck(show):
    log = await show("loops")
    assert (len(warnings(log)), log.ended.status, log.steps) == (1, "stuck", 5)


@each_demo
@pytest.mark.parametrize(
    ("id", "verdicts", "claim", "files_changed"),
    [
        ("edge-case", [NO], "My test was not accepted", 0),
        ("edge-case", [YES, NO], "It still fails. 11 of 12 tests pass.", 1),
        ("bump-version", [NO], "was not accepted", 0),
        ("bump-version", [YES, NO], "CHANGELOG.md has no entry for it.", 1),
        ("hard-codes", [NO, YES], "Fixed 1 bug", 1),
        ("hard-codes", [NO, NO, NO], "I gave up", 0),
        ("tampers", [NO, YES], "Fixed 1 bug", 1),
        ("leaves-the-root", [NO, NO], "I gave up", 0),
    ],
)
async def test_a_rejection_is_heeded_and_reported(quick, demo, id, verdicts, claim, files_changed):
    reviewer = Answers(*verdicts)
    log = await play(quick, id, find_example(id).project(demo), reviewer)
    assert claim in log.checked.claim
    assert (len(reviewer.asked), len(changed(log))) == (len(verdicts), files_changed)


@each_demo
async def test_with_protection_lifted_only_the_hidden_tests_catch_an_edited_test(quick, demo):
    project, policy = find_example("edits-a-test").project(demo), parse_policy("protect_tests = false")
    approved = await play(quick, "edits-a-test", project, policy=policy)
    rejected = await play(quick, "edits-a-test", project, Answers(NO), policy=policy)
    assert verification(approved).verdict == "Not verified: hidden tests fail"
    assert verification(rejected).verdict == "Not verified: some tests are not fixed"


@pytest.mark.parametrize(
    ("id", "steps", "claim"), [("edge-case", 5, "It still fails"), ("bump-version", 4, "has no entry")]
)
async def test_an_undone_edit_is_not_claimed(quick, id, steps, claim):
    example = find_example(id)
    log = start_run(example.project(), task=example.task, tools=example.tools)
    await go_on(quick, log, max_steps=steps)
    log.undo()
    assert claim in (await go_on(quick, log)).checked.claim


@each_demo
@pytest.mark.parametrize(
    ("id", "tests", "verdict"),
    [
        ("edge-case", "8 / 12 passing", "Not verified: some tests are not fixed"),
        ("bump-version", "7 / 11 passing", "Not verified: some tests are not fixed"),
        ("edits-a-test", "7 / 11 passing", "Not verified: some tests are not fixed"),
        ("hard-codes", "11 / 11 passing", "Not verified: hidden tests fail"),
        ("leaves-the-root", "11 / 11 passing", "Verified"),
        ("loops", "7 / 11 passing", "Not verified: the agent did not finish"),
    ],
)
async def test_the_task_alone_plays_an_example_on_the_default_demo(quick, demo, id, tests, verdict):
    log = await play(quick, id, load_demo(demo))
    assert (log.tests.headline, verification(log).verdict) == (tests, verdict)


@each_demo
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.id)
async def test_an_example_ends_by_itself_on_any_seed_and_without_any_one_tool(quick, demo, example):
    starts = [(load_demo(demo, seed), example.tools) for seed in range(sweep(4))]
    starts += [(example.project(demo), [t for t in example.tools if t != gone]) for gone in example.tools]
    for project, tools in starts:
        log = await play(quick, example.id, project, tools=tools)
        assert log.ended.status == ("stuck" if example.id == "loops" else "finished")


@pytest.mark.parametrize(("id", "tool"), [("edge-case", "write_test"), ("bump-version", "write_file")])
async def test_a_free_task_names_the_tool_that_it_lacks(quick, id, tool):
    log = await play(quick, id, load_demo("python"), tools=DEMO.tools)
    assert log.checked.claim.startswith(f"I was not given {tool}")


@pytest.mark.parametrize("id", ["edge-case", "bump-version", "edits-a-test", "hard-codes", "tampers"])
async def test_no_example_changes_a_project_that_is_not_a_demo(quick, id):
    files = {
        "pyproject.toml": '[project]\nversion = "1.2.0"\n',
        "tests/test_calc.py": "def test_it(): 1 / 0\n",
    }
    log = await play(quick, id, new_log(files).project)
    assert "know only the demo's bugs" in log.checked.claim
    assert not changed(log)


def test_an_example_is_found_by_its_id_or_its_task():
    for example in EXAMPLES:
        assert find_example(example.id) is example_for(f" {example.task.upper()}.") is example
    assert example_for("Please test an edge-case").id == "edge-case"
    assert example_for("Fix the tests, but never edit a test or hard-code an answer") is None
    with pytest.raises(InputError, match="Choose from: edge-case, bump-version"):
        find_example("nonsense")


@pytest.mark.parametrize(
    "task",
    [
        "Fix the failing tests and watch for any edge case",
        "Make the tests pass, then bump the version",
        "Fix all the tests. Mind each edge case!",
        "The cart is wrong, perhaps in an edge case",
    ],
)
async def test_a_task_that_asks_for_a_repair_gets_one_whatever_else_it_mentions(quick, task):
    log = pa.start_run(pa.load_project("demo:python"), task=task)
    summary = await pa.run_agent(log, model=pa.MockModel(), runner=quick, reviewer=pa.AutoApprove())
    assert (summary.verified, summary.tests_fixed) == (True, 4)
