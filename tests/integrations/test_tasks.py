"""From a folder to tasks. No sandbox is needed."""

import shutil

import pytest

import pocket_agent as pa
from pocket_agent import load_task
from pocket_agent.cli.eval import parse_seeds
from pocket_agent.integrations import pool
from pocket_agent.integrations.inspect import read_tasks
from tests.integrations.helpers import task

SETTINGS = 'task = "Add caf\xe9"\nmode = "feature"\nrequirements = ["six"]\ntest_paths = ["tests"]\n'


def ids(folder):
    return [sample.id for sample in read_tasks(folder)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_editors_save_them_and_no_tool_sees_them_or_the_hidden_tests(tmp_path, encoding):
    saved = SETTINGS.replace("\n", "\r\n").encode(encoding)
    found = load_task(str(task(tmp_path, {"task.toml": saved, "hidden_tests/test_more.py": "pass"})))
    assert (found.task, found.mode, found.project.requirements) == ("Add caf\xe9", "feature", ("six",))
    assert list(found.project.files) == ["calc.py", "tests/test_calc.py"]
    assert (list(found.project.hidden_tests), found.project.test_paths) == (
        ["hidden_tests/test_more.py"],
        ("tests",),
    )


def test_any_tests_can_be_hidden_and_git_need_not_know_of_them(tmp_path):
    task(tmp_path, {".gitignore": "hidden_tests\ntask.toml\n.gitignore"})
    task(tmp_path, {"task.toml": "hidden_tests = '.\\tests\\test_calc.py'\ntest_paths = 'tests/test_b.py'"})
    project = load_task(str(task(tmp_path, {"tests/test_b.py": "", "hidden_tests/test_c.py": ""}))).project
    assert (list(project.hidden_tests), list(project.files)) == (
        ["hidden_tests/test_c.py", "tests/test_calc.py"],
        ["calc.py", "tests/test_b.py"],
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"task.toml": "task = Fix it"}, "not valid TOML.*line 1"),
        ({"task.toml": 'task = "caf\xe9"'.encode("cp1252")}, "Save it as UTF-8"),
        ({"task.toml": "tests = []"}, "no setting 'tests'. It can have: .*test_paths"),
        ({"task.toml": "mode = 'repair'"}, "Give fix, feature or refactor"),
        ({"task.toml": "mode = 'Feature'"}, "has no task"),
        ({"task.toml": "requirements = [1]"}, "Give a list of strings"),
        ({"task.toml": "timeout = nan"}, "The timeout is nan"),
        ({"task.toml": "test_paths = ['gone']"}, "gone names nothing"),
        ({"task.toml": "hidden_tests = ['gone']"}, "'gone', which is not in the project"),
        ({"task.toml": "hidden_tests = ['tests']\ntest_paths = ['tests/test_calc.py']"}, "is hidden"),
    ],
)
def test_a_task_that_cannot_be_loaded_says_why_and_is_still_a_sample(tmp_path, files, message):
    with pytest.raises(pa.InputError, match=message):
        load_task(str(task(tmp_path / "shop", files)))
    assert len(read_tasks(tmp_path)) == 1


def test_an_id_follows_the_content_of_its_task_and_not_its_place(tmp_path):
    task(tmp_path / "one" / "a"), task(tmp_path / "one" / "b"), task(tmp_path / "one" / ".git")
    task(tmp_path / "one" / "logs", {"earlier.eval": ""})
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    shutil.make_archive(tmp_path / "two" / "c", "zip", tmp_path / "one", "a")
    task(tmp_path / "two" / "b", {"hidden_tests/test_more.py": ""})
    (a, b), (same, changed, archive) = ids(tmp_path / "one"), ids(tmp_path / "two")
    assert a == same and b != changed and archive.startswith("c.zip-")


def test_a_folder_that_holds_no_tasks_is_refused(tmp_path):
    for folder, message in (tmp_path, "holds no project"), (tmp_path / "gone", "could not be read"):
        with pytest.raises(pa.InputError, match=message):
            read_tasks(folder)
    with pytest.raises(pa.InputError, match="looks like one project"):
        read_tasks(task(tmp_path))
    assert len(read_tasks(task(tmp_path, {"task.toml": ""}))) == 1
    with pytest.raises(pa.InputError, match="Seeds pick the bugs of a demo"):
        read_tasks(tmp_path, [1])


def test_seeds_are_a_range_as_people_type_it():
    assert parse_seeds("1-3") == parse_seeds("1..3") == parse_seeds("1, 2 \u2013 3") == [1, 2, 3]
    assert [sample.metadata["seed"] for sample in read_tasks("demo:python", [0, 5, 0])] == [0, 5]
    for wrong in "", "3-1", "-1", "a", "1-99999999":
        with pytest.raises(pa.InputError, match="Give a range such as 1-20"):
            parse_seeds(wrong)


@pytest.mark.parametrize(("cores", "gigabytes", "browsers"), [(16, 64, 8), (16, 3.5, 3), (1, 0.2, 1)])
def test_the_machine_bounds_the_browsers(monkeypatch, cores, gigabytes, browsers):
    memory = pool.psutil.virtual_memory()._replace(available=int(gigabytes * 2**30))
    monkeypatch.setattr(pool.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(pool.os, "sched_getaffinity", lambda _: range(cores), raising=False)
    assert pool.room_for_browsers() == browsers
