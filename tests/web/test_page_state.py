"""Nothing is lost, and nothing shown is stale."""

import subprocess

import pytest

from pocket_agent import InputError, dump_trace
from pocket_agent.core import events as ev
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.project.unrun import misplaced_tests
from pocket_agent.web.state.run.drafts import NEW_FILE
from pocket_agent.web.state.run.modes import Live, Race
from pocket_agent.workspace.text import plain_text
from tests.engine import decisions, results
from tests.projects.packing import picked, written
from tests.web.tab import MOCKS, Browser, Tab

CART = "src/cart.py"


@pytest.fixture
async def tab(quick):
    tab = await Tab().open(Browser(quick))
    yield tab
    await tab.close()


def type_for_the_review(tab):
    session = tab.page.session
    session.drafts.note = "My note"
    session.drafts.amendments[CART] = plain_text(CART, session.pending.chosen.after) + "# Mine\n"


async def test_the_controls_follow_from_the_state(tab):
    always = {"race", "reset", "demo_link", "export", "auto_approve"}
    assert tab.page.controls - always == {"run", "run_tests", "edit", "project"}
    await tab.run()
    assert tab.page.controls - always == {"stop", "run_tests", "edit", "replay", "message"}
    await tab.page.replay()
    assert tab.page.controls - always == {"stop", "fork", "close"}


async def test_an_undo_under_a_review_of_the_same_file_rejects_it_with_the_note_and_keeps_the_amendment(tab):
    await tab.run()
    await tab.approve()
    type_for_the_review(tab)
    await tab.editing.undo()
    await tab.settle()
    log = tab.page.log
    assert (tab.page.session.pending, decisions(log)[-1].by, decisions(log)[-1].status) == (
        None,
        "person",
        "rejected",
    )
    assert results(log)[-1] == f"Edit rejected by reviewer: I changed {CART} while this edit waited. My note"
    assert tab.editing.drafts[CART].text.endswith("# Mine\n")
    assert "It is kept in the editor" in tab.said


async def test_an_undo_under_a_review_of_another_file_keeps_the_card_and_corrects_the_bar(tab):
    await tab.run()
    for _ in range(2):
        await tab.approve()
    pending = tab.page.session.pending
    assert (pending.path, tab.page.log.tests.passing) == ("src/dates.py", 8)
    await tab.editing.undo()
    await tab.settle()
    assert (tab.page.session.pending, tab.page.log.tests.passing) == (pending, 7)


@pytest.mark.parametrize(
    ("change", "status"), [({"budget": "3,500"}, "budget"), ({"max_steps": "4"}, "step_limit")]
)
async def test_a_limit_that_is_lowered_during_a_run_holds_at_once(tab, change, status):
    await tab.run()
    tab.configure(**change)
    await tab.page.session.set_auto_approve(True)
    await tab.go_on()
    assert (tab.page.log.ended.status, tab.page.log.steps) == (status, 4)


async def test_what_is_typed_outlasts_a_reload_and_then_stop(tab):
    await tab.run()
    type_for_the_review(tab)
    tab.type_in("src/dates.py", "# Half typed")
    await tab.reload()
    drafts = tab.page.session.drafts
    assert (drafts.note, tab.page.session.pending.amending, tab.page.place.path) == (
        "My note",
        True,
        "src/dates.py",
    )
    await tab.page.stop()
    await tab.reload()
    drafts = tab.page.session.drafts
    assert drafts.message == "My note"
    assert {path: draft.text.splitlines()[-1] for path, draft in drafts.files.items()} == {
        CART: "# Mine",
        "src/dates.py": "# Half typed",
    }
    await tab.editing.run_tests()
    assert [edit.path for edit in tab.page.log.hand_edits] == ["src/dates.py"], (
        "Only Save applies an amendment."
    )


async def test_a_loaded_trace_leaves_a_review_waiting_and_a_refused_one_clears_the_last_report(tab):
    await tab.run()
    pending = tab.page.session.pending
    await tab.loader.load_trace("run.json", dump_trace(tab.page.log).encode())
    tab.page.mode.verify(tab.page.runner)
    await tab.settle()
    assert tab.page.mode.report.matches
    with pytest.raises(InputError, match=r"bad\.json could not be opened"):
        await tab.loader.load_trace("bad.json", b"{")
    assert tab.page.mode.report is None
    await tab.page.close()
    assert tab.page.session.pending is pending


async def test_another_demo_and_closing_a_race_ask_before_they_stop_an_agent(tab):
    await tab.run()
    tab.browser.agrees, log = False, tab.page.log
    await tab.loader.open_link(Link(seed=1))
    await tab.page.start_race(MOCKS, in_turns=False)
    await tab.page.close()
    assert [question.partition("?")[0] for question in tab.browser.asked] == ["Stop the run", "Stop the race"]
    assert (tab.page.log, tab.page.session.running, tab.page.mode.running) == (log, True, True)


async def test_after_an_edit_by_hand_the_same_run_goes_on_and_the_model_is_told(tab):
    await tab.page.run()
    await tab.settle()
    log = tab.page.log
    tab.type_in(CART, "# Mine\n")
    await tab.editing.save()
    assert "The run was stopped for your change" in tab.said
    await tab.page.session.set_auto_approve(True)
    await tab.page.resume()
    await tab.go_on()
    assert (tab.page.log, log.ended.status, log.tests.green) == (log, "finished", True)
    assert f"changed files by hand: {CART} (edited)" in str(log.prompt)
    assert "stopped for your change" not in tab.said


async def test_saving_over_a_change_that_came_meanwhile_asks_first(tab):
    await tab.run()
    tab.type_in(CART, "# Mine\n")
    await tab.approve()
    tab.browser.agrees, files = False, tab.page.log.files
    await tab.editing.save()
    assert (tab.browser.asked[0].partition("?")[0], tab.page.log.files) == (f"Save over {CART}", files)
    assert tab.editing.drafts[CART].text.endswith("# Mine\n")


async def test_a_changed_timeout_says_where_the_run_went_and_an_unchanged_one_keeps_it(tab):
    await tab.run(auto_approve=True)
    log, saved = tab.page.log, tab.page.session.saving.id
    await tab.versions.change(timeout=log.project.timeout)
    assert tab.page.log is log
    await tab.versions.change(timeout=3)
    assert (tab.page.log.files, "is kept in History" in tab.said) == (log.files, True)
    assert [notice.offers[0].value for notice in tab.page.notices.current] == [saved]


async def test_a_race_outlasts_a_reload_and_its_sides_download_under_their_own_names(tab):
    await tab.page.start_race(MOCKS, in_turns=False)
    await tab.go_on()
    await tab.reload()
    assert isinstance(tab.page.mode, Race)
    for side, session in tab.page.mode.sides.items():
        assert session.pending
        await session.set_auto_approve(True)
        await tab.go_on()
        tab.downloads.trace(side)
    assert list(tab.browser.downloads) == ["python-demo-A.trace.json", "python-demo-B.trace.json"]
    await tab.page.close()
    rows = await tab.runs()
    assert {(row.side, row.verdict) for row in rows} == {("A", "Verified"), ("B", "Verified")}
    await tab.loader.new_project("python")
    await tab.loader.open_race(rows[0].race)
    assert (tab.page.project.name, type(tab.page.mode)) == ("python-demo", Race)


async def test_a_pending_run_does_not_replace_run_another_model_unasked(tab):
    await tab.run()
    tab.configure(choice=MOCKS["B"])
    assert "This run keeps mock (scripted)" in tab.said
    await tab.reload()
    assert "Settings now has batch mock" in tab.said
    await tab.approve()
    log = tab.page.log
    assert (log.steps, log.ended.status, len(log.changes)) == (4, "error", 1)
    await tab.page.resume()
    await tab.go_on()
    (row,) = await tab.runs()
    assert row.state.startswith("mock (scripted) then batch mock (scripted), ")


async def test_history_marks_a_fork_opens_no_copy_of_the_open_run_and_undoes_a_delete(tab):
    await tab.run(auto_approve=True)
    await tab.page.replay()
    tab.page.mode.jump_to_step(2)
    await tab.versions.fork()
    assert "This is a fork" in tab.said
    await tab.page.resume()
    await tab.go_on()
    assert "This is a fork" not in tab.said
    fork, first = await tab.runs()
    assert [(row.forked_at, tab.history.is_open(row.id)) for row in (fork, first)] == [
        (2, True),
        (None, False),
    ]
    log = tab.page.log
    await tab.loader.open_saved(fork.id)
    assert tab.page.log is log
    for row in fork, first:
        await tab.history.delete(row.id)
    assert (await tab.runs(), tab.page.log.agent, tab.page.log.files) == ([], None, log.files)
    for _ in range(2):
        await tab.history.undo()
    assert [(row.pieces, tab.history.is_open(row.id)) for row in await tab.runs()] == [
        (fork.pieces, False),
        (first.pieces, False),
    ]


async def test_a_fork_leaves_a_review_of_the_original_waiting_and_says_if_it_stopped_a_step(tab):
    await tab.run()
    type_for_the_review(tab)
    for says in "the original is unchanged", "the original has been stopped":
        await tab.page.replay()
        tab.page.mode.jump_to_step(1)
        await tab.versions.fork()
        assert says in tab.said
        await tab.page.resume()
        await tab.settle()
    *_, stopped, original = await tab.runs()
    assert (stopped.state.endswith("stopped"), original.state.endswith("waiting for review")) == (True, True)
    await tab.loader.open_saved(original.id)
    await tab.settle()
    assert (tab.page.session.pending.amending, tab.page.session.drafts.note) == (True, "My note")


async def test_a_reload_says_that_it_interrupted_a_run_or_closed_a_trace(tab):
    await tab.page.run()
    await tab.reload()
    assert "This run was interrupted after 1 step" in tab.said
    await tab.page.resume()
    await tab.go_on()
    assert "interrupted" not in tab.said
    await tab.loader.load_trace("run.json", dump_trace(tab.page.log).encode())
    await tab.reload()
    assert tab.said.startswith("The reload closed the trace of python-demo")


async def test_reset_after_a_shuffle_says_so_and_offers_the_shuffled_bugs(tab):
    await tab.loader.shuffle()
    shuffled = tab.page.log.files
    await tab.versions.reset()
    (notice,) = tab.page.notices.current
    assert (tab.page.project.link, "in place of seed 1" in notice.text) == (Link(), True)
    await tab.loader.restore_shuffle(notice.offers[0].value)
    assert (tab.page.log.files, tab.said) == (shuffled, "")


async def test_what_was_skipped_is_named_outlasts_a_reload_and_can_be_included_when_added_again(tab):
    secret = picked(".env", b"TOKEN=1")
    await tab.importer.open([picked("calc.py", b""), secret])
    assert "and skipped 1: .env." in tab.said
    await tab.reload()
    assert (tab.page.project.skipped, tab.page.project.includable) == ({".env": "SECRET"}, {})
    await tab.importer.add([secret])
    assert ".env" not in tab.page.log.files
    await tab.page.project.includable[".env"]()
    assert (tab.page.log.files[".env"], tab.page.project.skipped) == (b"TOKEN=1", {})
    assert tab.page.log.files == tab.page.project.original, "It is no part of the patch."


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("", "no path yet"),
        ("pkg/", "pkg/ is a folder"),
        ("pkg\\", "is a folder"),
        ("pkg/..", "is a folder"),
        ("a\tb", "control character"),
        ("src", "clashes with an existing"),
        (" ./src/cart.py ", "exists already"),
        ("/home/me/a.py", "outside the project"),
    ],
)
async def test_a_bad_path_is_explained_to_a_person_and_the_text_stays(tab, path, problem):
    tab.editing.create()
    draft = tab.editing.drafts[NEW_FILE]
    draft.path, draft.text = path, "x = 1"
    with pytest.raises(ValueError, match=problem) as raised:
        await tab.editing.save()
    assert ("list_files" in str(raised.value), tab.editing.drafts) == (False, {NEW_FILE: draft})
    tab.page.notices.report(raised.value)
    draft.path = "pkg/a.py"
    await tab.editing.save()
    assert (tab.page.log.files["pkg/a.py"], tab.said) == (b"x = 1", "")


async def test_a_test_that_the_project_leaves_out_is_named(tab):
    await tab.importer.add(
        [picked("test_mine.py", b"def test_mine(): pass"), picked("mine.py", b"def test_it(): 1")]
    )
    await tab.settle()
    log = tab.page.log
    left_out, in_source = misplaced_tests(log.tests, log.project, tab.page.project.original)
    assert ("No test ran from test_mine.py" in left_out, "tests in mine.py" in in_source) == (True, True)


async def test_a_second_patch_offers_what_is_new_which_applies_after_the_first(tab, tmp_path):
    folder = written(tmp_path, tab.page.log.files)
    for line, name in ("# One\n", "python-demo.patch"), ("# Two\n", "python-demo-new.patch"):
        tab.type_in(CART, line)
        await tab.editing.save()
        tab.downloads.patch()
        assert "every change since the project was opened" in tab.said
        tab.downloads.increment()
        subprocess.run(["git", "apply"], input=tab.browser.downloads[name], cwd=folder, check=True)
    assert (folder / CART).read_bytes() == tab.page.log.files[CART]


async def test_a_new_project_opens_in_the_editor_with_nothing_of_the_demo(tab):
    await tab.loader.new_project("python")
    log = tab.page.log
    assert (list(log.files), list(tab.editing.drafts)) == (["main.py", "test_main.py"], ["main.py"])
    assert (log.project.demo, len(log.project.hidden_tests), type(tab.page.mode)) == ("", 0, Live)
    assert not any(isinstance(event, ev.AgentStarted) for event in log.events)


async def test_to_raise_the_budget_after_continue_gives_more(tab):
    tab.configure(budget="2,000")
    await tab.run()
    await tab.page.resume()
    await tab.settle()
    before = tab.page.log.limits.budget
    tab.configure(budget="3,000")
    assert (before > 3000, tab.page.log.limits.budget) == (True, before + 1000)


async def test_an_editor_that_is_saved_and_left_open_stays_while_the_agent_goes_on(tab):
    await tab.run()
    tab.type_in("src/slugify.py", "# Mine\n")
    await tab.editing.save(stay=True)
    await tab.approve()
    assert (tab.page.place.path, list(tab.editing.drafts)) == ("src/slugify.py", ["src/slugify.py"])


async def test_stop_over_a_race_leaves_the_review_behind_it(tab):
    await tab.run()
    await tab.page.start_race(MOCKS, in_turns=True)
    await tab.page.stop()
    assert (tab.page.mode.running, bool(tab.page.session.pending)) == (False, True)
