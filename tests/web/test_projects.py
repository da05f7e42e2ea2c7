"""A project outlives its runs, other tabs, a crash and a full store."""

import io
import json
import subprocess
import zipfile
from functools import partial

import pytest

import pocket_agent as pa
from pocket_agent.demos.examples import EXAMPLES
from pocket_agent.projects.exercise import dump_exercise, import_exercise, pack
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.project.sharing import share
from pocket_agent.web.state.run.drafts import NEW_FILE
from pocket_agent.web.state.saved.records import LATEST_WRITE, MAX_DEMOS, MAX_RUNS
from tests.projects.packing import picked, written
from tests.projects.test_exercise import document
from tests.traces.recording import RELEASE_2
from tests.web.tab import MOCKS, Browser, Tab

CALC = {
    "src/calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from src.calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
REAL_MODEL = {"provider": "OpenAI-compatible", "base_url": "http://127.0.0.1:9/v1", "model": "real"}


@pytest.fixture
async def open_tab(quick):
    tabs = []

    async def open_one(beside=None, **options):
        tabs.append(await Tab().open(Browser(quick, beside and beside.browser), **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        await tab.close()


@pytest.fixture
async def tab(open_tab):
    """With a project that was written here."""
    tab = await open_tab()
    await tab.loader.new_project("python")
    await tab.write("main.py", "# Mine\n")
    return tab


def main(tab):
    return tab.page.log.files.text("main.py")


async def names(tab):
    return [each.project and each.project.name for each in await tab.history.projects()]


def unwritten(browser):
    return [name for name in browser.storage.names(LATEST_WRITE) if browser.storage[name].startswith("{")]


async def create(tab, path, text):
    tab.editing.create()
    draft = tab.editing.drafts[NEW_FILE]
    draft.path, draft.text = path, text
    await tab.editing.save()
    await tab.settle()


async def test_no_number_of_demos_or_runs_deletes_a_project(tab):
    mine = tab.page.saving.id
    for _ in range(MAX_RUNS + 1):
        await tab.run(auto_approve=True)
    assert "has deleted “Fix the failing tests” of my-project. Its files are kept." in tab.said
    for seed in range(MAX_DEMOS + 2):
        await tab.loader.open_link(Link(seed=seed))
        if not seed:
            await tab.write("src/cart.py", "# Mine too\n")
        await tab.run()
    found = await tab.history.projects()
    assert [each.project.is_kept for each in found] == [False] * MAX_DEMOS + [True, True]
    assert [len(each.runs) for each in found[-2:]] == [1, MAX_RUNS]
    await tab.loader.open_saved(mine)
    assert (main(tab).endswith("# Mine\n"), tab.browser.database.is_persistent) == (True, True)


async def test_the_newest_run_with_each_task_stays_and_a_later_edit_leaves_its_verdict(open_tab):
    tab = await open_tab()
    tab.page.project.task = "Fix the cart, and the rest"
    await tab.run(auto_approve=True)
    await tab.write("CHANGELOG.md", "Fixed.\n")
    tab.page.project.task = pa.DEFAULT_TASK
    for _ in range(MAX_RUNS + 1):
        await tab.run(auto_approve=True)
    *newer, oldest = await tab.runs()
    assert (len(newer), oldest.title) == (MAX_RUNS, "Fix the cart, and the rest")
    assert oldest.verdict == "Verified, then changed by hand"


async def test_each_new_project_gets_a_name_of_its_own(tab):
    await tab.loader.new_project("javascript")
    assert await names(tab) == ["my-project-2", "my-project"]


async def test_the_work_that_reset_left_and_a_run_with_a_message_outlast_newer_runs(tab):
    await tab.run(auto_approve=True)
    tab.page.session.drafts.message = "Look again"
    await tab.page.resume()
    await tab.go_on()
    await tab.run(auto_approve=True)
    await tab.versions.reset()
    left = tab.offer("Open it again")
    for _ in range(MAX_RUNS + 1):
        await tab.run(auto_approve=True)
    assert (len(await tab.runs()), "Mine" in main(tab), tab.browser.asked) == (MAX_RUNS + 2, False, [])
    await tab.loader.open_saved(left)
    assert "Mine" in main(tab)


@pytest.mark.parametrize("is_full", [False, True])
async def test_a_tab_that_is_behind_goes_on_with_a_copy_and_says_so(tab, open_tab, is_full):
    second = await open_tab(beside=tab)
    tab.browser.database.is_full = is_full
    await second.write("main.py", "# Second\n")
    await second.close()
    await tab.run(auto_approve=True)
    assert "Another tab has changed my-project" in tab.said
    assert (tab.page.project.name, await names(tab)) == (
        "my-project (copy)",
        ["my-project (copy)", "my-project"],
    )
    assert [len(each.runs) for each in await tab.history.projects()] == [not is_full, 0]
    await tab.loader.open_saved(tab.offer("Open the other tab's version"))
    assert main(tab).endswith("# Mine\n# Second\n")


async def test_to_look_at_a_project_in_a_second_tab_makes_no_copy(tab, open_tab):
    await tab.run(auto_approve=True)
    await open_tab(beside=tab)
    await tab.write("main.py", "# More\n")
    assert (await names(tab), len(await tab.runs())) == (["my-project"], 1)


async def test_two_tabs_each_keep_what_they_typed(tab, open_tab):
    second = await open_tab(beside=tab)
    for each, text in (tab, "# First"), (second, "# Second"):
        each.type_in("main.py", text)
    for each, text in (tab, "# First"), (second, "# Second"):
        await each.reload()
        assert each.editing.drafts["main.py"].text.endswith(text)


async def test_undo_brings_a_file_back_after_a_change_of_scope_a_run_a_reset_and_a_reload(tab):
    await create(tab, "notes.txt", "Keep me")
    await tab.editing.delete()
    await tab.versions.set_aside("test_add")
    await tab.versions.change(dependencies=("six==1.17.0",))
    await tab.run(auto_approve=True)
    await tab.versions.reset()
    assert "kept in History" in tab.said
    await tab.reload()
    for _ in range(2):
        await tab.editing.undo()
    project = tab.page.log.project
    assert (project.files["notes.txt"], project.set_aside) == (b"Keep me", ("test_add",))
    for _ in range(2):
        await tab.editing.undo()
    assert (tab.page.log.files, "undo" in tab.page.controls) == (tab.page.project.original, False)


async def test_the_task_the_mode_and_the_name_come_back_in_a_new_tab_and_are_shared(tab):
    tab.page.project.task = "Add a product"
    tab.page.choose_task_mode("feature")
    tab.page.rename("Week 1")
    await tab.settle()
    await tab.kill_and_return()
    exercise = (await share(tab.page)).exercise
    assert (exercise.project.name, exercise.task, exercise.mode) == ("Week 1", "Add a product", "feature")


@pytest.mark.parametrize("was_full_from_the_start", [False, True])
async def test_a_save_outlasts_a_full_store_and_a_killed_tab_and_is_written_once_there_is_room(
    open_tab, was_full_from_the_start
):
    tab = await open_tab()
    database = tab.browser.database
    database.is_full = was_full_from_the_start
    await tab.loader.new_project("python")
    await tab.settle()
    database.is_full = True
    await tab.write("main.py", "# Mine\n")
    assert "storage is full, so runs are not being saved, though your files are" in tab.said
    await tab.kill_and_return()
    assert (main(tab).endswith("# Mine\n"), tab.page.may_leave) == (True, True)
    database.is_full = False
    await tab.reload()
    assert (unwritten(tab.browser), "full" in tab.said) == ([], False)
    await tab.kill_and_return()
    assert (main(tab).endswith("# Mine\n"), await names(tab)) == (True, ["my-project"])


async def test_what_no_storage_has_room_for_is_not_left_without_asking(tab):
    await tab.run(auto_approve=True)
    tab.browser.database.is_full, tab.browser.agrees = True, False
    await tab.importer.add([picked("big.txt", b"x" * 3_000_000)])
    await tab.settle()
    assert ("my-project is not being saved" in tab.said, tab.page.may_leave) == (True, False)
    await tab.loader.open_link(Link())
    await tab.versions.reset()
    assert (len(tab.browser.asked), "big.txt" in tab.page.log.files) == (2, True)
    tab.browser.database.is_full = False
    await tab.history.delete(tab.page.session.saving.id)
    await tab.settle()
    assert ("storage" in tab.said, tab.page.may_leave) == (False, True)


async def test_a_full_web_storage_leaves_the_saving_to_the_database(tab):
    storage = tab.browser.storage
    storage.set = lambda name, value: storage.update({name: value})  # It lasts as long as the page.
    for text in "# One\n", "# Two\n":
        await tab.write("main.py", text)
    storage.clear()
    await tab.reload()
    assert (main(tab).endswith("# One\n# Two\n"), await names(tab)) == (True, ["my-project"])


async def test_a_project_that_another_tab_deleted_is_saved_whole_at_the_next_key(tab, open_tab):
    await (await open_tab(beside=tab)).history.delete(tab.page.saving.id)
    tab.type_in("main.py", "# Typed")
    await tab.kill_and_return()
    assert tab.editing.drafts["main.py"].text.endswith("# Mine\n# Typed")


async def test_a_store_that_is_nearly_full_is_announced(tab):
    assert "full" not in tab.said
    tab.browser.database.share_used = 0.9
    await tab.run(auto_approve=True)
    assert "storage for this page is 90% full" in tab.said


async def test_to_delete_the_open_project_takes_its_runs_and_opens_the_demo(tab):
    await tab.run()
    await tab.history.delete(tab.page.saving.id)
    await tab.reload()
    assert (await names(tab), tab.page.project.link, tab.said) == ([], Link(), "")


async def test_a_closed_project_and_its_run_are_renamed_downloaded_deleted_and_brought_back(tab):
    await tab.run(auto_approve=True)
    tab.type_in("test_main.py", "# Half typed")
    mine, run = tab.page.saving.id, tab.page.session.saving.id
    await tab.loader.open_link(Link())
    for id, name in (mine, " Week 1 "), (run, "First try"):
        await tab.history.rename(id, name)
        await tab.history.download(id)
    with pytest.raises(pa.InputError, match="name is empty"):
        await tab.history.rename(mine, " ")
    archive, trace = tab.browser.downloads.values()
    assert zipfile.ZipFile(io.BytesIO(archive)).read("Week-1/main.py").endswith(b"# Mine\n")
    assert pa.load_trace(trace).ended.status == "finished"
    await tab.history.delete(mine)
    assert not tab.browser.database
    await tab.history.undo()
    await tab.loader.open_saved(mine)
    assert (tab.page.project.name, tab.page.session.saving.heading.label) == ("Week 1", "First try")
    assert tab.editing.drafts["test_main.py"].text.endswith("# Half typed")


@pytest.mark.parametrize("how", ["deleting the run", "a reset and Undo", "an Include"])
async def test_nothing_washes_an_agents_edit_out_of_what_the_next_run_is_compared_with(tab, how):
    before = tab.page.log.files
    await tab.run()
    tab.page.log.append(pa.FilesChanged(tuple(before.write("main.py", "").changes_since(before)), "edit"))
    if how == "deleting the run":
        await tab.history.delete(tab.page.session.saving.id)
    elif how == "an Include":
        await tab.importer.add([picked(".env", b"TOKEN=1")])
        await tab.page.session.wait()
        await tab.page.project.includable[".env"]()
    else:
        await tab.versions.reset()
        await tab.reload()
        await tab.editing.undo()
    await tab.reload()
    assert (tab.page.log.agent, main(tab), tab.page.new_log().start.opened) == (None, "", before)


@pytest.mark.parametrize(
    ("path", "text", "verdict"),
    [
        ("src/calc.py", "def add(a, b):\n    return a + b\n", "Verified"),
        ("tests/test_calc.py", "def test_add():\n    pass\n", "Unproven: the tests were changed"),
    ],
)
async def test_the_trace_of_a_run_after_work_by_hand_holds_that_work_and_judges_it(
    open_tab, path, text, verdict
):
    tab = await open_tab(fragment="exercise=" + pack(document(files=CALC)))
    tab.type_in(path, "")
    tab.editing.drafts[path].text = text
    await tab.editing.save()
    await tab.reload()
    await tab.run(auto_approve=True)
    log = pa.load_trace(pa.dump_trace(tab.page.log))
    assert [edit.path for edit in log.files.changes_since(log.start.opened)] == [path]
    assert pa.summarise(log).verdict.startswith(verdict)


@pytest.mark.parametrize("folder", ["", "site/"])
async def test_a_skipped_file_that_is_added_after_a_reload_is_in_its_place_and_not_in_the_patch(
    open_tab, tmp_path, folder
):
    tab, secret = await open_tab(), "PASSWORD = 'hunter2'\n"
    files = CALC | {".gitignore": "local_settings.py\n", f"{folder}local_settings.py": secret}
    await tab.importer.open([picked(path, data.encode()) for path, data in files.items()])
    await tab.run(auto_approve=True)
    earlier = tab.page.session.saving.id
    await tab.reload()
    with pytest.raises(pa.InputError, match="which import skipped"):
        await create(tab, f"{folder}local_settings.py", secret)
    for _ in range(2):
        await tab.importer.add([picked("local_settings.py", secret.encode())])
        await tab.write("src/calc.py", "# Mine\n")
        await tab.reload()
        assert (tab.page.log.files.keys(), tab.page.project.skipped) == (files.keys(), {})
        tab.downloads.patch()
        patch = tab.browser.downloads["project.patch"]
        assert b"hunter2" not in patch
        await tab.loader.open_saved(earlier)
    root = written(tmp_path, {path: data.encode() for path, data in files.items()})
    subprocess.run(["git", "apply"], input=patch, cwd=root, check=True)


async def test_a_skipped_folder_is_picked_again_and_a_namesake_is_asked_about(open_tab):
    tab = await open_tab()
    files = {
        ".gitignore": "instance/\nsite/config.py",
        "config.py": "",
        "instance/a.py": "",
        "site/config.py": "",
    }
    await tab.importer.open([picked(path, data.encode()) for path, data in files.items()])
    await tab.reload()
    await tab.importer.include_picked("instance/", [picked("instance (2)/a.py", b"secret")])
    await tab.importer.add([picked("config.py", b"secret")])
    assert tab.browser.asked[0].startswith("Which config.py is it?")
    now = tab.page.log.files
    assert (now, [path for path in now if now[path] == b"secret"]) == (
        tab.page.project.original,
        ["instance/a.py", "site/config.py"],
    )


async def test_an_included_fixture_with_the_name_of_litter_is_shared_too(open_tab):
    tab, files = await open_tab(), CALC | {"tests/.DS_Store": "a"}
    await tab.importer.open([picked(path, data.encode()) for path, data in files.items()])
    await tab.page.project.includable["tests/.DS_Store"]()
    shared = await share(tab.page)
    assert set((await import_exercise(dump_exercise(shared.exercise))).project.files) == set(files)


async def test_a_reset_of_a_demo_keeps_an_included_file_out_of_the_patch(open_tab):
    tab = await open_tab()
    await tab.importer.add([picked(".env", b"TOKEN=1")])
    await tab.page.project.includable[".env"]()
    await tab.versions.reset()
    assert ".env" in tab.page.log.files == tab.page.project.original


async def test_a_copy_leaves_the_original_its_runs(tab, open_tab):
    await tab.run(auto_approve=True)
    second, tab.page.project.task = await open_tab(beside=tab), "Another task"
    await tab.settle()
    await second.write("main.py", "# Second\n")
    await second.history.delete(second.page.saving.id)
    assert [run.id for run in await tab.runs()] == [tab.page.session.saving.id]


async def test_the_packages_that_an_older_run_replaces_can_be_got_back(tab):
    await tab.versions.reset()
    await tab.run(auto_approve=True)
    older = tab.page.session.saving.id
    await tab.versions.change(dependencies=("six==1.17.0",))
    await tab.loader.open_saved(older)
    await tab.loader.open_saved(tab.offer("Open it again"))
    assert tab.page.log.project.dependencies == ("six==1.17.0",)


async def test_versions_that_nothing_refers_to_do_not_pile_up(tab):
    for number in range(4):
        await tab.importer.add([picked("big.txt", b"%d" % number * 4_000_000)])
        await tab.editing.undo()
    await tab.reload()
    await tab.write("main.py", "# More\n")
    await tab.reload()
    assert (main(tab).endswith("# Mine\n# More\n"), len(str(tab.browser.database)) < 100_000) == (True, True)


async def test_a_task_that_shuffle_carries_along_keeps_only_the_demo_that_it_was_typed_in(open_tab):
    tab = await open_tab()
    tab.page.project.task = "My own words"
    for _ in range(2):
        await tab.settle()
        await tab.loader.shuffle()
    await tab.reload()
    kept = [each.project.is_kept for each in await tab.history.projects()]
    assert (tab.page.project.task, kept) == ("My own words", [False, False, True])


async def test_an_example_with_another_task_is_still_that_example_after_a_reload(open_tab):
    tab = await open_tab(query="example=loops")
    files, tab.page.project.task = tab.page.log.files, "Fix it"
    await tab.run(auto_approve=True)
    await tab.kill_and_return()
    assert "What to watch for" not in tab.said
    await tab.versions.reset()
    assert (tab.page.project.link, tab.page.log.files) == (Link(example="loops"), files)


@pytest.mark.parametrize(
    "example", [each for each in EXAMPLES if not each.provider], ids=lambda each: each.id
)
async def test_a_scripted_example_runs_on_the_mock_and_no_real_model_is_asked_to_misbehave(open_tab, example):
    tab = await open_tab()
    tab.configure(choice=REAL_MODEL)
    await tab.loader.open_link(Link(example=example.id))
    await tab.reload()
    await tab.run()
    assert (tab.page.log.agent.model, example.watch_for in tab.said) == ("mock (scripted)", True)
    await tab.page.stop()
    tab.page.settings.use_temporarily("")
    assert example.watch_for not in tab.said
    race = partial(tab.page.start_race, MOCKS | {"B": REAL_MODEL}, in_turns=False)
    for start in (tab.page.run, tab.page.resume, race) if example.misbehaves else ():
        with pytest.raises(pa.InputError, match="so it is not sent to real"):
            await start()


async def test_reset_drops_a_test_path_to_a_file_that_it_removes(tab):
    await create(tab, "test_mine.py", "def test_mine(): pass")
    await tab.versions.change(test_paths=("test_mine.py", "test_main.py"), set_aside=("test_mine.py",))
    await tab.versions.reset()
    project = tab.page.log.project
    assert (project.test_paths, project.set_aside) == (("test_main.py",), ())
    assert "Reset removed test_mine.py" in tab.said


def as_released(quick):
    stored, browser = json.loads((RELEASE_2 / "browser-projects.json").read_bytes()), Browser(quick)
    browser.storage.update({name.partition(":")[2]: text for name, text in stored["localStorage"].items()})
    for id, heading in stored["indexedDB"]["headings"]:
        pieces = {number: piece for (run, number), piece in stored["indexedDB"]["pieces"] if run == id}
        browser.database[id] = json.loads(heading), pieces
    return browser


@pytest.mark.parametrize("is_full", [False, True])
async def test_the_runs_that_the_release_saved_open_whole_under_their_projects(quick, is_full):
    browser = as_released(quick)
    events, browser.database.is_full = (
        {id: len(each[1]) - 1 for id, each in browser.database.items()},
        is_full,
    )
    tab = await Tab().open(browser)
    project = tab.page.project
    assert (project.name, project.task, project.skipped) == ("shop", "Mend the sum", {".env": "SECRET"})
    assert tab.page.log.files["src/calc.py"].endswith(b"a - b\r\n# After the reset.\r\n")
    assert tab.page.session.drafts.message == "Not sent yet"
    found = []
    for run in await tab.runs():
        await tab.loader.open_saved(run.id)
        found.append(str([dict(tab.page.log.files), tab.page.session.drafts]))
        assert len(tab.page.log.events) == events.pop(run.id)
    assert not events
    for words in "The first project", "The second project", "Typed, and not saved", "Before the reset":
        assert sum(words in each for each in found) == 1
    if is_full:
        await tab.write(path := next(iter(tab.page.log.files)), "# Since\n")
        await tab.history.projects()
        browser.database.is_full = False
        await tab.history.projects()
        await tab.reload()
        assert b"# Since" in tab.page.log.files[path]
    else:
        listed = sorted((each.project.name, len(each.runs)) for each in await tab.history.projects())
        assert listed == [("my-project", 1), ("my-project", 1), ("shop", 4)]
        assert not (browser.storage.names("drafts:") or unwritten(browser))
    await tab.close()
