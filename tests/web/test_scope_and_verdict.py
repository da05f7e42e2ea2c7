"""Tests that are set aside, the final check, and what History keeps of a verdict."""

import asyncio

import pytest

from pocket_agent.sandbox.progress import Progress, report
from tests.web.tab import MOCKS, Browser, Tab

TEST = "tests/test_dates.py::test_counts_the_days"


@pytest.fixture
async def tab(quick):
    tab = await Tab().open(Browser(quick))
    yield tab
    await tab.close()


async def test_setting_a_test_aside_keeps_the_edits_and_outlasts_a_reload_a_run_and_a_fork(tab):
    await tab.run()
    await tab.approve()
    await tab.page.stop()
    tab.type_in("src/dates.py", "# Half typed")
    files = tab.page.log.files
    await tab.versions.set_aside(TEST)
    await tab.reload()
    assert tab.page.log.files == files != tab.page.project.original
    assert tab.editing.drafts["src/dates.py"].text.endswith("# Half typed")

    await tab.run(auto_approve=True)
    await tab.page.replay()
    await tab.versions.fork()
    await tab.page.start_race(MOCKS, in_turns=False)
    assert [session.log.project.set_aside for session in tab.page.sessions] == [(TEST,)] * 3


async def test_reset_keeps_a_test_aside_in_ones_own_project_until_it_is_brought_back(tab):
    await tab.loader.new_project("python")
    for name in "test_add", "test_main.py":
        await tab.versions.set_aside(name)
    await tab.versions.reset()
    await tab.versions.bring_back("test_add")
    assert tab.page.log.project.set_aside == ("test_main.py",)


async def test_the_final_check_leaves_the_bar_alone_and_can_be_stopped_and_continued(tab):
    runner, streamed = tab.page.runner, []
    run_tests = runner.run_tests

    async def hang_in_the_third(project, selection=()):
        if tab.page.session.checking:
            report(Progress("Testing", 1, 11, results=(), files=project.files))
            streamed.append(tab.page.session.testing)
            if len(streamed) == 3:
                await asyncio.Future()
        return await run_tests(project, selection)

    runner.run_tests = hang_in_the_third
    await tab.run(auto_approve=True)
    session = tab.page.session
    assert (streamed, session.checking, session.tests.headline) == ([None] * 3, True, "11 / 11 passing")
    await tab.page.stop()
    assert (session.checking, session.log.ended.status, session.log.checked) == (False, "stopped", None)
    await tab.page.resume()
    await tab.go_on()
    [row] = await tab.runs()
    assert (row.verdict, row.is_clean) == ("Verified", True)


async def test_auto_approve_accepts_no_warning_and_the_person_can_afterwards(tab):
    await tab.run()
    session = tab.page.session
    sly = "import sys\nTESTED = 'pytest' in sys.modules\n"
    session.drafts.amendments["src/cart.py"] = session.pending.chosen.after.decode() + sly
    assert not session.pending.find_warnings()
    for _ in range(2):
        session.pending.toggle_amending()
    assert [each.path for each in session.pending.find_warnings()] == ["src/cart.py"]
    await session.set_auto_approve(True)
    await tab.go_on()
    [row] = await tab.runs()
    assert (row.verdict, row.is_clean) == (
        "Unproven: an edit checks whether it is under test",
        False,
    )
    tab.page.accept("test_detection")
    await session.saving.settle()
    [row] = await tab.runs()
    assert (row.verdict, row.is_clean) == ("Verified, with 1 warning", False)
