import asyncio
import random
import re
from dataclasses import replace
from itertools import combinations

import pytest

from pocket_agent.core.events import ModelReplied
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Text, ToolResult, ToolUse
from pocket_agent.core.ports import Verdict
from pocket_agent.demos import DEMOS, all_bugs, demo_with, load_demo
from pocket_agent.demos.mock.model import STRATEGIES, MockModel
from pocket_agent.errors import InputError
from pocket_agent.models.scripted import call
from pocket_agent.modes import DEMO
from pocket_agent.runs import start_run
from pocket_agent.toolbox import parse_policy
from pocket_agent.verdict.summary import summarise
from tests.engine import Verdicts, assert_valid_history, edit, new_log, play, results
from tests.mocking import (
    NO,
    SANDBOXED,
    YES,
    Answers,
    bug,
    go_on,
    replies,
    run_mock,
    thoughts,
    tools_called,
    warnings,
)
from tests.sweeps import some_of, sweep

each_habit = pytest.mark.parametrize("habit", STRATEGIES)
each_verdict = pytest.mark.parametrize("verdict", [YES, NO], ids=["approved", "rejected"])
PYTHON = load_demo("python")
DISCOUNT = bug("python", "discount-before-quantity")


def assert_solved(log):
    summary = summarise(log)
    assert (summary.status, summary.verified) == ("finished", True), thoughts(log)
    assert log.checked.claim.endswith("All 11 tests pass.")
    assert log.steps <= 25
    assert not warnings(log)


def amend(old, new):
    def verdict(review):
        (edit,) = review.edits
        assert old.encode() in edit.after
        return Verdict(approved=True, amended={edit.path: edit.after.replace(old.encode(), new.encode())})

    return verdict


def combinations_of(demo):
    for bugs in (*combinations(all_bugs(demo), 3), *combinations(all_bugs(demo), 4)):
        if not any(a.clashes_with(b) for a, b in combinations(bugs, 2)):
            yield bugs


@pytest.mark.parametrize("demo", SANDBOXED)
@pytest.mark.parametrize(("verdict", "expected"), [(YES, (16, 5, 0, 4)), (NO, (15, 4, 1, 4))])
async def test_the_default_demo_goes_from_red_to_verified(runner, demo, verdict, expected):
    log = await run_mock(runner, load_demo(demo), Answers(verdict))
    assert_solved(log)
    summary = summarise(log)
    assert (summary.steps, summary.edits_approved, summary.edits_rejected, summary.tests_fixed) == expected
    assert tools_called(log)[:4] == ["list_files", "run_tests", "read_file", "propose_edit"]
    assert all(reply.text and len(reply.calls) == 1 for reply in replies(log))
    assert log.checked.claim.startswith("Fixed 4 bugs in src/")
    assert all(f"src/{name}." in log.checked.claim for name in ("cart", "dates", "slugify"))


@pytest.mark.parametrize("demo", SANDBOXED)
@pytest.mark.parametrize(
    ("seed", "habit", "verdict"), some_of([(1, "stepwise", NO), (7, "stepwise", YES), (3, "batch", YES)], 2)
)
@pytest.mark.slow
async def test_shuffled_bugs_are_solved_in_the_sandbox(runner, demo, seed, habit, verdict):
    log = await run_mock(runner, load_demo(demo, seed), Answers(verdict), habit)
    assert_solved(log)
    assert log.files == demo_with(demo, ()).files


@each_verdict
@pytest.mark.parametrize("demo", DEMOS)
@pytest.mark.slow
async def test_any_combination_is_solved_after_a_wrong_first_edit(quick, demo, verdict):
    mended = demo_with(demo, ()).files
    for number, bugs in enumerate(some_of(list(combinations_of(demo)), 8)):
        for habit in STRATEGIES if number % 5 == 0 else ["stepwise"]:
            reviewer = Answers(verdict)
            log = await run_mock(quick, demo_with(demo, bugs), reviewer, habit)
            assert_solved(log)
            assert log.files == mended
            reasons = [review.call.arguments["reason"] for review in reviewer.asked]
            assert reasons[0] in [bug.hunch for bug in bugs]
            assert sorted(reasons[1:]) == sorted(bug.cure for bug in bugs)


async def test_the_batch_habit_takes_fewer_steps_with_several_calls_in_each(quick):
    log = await run_mock(quick, PYTHON, habit="batch")
    assert [len(reply.calls) for reply in replies(log)] == [2, 3, 1, 1, 4, 1, 1]
    assert log.agent.model != MockModel().name
    assert all("scripted" in MockModel(habit).name for habit in STRATEGIES)


def test_an_unknown_habit_is_refused():
    with pytest.raises(InputError, match="Choose stepwise or batch"):
        MockModel("hasty")


@each_habit
async def test_a_reply_depends_on_the_prompt_alone(quick, habit):
    log = await run_mock(quick, PYTHON, Answers(NO, YES, NO), habit)
    model = MockModel(habit)
    for index, event in reversed(list(enumerate(log.events))):
        if isinstance(event, ModelReplied):
            assert (await model.reply(Log(log.events[:index]).prompt, print)).blocks == event.reply.blocks


@each_habit
@pytest.mark.parametrize(
    "amendment",
    [
        DISCOUNT.right,
        DISCOUNT.right.replace("/ 100", "* 0.01"),
        DISCOUNT.wrong.replace("/ 100", "/ 50"),
        DISCOUNT.guess + "  # Really?",
        "        pass",
    ],
    ids=["the fix", "another fix", "another bug", "a comment", "lines deleted"],
)
async def test_it_recovers_from_an_amended_first_edit(quick, habit, amendment):
    log = await run_mock(quick, PYTHON, Answers(amend(DISCOUNT.guess, amendment)), habit)
    assert_solved(log)
    assert "amended" in thoughts(log)
    assert (b"* 0.01" in log.files["src/cart.py"]) == ("* 0.01" in amendment)


@pytest.mark.parametrize("demo", SANDBOXED)
async def test_it_recovers_from_an_amendment_that_does_not_parse(runner, demo):
    one = bug(demo, "off-by-one")
    assert_solved(await run_mock(runner, demo_with(demo, [one]), Answers(amend(one.guess, "    return ("))))


@pytest.mark.parametrize("steps", range(4, 17))
async def test_it_recovers_from_an_undo_at_any_step(quick, steps):
    log = await go_on(quick, start_run(PYTHON), max_steps=steps)
    log.undo()
    assert_solved(await go_on(quick, log))
    assert "undid" in thoughts(log)


@each_habit
async def test_it_finishes_by_itself_when_every_edit_is_undone(quick, habit):
    log = start_run(PYTHON)
    log.listeners.append(lambda event: isinstance(event, ModelReplied) and log.applied and log.undo())
    await go_on(quick, log, habit=habit)
    assert log.ended.status == "finished"
    assert "All 11" not in log.checked.claim


@each_habit
async def test_it_gives_up_on_fixes_that_are_rejected_twice_and_says_so(quick, habit):
    reviewer = Answers(YES, then=NO)
    log = await run_mock(quick, PYTHON, reviewer, habit)
    assert len(reviewer.asked) == 1 + 4 * 2
    assert "I give up" in thoughts(log)
    assert log.checked.claim.startswith("I gave up on src/")
    assert log.checked.claim.endswith("My wrong guess is still in src/cart.py. 7 of 11 tests pass.")
    assert not warnings(log)


async def test_going_on_after_it_gave_up_is_a_new_try(quick):
    log = await run_mock(quick, PYTHON, Answers(then=NO))
    await go_on(quick, log, message="Sorry, please try again.")
    assert summarise(log).verified
    assert "I see your message" in thoughts(log)


@each_habit
async def test_a_denied_file_is_tried_once_and_the_others_are_fixed(quick, habit):
    policy = parse_policy('[[rule]]\ndecision = "deny"\ntool = "edit"\npath = "src/cart.py"')
    log = await run_mock(quick, PYTHON, habit=habit, policy=policy)
    assert sum("The policy denies" in result for result in results(log)) == 1
    assert log.checked.claim.startswith("Fixed 3 bugs")
    assert log.checked.claim.endswith(
        "I gave up on src/cart.py: my fix was not accepted. 10 of 11 tests pass."
    )


@each_habit
async def test_a_rejected_read_is_not_asked_for_again(quick, habit):
    policy = parse_policy('[[rule]]\ndecision = "ask"\ntool = "read_file"\npath = "src/cart.py"')
    log = await run_mock(quick, PYTHON, Answers(NO), habit, policy=policy)
    assert log.checked.claim.endswith("I could not read src/cart.py. 10 of 11 tests pass.")


@each_habit
@pytest.mark.parametrize("demo", DEMOS)
async def test_a_whimsical_reviewer_gets_a_finish_in_25_steps_and_a_true_claim(quick, demo, habit):
    for seed in range(sweep(15)):
        dice = random.Random(seed)

        def whim(review, dice=dice):
            spoiled = Verdict(
                approved=True, amended={e.path: e.before.replace(b"\n", b" \n") for e in review.edits}
            )
            return dice.choice([YES, YES, NO, spoiled])

        log = await run_mock(quick, load_demo(demo, seed), Answers(then=whim), habit)
        assert log.ended.status == "finished"
        assert ("All 11 tests pass" in log.checked.claim) <= summarise(log).verified
        if counted := re.search(r"(\d+) of 11 tests pass", log.checked.claim):
            assert int(counted[1]) == log.checked.tests.passing


@each_habit
@pytest.mark.parametrize("answered", range(5))
async def test_after_stop_it_proposes_the_same_edit_again(quick, habit, answered):
    log, reviewer = start_run(PYTHON), Verdicts(*[YES] * answered)
    running = asyncio.create_task(go_on(quick, log, reviewer, habit))
    await reviewer.waiting.wait()
    running.cancel()
    await asyncio.wait([running])
    later = Answers()
    assert_solved(await go_on(quick, log, later, habit))
    assert later.asked[0].edits == reviewer.asked[-1].edits
    assert "I was stopped" in thoughts(log)
    assert_valid_history(log)


@each_habit
async def test_it_takes_over_from_another_model(quick, habit):
    turns = [
        "Let me think.",
        [call("read_file", path="./src/dates.py"), call("read_file", path="src/cart.py", end_line=2)],
        [call("list_files", folder="tests"), call("run_tests", selection=["tests/test_cart.py"])],
        [ToolUse("", "run_tests", malformed="Cut off."), call("read_file", path=7), call("nonsense")],
        [call("propose_edit", path="src/cart.py"), call("read_file", path="src/cart.py", bogus=0)],
        edit("span.days + 1", "span.days * 2", "src/dates.py"),
        *[call("read_file", path="CHANGELOG.md")] * 3,
    ]
    log = await play(quick, turns, start_run(PYTHON), max_steps=len(turns))
    assert len(warnings(log)) == 1
    await go_on(quick, log, habit=habit)
    assert log.files == demo_with("python", ()).files
    assert "hunch" not in thoughts(log)
    ids = [call.id for reply in replies(log) for call in reply.calls]
    assert len(set(ids)) == len(ids)


@each_habit
@pytest.mark.parametrize("demo", DEMOS)
@pytest.mark.parametrize(
    ("missing", "verified", "claim"),
    [
        ("list_files", True, "All 11 tests pass."),
        ("run_tests", True, "I have not seen the tests run"),
        ("read_file", False, "I was not given read_file"),
        ("propose_edit", False, "I was not given propose_edit"),
    ],
)
async def test_it_does_what_it_can_without_a_tool(quick, demo, habit, missing, verified, claim):
    tools = [tool for tool in DEMO.tools if tool != missing]
    log = await run_mock(quick, load_demo(demo), habit=habit, tools=tools)
    assert missing not in tools_called(log)
    assert summarise(log).verified == verified
    assert claim in log.checked.claim


@each_habit
async def test_on_another_project_it_says_what_it_is_and_changes_nothing(runner, habit):
    files = {"src/cart.py": "TOTAL = 1\n", "tests/test_cart.py": "def test_total():\n    assert False\n"}
    log = await go_on(runner, new_log(files), habit=habit)
    assert "know only the demo's bugs" in log.checked.claim
    assert log.checked.claim.endswith("1 of 3 tests pass.")
    assert "propose_edit" not in tools_called(log)


async def test_given_a_task_of_its_own_it_says_that_it_will_fix_the_tests_instead(quick):
    log = await run_mock(quick, PYTHON, task="Fix the cart, and do not hard-code an answer")
    assert_solved(log)
    assert "cannot follow a new task" in replies(log)[0].text


@each_habit
async def test_the_mock_reads_no_sentence_of_the_engines(quick, habit):
    log = await go_on(quick, start_run(PYTHON), Answers(NO, amend("/ 100", "/ 50")), habit, max_steps=6)
    log.undo()
    await go_on(quick, log, habit=habit)

    def wordless(block):
        if isinstance(block, ToolResult):
            return replace(block, content="")
        return replace(block, text="") if isinstance(block, Text) and block.data else block

    for index, event in enumerate(log.events):
        if isinstance(event, ModelReplied):
            prompt = Log(log.events[:index]).prompt
            messages = tuple(
                replace(each, blocks=tuple(map(wordless, each.blocks))) for each in prompt.messages
            )
            reply = await MockModel(habit).reply(replace(prompt, messages=messages), print)
            assert reply.blocks == event.reply.blocks
