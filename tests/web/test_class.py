"""Hidden tests, Check my work and Hand in."""

import io
import zipfile

import pytest

from pocket_agent import InputError, load_task, load_trace
from pocket_agent.projects.exercise import pack, unpack
from pocket_agent.projects.hand_in import read_hand_in
from pocket_agent.web.state.project.handing_in import hand_in
from pocket_agent.web.state.project.sharing import share
from pocket_agent.workspace.files import Workspace
from tests.cli.test_verify import HIDDEN
from tests.engine import CALC, FIXED, TESTS
from tests.projects.packing import picked, zipped
from tests.projects.test_exercise import document
from tests.projects.test_patches import FILES
from tests.warm_runner import warm
from tests.web.tab import Browser
from tests.web.test_sharing import open_tab as open_tab

(MORE,) = HIDDEN.values()
LINK = "exercise=" + pack(document(name="week 1", files=FILES))


async def save(tab, path, text):
    await tab.editing.change(lambda files: files.overlaid(Workspace({path: text})))
    await tab.page.session.wait()
    await tab.settle()


async def check(tab):
    await tab.page.check()
    await tab.page.session.wait()
    return tab.page.session.judge.report()


async def test_a_hidden_test_is_in_the_task_folder_alone_and_is_never_lost(open_tab, tmp_path):
    tab, path = await open_tab(), "tests/test_more.py"
    await tab.importer.open([picked("shop.zip", zipped(FILES | {path: "# Old"}))])
    await save(tab, path, MORE)
    tab.editing.select("calc.py")
    with pytest.raises(InputError, match="Select a test file first"):
        await tab.versions.hide_test()
    tab.editing.select(path)
    await tab.versions.hide_test()
    await save(tab, "calc.py", FIXED)
    await tab.reload()
    await tab.versions.reset()
    assert tab.page.log.files == tab.page.shown_original == Workspace(FILES)
    assert not tab.page.new_log().start.opened
    with pytest.raises(InputError, match="is a hidden test"):
        await save(tab, path, "")

    shared = await share(tab.page)
    assert b"test_more" not in unpack(shared.fragment.partition("=")[2])
    tab.downloads.task_folder(shared.exercise)
    (tmp_path / "t.zip").write_bytes(tab.browser.downloads.pop("shop.task.zip"))
    project = load_task(tmp_path / "t.zip").project
    assert (project.files, project.hidden_tests) == (Workspace(FILES), Workspace({path: MORE}))
    await tab.history.download(tab.page.saving.id)
    assert f"shop/{path}" in zipfile.ZipFile(io.BytesIO(tab.browser.downloads["shop.task.zip"])).namelist()

    await tab.versions.show_test(path)
    tab.downloads.patch()
    assert b"-# Old" in tab.browser.downloads["shop.patch"] and not tab.page.log.project.hidden_tests


async def test_check_my_work_judges_a_task_folder_as_the_commands_do(open_tab, runner):
    tab, settings = await open_tab(Browser(warm(runner))), "task = 'Mend add'\naccept = ['tests_changed']"
    await tab.importer.open([picked("shop.zip", zipped(FILES | HIDDEN | {"task.toml": settings}))])
    assert (tab.page.log.files, tab.page.project.task) == (Workspace(FILES), "Mend add")
    await save(tab, "calc.py", CALC.replace("a - b", "5"))
    assert tab.page.log.tests.green and (await check(tab)).verdict == "Not verified: hidden tests fail"
    await save(tab, "calc.py", FIXED)
    assert not tab.page.session.judge
    await save(tab, "tests/test_calc.py", TESTS.replace("== 8", "!= 0"))
    await tab.reload()
    assert (await check(tab)).verified and "exercise" not in tab.page.controls
    tab.page.choose_task_mode("feature")
    assert not tab.page.judge


async def test_a_test_stays_hidden_through_an_earlier_run_and_by_its_folder(open_tab):
    tab, path = await open_tab(), "tests/test_more.py"
    await tab.importer.open([picked("shop.zip", zipped(FILES | {path: MORE}))])
    await tab.run(auto_approve=True)
    (earlier,) = await tab.runs()
    tab.editing.select(path)
    await tab.versions.hide_test()
    await tab.loader.open_saved(earlier.id)
    await save(tab, "hidden_tests/test_new.py", "")
    await tab.reload()
    for project in (await share(tab.page)).exercise.project, tab.page.new_log().project:
        assert (project.files, [*project.hidden_tests]) == (
            Workspace(FILES),
            ["hidden_tests/test_new.py", path],
        )


async def test_a_project_that_is_written_here_is_checked_against_its_last_test(open_tab, runner):
    tab = await open_tab(Browser(warm(runner)))
    await tab.loader.new_project("python")
    await tab.editing.change(lambda _: Workspace(FILES))
    await save(tab, "calc.py", FIXED)
    assert (await check(tab)).verdict == "Verified"


async def test_a_hand_in_holds_the_changes_the_runs_and_who_made_the_edits(open_tab, runner):
    tab = await open_tab(Browser(warm(runner)), fragment=LINK)
    with pytest.raises(InputError, match="Type your name"):
        await hand_in(tab.page, " ")
    tab.editing.select("tests/test_calc.py")
    with pytest.raises(InputError, match="tests of an exercise are given"):
        await tab.versions.hide_test()

    async def handed_in():
        await hand_in(tab.page, "Zo\xeb  O'Neil")
        return read_hand_in(tab.browser.downloads["Zo\xeb-O-Neil-week-1.hand-in.json"])

    tab.page.use_solver()
    tab.page.pace.set_speed("fast")
    await tab.run(auto_approve=True)
    await tab.page.session.wait()
    await tab.versions.change(timeout=5)
    await save(tab, ".env", "KEY=8675309")
    await tab.reload()
    found = await handed_in()
    assert (found.name, found.changes, found.made_by) == (
        "Zo\xeb O'Neil",
        {"calc.py": FIXED.encode()},
        ["the Solver"],
    )
    assert "It leaves out .env" in tab.said and load_trace(*found.runs).ended.status == "finished"

    await save(tab, "calc.py", f"{FIXED}# Mine\n")
    assert (await handed_in()).made_by == ["the Solver", "by hand"]
    await tab.versions.reset()
    await save(tab, "calc.py", FIXED.replace("a + b", "b + a"))
    assert (await handed_in()).made_by == ["by hand"]
    await tab.loader.load_trace("it", *tab.browser.downloads.values())
    assert tab.page.mode.record.agent.model == "solver (search)"
