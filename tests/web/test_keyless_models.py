"""The person as the model, the offer of the Solver, and providers that are chosen only for now."""

import json

import pytest

from pocket_agent import dump_trace, load_trace, replay
from pocket_agent.verdict.run import verification
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.run.drafts import ReplyDraft
from pocket_agent.web.state.settings.stored import LEARNER, MOCK, SOLVER
from tests.engine import results
from tests.web.tab import Browser, Tab

DATES = "src/dates.py"
FIX = {"path": DATES, "find": "span.days + 1", "replace": "span.days", "reason": "Off by one."}
PLAY, PLANT = Link(example="be-the-model"), Link(example="plant-a-bug")


@pytest.fixture
async def tab(quick):
    tab = await Tab().open(Browser(quick))
    yield tab
    await tab.close()


async def open_link(tab, link):
    await tab.loader.open_link(link)
    await tab.settle()


async def play(tab):
    await open_link(tab, PLAY)
    await tab.run()


async def send(tab, tool, session=None, **arguments):
    (session or tab.page.session).learner.send("", tool, arguments)
    await tab.settle()


async def edit(tab, path):
    tab.type_in(path, "# Mine\n")
    await tab.editing.save()
    await tab.settle()


def offers(tab):
    return [offer.label for notice in tab.page.notices.current for offer in notice.offers]


async def test_a_learners_run_is_never_paced_has_no_budget_and_replays(tab, quick):
    await play(tab)
    await send(tab, "propose_edit", **FIX)
    await tab.page.session.pending.approve()
    await tab.settle()
    assert not tab.page.pace.waiting
    await send(tab, "finish", summary="Done.")
    log = load_trace(dump_trace(tab.page.log))
    assert (verification(log).verdict, log.agent.model, log.agent.budget) == (
        "Verified",
        "learner (you)",
        None,
    )
    assert (await replay(log, quick)).difference is None


async def test_the_mask_lasts_while_the_learner_runs_and_closes_the_ways_round_it(tab):
    await play(tab)
    await send(tab, "list_files")
    ways = {"edit", "replay", "message"}
    assert (tab.page.masked, tab.page.controls & ways) == (True, set())
    await tab.page.stop()
    assert (tab.page.masked, tab.page.controls & ways) == (False, ways)


async def test_the_engine_answers_a_bad_reply_and_the_form_is_cleared_only_by_a_good_one(tab):
    await play(tab)
    typed = tab.page.session.drafts.reply = ReplyDraft("Hm.", "read_file", {"read_file": {"path": "x"}})
    await send(tab, "read_file", path=DATES, start_line="three")
    await send(tab, "propose_edit", path="tests/test_dates.py", find="== 7", replace="== 8", reason="")
    await send(tab, "")
    bad, denied = results(tab.page.log)
    assert bad.startswith("Bad arguments") and denied.startswith("The policy denies")
    assert tab.page.log.conversation.contains("Your reply called no tool")
    await tab.reload()
    assert tab.page.session.drafts.reply == typed
    await tab.page.resume()
    await tab.settle()
    await send(tab, "read_file", path=DATES)
    assert tab.page.session.drafts.reply == ReplyDraft()


async def test_a_second_send_does_not_answer_the_next_step(tab):
    await play(tab)
    tab.page.session.learner.send("", "list_files", {})
    await send(tab, "run_tests")
    assert tab.page.log.steps == 1


@pytest.mark.parametrize("loaded", [False, True])
async def test_a_run_can_be_taken_over_at_every_position(tab, loaded):
    await open_link(tab, Link(example="hard-codes"))
    await tab.run(auto_approve=False)
    await tab.approve()
    trace, saved = dump_trace(tab.page.log).encode(), tab.page.session.saving.id
    await tab.page.replay()
    for index in range(len(tab.page.mode.positions)):
        await tab.loader.open_saved(saved)
        await (tab.loader.load_trace("run.json", trace) if loaded else tab.page.replay())
        tab.page.mode.jump(index)
        await tab.versions.fork(take_over=True)
        await tab.settle()
        if tab.page.session.pending:
            await tab.approve()
        if tab.page.log.ended:  # The mock had called finish already.
            await tab.page.resume()
            await tab.settle()
        assert tab.page.session.learner and tab.page.session.asked_at
        await tab.page.stop()
        await tab.settle()
        await tab.history.delete(tab.page.session.saving.id)
        await open_link(tab, Link())
        assert tab.page.settings.is_mock


async def test_a_review_that_a_reload_brings_back_goes_on_with_the_learner(tab):
    await tab.run()
    await tab.page.replay()
    await tab.versions.fork(take_over=True)
    await tab.reload()
    await tab.approve()
    assert tab.page.session.learner and not tab.page.log.ended


async def test_a_rival_is_masked_until_the_learners_side_ends(tab):
    await tab.page.start_race({"A": {"provider": MOCK}, "B": {"provider": LEARNER}}, in_turns=False)
    await tab.go_on()
    await tab.reload()
    race = tab.page.mode
    assert [race.masks(side) for side in race.sides.values()] == [True, False]
    await tab.page.resume("B")
    await tab.settle()
    await send(tab, "finish", race.sides["B"], summary="I give up.")
    assert not race.masks(race.sides["A"])


async def test_an_examples_provider_leaves_the_stored_model_as_it_is(tab):
    real = {"provider": "OpenAI-compatible", "base_url": "http://model.invalid/v1", "model": "mine"}
    tab.configure(choice=real)
    await open_link(tab, PLANT)
    tab.configure(max_steps="9")
    await tab.reload()
    assert tab.page.settings.provider == SOLVER
    assert json.loads(tab.browser.storage["settings"])["choice"] == real
    await open_link(tab, Link())
    assert tab.page.settings.chosen == real


async def test_the_planting_example_is_green_python_with_a_file_in_the_editor(tab):
    await open_link(tab, Link("javascript", example="plant-a-bug"))
    assert (tab.page.project.link, tab.page.log.tests.green) == (PLANT, True)
    assert list(tab.editing.drafts) == [tab.page.place.path] == [DATES]


async def test_a_planted_bug_keeps_the_hidden_tests_and_a_changed_test_does_not(tab):
    await open_link(tab, PLANT)
    await edit(tab, DATES)
    assert tab.page.current_project.hidden_tests and "hidden tests" not in tab.said
    await edit(tab, "tests/test_dates.py")
    assert not tab.page.current_project.hidden_tests
    assert "without its hidden tests" in tab.said and "Break the code" in tab.said


async def test_the_solver_is_offered_once_the_demo_is_changed_by_hand_and_stays_on_offer_after_run(tab):
    await tab.run(auto_approve=True)
    await tab.run(auto_approve=True)
    assert offers(tab) == []
    await edit(tab, DATES)
    assert offers(tab) == ["Use the Solver", "Choose a model"]
    await tab.run()
    await tab.reload()
    assert offers(tab) == ["Use the Solver", "Choose a model"]
    tab.page.use_solver()
    await tab.reload()
    assert (tab.page.settings.provider, offers(tab)) == (SOLVER, [])
    await tab.versions.reset()
    assert tab.page.settings.is_mock and "Use the Solver" not in offers(tab)


async def test_the_solver_is_offered_for_an_own_project_in_python_only_and_outlasts_its_reset(tab):
    await tab.loader.new_project("javascript")
    assert offers(tab) == ["Choose a model"]
    await tab.loader.new_project("python")
    assert offers(tab) == ["Use the Solver", "Choose a model"]
    tab.page.use_solver()
    await tab.versions.reset()
    assert tab.page.settings.provider == SOLVER
