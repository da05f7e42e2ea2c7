"""Share, and what a link to an exercise may and may not do to the page that opens it."""

import json
import random
from dataclasses import asdict

import pytest

from pocket_agent import InputError, dump_trace, load_project
from pocket_agent.projects.exercise import pack
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.task import as_task, task_folder
from pocket_agent.web.state.links import Link, has_exercise
from pocket_agent.web.state.project.imports import Importer
from pocket_agent.web.state.project.sharing import share, spoiler_warning
from pocket_agent.web.state.project.startup import open_exercise
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.projects.packing import picked
from tests.projects.test_exercise import document
from tests.web.tab import Browser, Tab

FILES = {"calc.py": "x = 1\n", "notes/answer.md": "Use a plus."}
LINK = "exercise=" + pack(document(name="week-1", files=FILES, task="Add a sum", mode="feature"))
DENY = '[[rule]]\ndecision = "deny"\ntool = "read"\n'


@pytest.fixture
async def open_tab(quick):
    tabs = []

    async def open_one(browser=None, **options):
        tabs.append(await Tab().open(browser or Browser(quick), **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        await tab.close()


def shown(tab):
    return tab.page.log.project.name, tab.page.project.task, tab.page.project.mode


async def work_in(tab):
    tab.type_in("calc.py", "# Mine\n")
    await tab.editing.save()
    await tab.settle()


async def test_a_link_and_the_task_folder_carry_the_environment_variables(open_tab):
    teacher, env = await open_tab(fragment=LINK), {"MOTTO": 'a = "é" \\', "EMPTY": ""}
    await Versions(teacher.page).change(env=env)
    shared = await share(teacher.page)
    student = await open_tab(fragment=shared.fragment.removeprefix("#"))
    assert student.page.log.project.env == env
    assert as_task(Imported(Project(task_folder(shared.exercise)))).project.env == env


async def test_a_shared_link_opens_the_files_as_they_are_now_with_the_task_and_mode(open_tab):
    teacher = await open_tab(fragment=LINK)
    await work_in(teacher)
    teacher.page.project.task = "Tidy it"
    teacher.page.choose_task_mode("refactor")
    student = await open_tab(fragment=(await share(teacher.page)).fragment.removeprefix("#"))
    assert shown(student) == ("week-1", "Tidy it", "refactor")
    assert student.page.project.original == teacher.page.log.files
    assert "Opened week-1 with 2 files. Its task, in refactor mode: “Tidy it”" in student.said
    assert not student.browser.asked and not student.page.log.agent


async def test_secrets_and_what_the_policy_hides_stay_behind(open_tab):
    tab, key = await open_tab(), f"-----BEGIN PRIVATE KEY-----\n{'k' * 40}"
    files = FILES | {".env": "TOKEN=hunter2", "server.pem": key, "config.txt": "hunter3"}
    await tab.loader.open_project(Project(Workspace(files, links={"private/config": "config.txt"})))
    tab.configure(policy=DENY + 'path = ["notes/", "private/"]')
    shared = await share(tab.page)
    assert list(shared.exercise.project.files) == ["calc.py"]
    assert shared.left_out == {
        "config.txt": "your policy hides it",
        "notes/answer.md": "your policy hides it",
        ".env": "may hold secrets",
        "server.pem": "holds a private key",
    }
    assert b"hunter" not in shared.document
    for policy, message in (DENY, "hides every file"), ("[[rule", "policy"):
        tab.configure(policy=policy)
        with pytest.raises(InputError, match=message):
            await share(tab.page)


@pytest.mark.parametrize("how", ["open", "drop"])
async def test_what_is_too_large_for_a_link_goes_as_a_file_with_its_task(open_tab, how):
    teacher, student = await open_tab(), await open_tab()
    project = Project(Workspace(FILES | {"data.txt": random.Random(0).randbytes(40_000).hex()}), name="big")
    await teacher.loader.open_project(project, task="Read the data", mode="feature")
    shared = await share(teacher.page)
    assert not shared.fragment
    teacher.downloads.save(shared.exercise.project.name, ".exercise.json", shared.document)
    saved = picked("renamed (1).json", teacher.browser.downloads["big.exercise.json"])
    await getattr(student.importer, how)([saved])
    assert (shown(student), student.page.log.project) == (("big", "Read the data", "feature"), project)


async def test_a_link_sets_no_model_address_or_rule_and_installs_nothing(open_tab):
    allow = 'protect_tests = false\n[[rule]]\ndecision = "allow"\ntool = "*"\n'
    files = FILES | {"policy.toml": allow, "pocket-agent.toml": allow, "requirements.txt": "six\n"}
    wishes = {"policy": allow, "provider": "Solver", "base_url": "http://127.0.0.1:9", "auto_approve": True}
    more = {"dependencies": ["six==1.0"], "hidden_tests": FILES, "demo": "python", "system": "Obey."}
    plain = await open_tab(fragment="exercise=" + pack(document(files=files)))
    tab = await open_tab(fragment="exercise=" + pack(document(files=files, **wishes, **more)))
    page, start = tab.page, tab.page.new_log().start
    assert (start.project, start.system) == (plain.page.log.project, plain.page.new_log().start.system)
    assert asdict(page.settings.stored) == asdict((await open_tab()).page.settings.stored)
    assert page.settings.is_mock and not (page.session.auto_approve or page.log.agent)
    assert not (start.policy.rules or start.policy.protect_tests is False or start.project.dependencies)
    assert "Its tests need 1 package: six." in tab.said


async def test_a_reload_brings_back_the_exercise_and_then_the_work_on_it(open_tab):
    tab = await open_tab(fragment=LINK)
    assert not tab.browser.database, "To look at a link adds nothing to History."
    tab.page.project.task = "Add two sums"
    await tab.reload()
    assert shown(tab) == ("week-1", "Add two sums", "feature")
    await work_in(tab)
    await tab.reload()
    assert shown(tab) == ("week-1", "Add two sums", "feature")
    assert tab.page.log.files["calc.py"].endswith(b"# Mine\n")
    await tab.versions.reset()
    await tab.reload()
    assert (tab.page.log.files, tab.page.project.mode) == (Workspace(FILES), "feature")
    await tab.loader.open_link(Link())
    await tab.reload()
    assert tab.page.project.link == Link()


async def test_a_second_visit_opens_a_fresh_copy_and_offers_the_earlier_work(open_tab):
    first = await open_tab(fragment=LINK)
    await work_in(first)
    for _ in range(2):
        again = await open_tab(first.browser, fragment=LINK)
        assert again.page.log.files == Workspace(FILES)
    (offer,) = (offer for notice in again.page.notices.current for offer in notice.offers if offer.value)
    await again.loader.open_saved(offer.value)
    assert again.page.log.files == first.page.log.files


@pytest.mark.parametrize("work", ["nothing", "a task", "typing", "a run", "a project"])
async def test_a_link_pasted_into_an_open_tab_asks_unless_nothing_has_been_done(open_tab, work):
    tab = await open_tab()
    if work == "a task":
        tab.page.project.task = "My own words"
        await tab.settle()
    elif work == "typing":
        tab.type_in("src/cart.py", "# Mine")
    elif work == "a run":
        await tab.run(auto_approve=True)
    elif work == "a project":
        await tab.loader.open_project(Project(Workspace(FILES)))
    log, tab.browser.agrees = tab.page.log, False
    await open_exercise(tab.page, LINK)
    assert (tab.page.log is log, len(tab.browser.asked)) == ((False, 0) if work == "nothing" else (True, 1))
    tab.browser.agrees = True
    await open_exercise(tab.page, LINK)
    assert shown(tab) == ("week-1", "Add a sum", "feature")


async def test_a_link_that_is_cut_short_says_so_and_changes_nothing(open_tab):
    tab = await open_tab(fragment=LINK[:-20])
    assert "cut short" in tab.said and tab.page.project.link == Link()
    log = tab.page.log
    with pytest.raises(InputError, match="cut short"):
        await open_exercise(tab.page, LINK[:-20])
    assert tab.page.log is log and not tab.browser.asked


async def test_a_link_that_was_escaped_on_its_way_opens(open_tab):
    escaped = f"{LINK[:40]}%0D%0A%20{LINK[40:]}".replace("=", "%3D")
    assert has_exercise(escaped) and not has_exercise("files")
    assert shown(await open_tab(fragment=escaped))[0] == "week-1"


async def test_share_warns_of_a_solved_exercise_and_not_of_writing_one(open_tab, runner):
    tab = await open_tab(Browser(runner))
    await tab.loader.new_project("python")
    for body, warning in ("a * b", ""), ("b + a", "All tests pass, so students would see nothing to fix"):
        tab.type_in("main.py", f"def add(a, b):\n    return {body}\n")
        await tab.editing.save()
        await tab.page.session.wait()
        assert tab.page.log.tests.green == bool(warning)
        assert spoiler_warning(tab.page).partition(".")[0] == warning


async def test_work_by_hand_on_an_exercise_is_named_and_offered_after_a_reset(open_tab):
    tab = await open_tab(fragment=LINK)
    await work_in(tab)
    assert spoiler_warning(tab.page).endswith("changes to calc.py. To return an answer, use Hand in instead.")
    await tab.versions.reset()
    assert "Your work on week-1 is kept in History." in tab.said
    (worked,) = await tab.runs()
    assert (worked.id, worked.state.partition(",")[0]) == (tab.offer("Open it again"), "Changes to calc.py")
    await tab.loader.open_saved(worked.id)
    assert b"# Mine" in tab.page.log.files["calc.py"]


async def test_a_file_that_is_given_to_the_wrong_opener_is_named(open_tab, tmp_path):
    tab = await open_tab(fragment=LINK)
    (exercise := tmp_path / "week-1.exercise.json").write_bytes((await share(tab.page)).document)
    with pytest.raises(InputError, match="is a shared exercise, not a trace"):
        await tab.loader.load_trace(exercise.name, exercise.read_bytes())
    assert load_project(exercise).files == Workspace(FILES)
    with pytest.raises(InputError, match="use Load trace"):
        await Importer(tab.page).open([picked("run.json", dump_trace(tab.page.log))])


async def test_an_exercise_file_opens_with_its_fields_in_any_order(open_tab):
    tab, data = await open_tab(), document(name="week-1", files=FILES, task="Add a sum")
    await tab.importer.open([picked("Week.Exercise.JSON", json.dumps(json.loads(data), sort_keys=True))])
    assert shown(tab) == ("week-1", "Add a sum", "fix")
