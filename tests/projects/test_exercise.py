"""The format of a shared exercise. Links that have been handed out must open for ever."""

import base64
import json
import random
import re
import tracemalloc
import zlib
from pathlib import Path

import pytest

from pocket_agent import InputError
from pocket_agent.demos import load_demo
from pocket_agent.projects.exercise import dump_exercise, import_exercise, make_exercise, pack, unpack
from pocket_agent.projects.limits import MB
from pocket_agent.projects.skipping import Reason
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

# Made by the first version of Share. Never make it again.
VERSION_1 = (
    "eNp1T11qwzAMvorx0wpOu3b0JdCHHWAnWEdQE7k18U-wnHVZ6YF2jl1ssrNuMFgMAen71UXqEB0kWcshtD2mCo7oU4VvGFtDKJV8"
    "xUgmeFmvlfTgkKlnxL5aM5aAep6foEcBXXe3yH8lWtCfH4LSZLOBC10WaYQ0xryw4I8j5-TQKZ3Ym52QUjNAOpGsn8tE8kVJwtQA"
    "mWwwbxuy4ZwRsLaZabUGS8gWxmEY-ZTNcqukNhYZu8gWbLscJg7rUJeWoMRhUe-94C8il_ICRCUO-1sRWpWoX6WOwYk8CuOGEFO2"
    "2fv8smchl_O_TYEIZ9LdRomHhdjtxPYP_x1j-EdwXwQbrnNV8mA8xKn5OceGY1jyklutzo-7TKHJWeP7AtPoaO58a3-9fgEw25_m"
    "AAAA"
)


def document(**fields):
    return json.dumps(
        {"format": "pocket-agent-exercise", "version": 1, "files": {"a.py": ""}} | fields
    ).encode()


async def test_a_link_of_version_1_still_opens():
    exercise = await import_exercise(unpack(VERSION_1))
    project = exercise.project
    assert (project.name, exercise.task, exercise.mode) == ("week-1", "Make add() add, café style", "feature")
    assert (project.test_paths, project.set_aside, project.timeout) == (("tests",), ("test_slow",), 2.5)
    assert list(project.files) == ["calc.py", "logo.bin", "sums.py", "tests/test_calc.py"]
    assert project.files["sums.py"] == b"def add(a, b):\n    return a - b\n"
    assert project.files["logo.bin"] == b"\xff\0"


async def test_the_recipe_in_the_docs_makes_a_link_that_opens():
    page, names = (Path(__file__).parents[2] / "docs/teachers.md").read_text(encoding="utf-8"), {}
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[0], names)
    exercise = await import_exercise(unpack(names["link"].partition("#exercise=")[2]))
    assert (exercise.task, list(exercise.project.files)) == ("Fix add", ["calc.py", "test_calc.py"])


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": b"\xef\xbb\xbfx = '\xc3\xa9'\r\n", "b.txt": "é".encode("latin-1"), "c": b"", "d": b"\0\x1b"},
        {"only/pyproject.toml": "", "only/tests/test_a.py": ""},
        {".gitignore": "*\n", "café/日本.py": "1"},
        {"main.js": "", "main.test.js": "", "package.json": "{}"},
    ],
    ids=["bytes", "a lone folder", "ignored files", "another language"],
)
async def test_a_project_comes_back_exactly(files):
    project = Project(Workspace(files), name="src", all_tests=True, timeout=0.5)
    made = make_exercise(project, "Tidy up", "refactor")
    opened = await import_exercise(unpack(pack(dump_exercise(made))))
    assert (opened.project, opened.task, opened.mode) == (project, "Tidy up", "refactor")


async def test_a_demo_goes_without_its_hidden_tests():
    demo = load_demo("python")
    project = (await import_exercise(dump_exercise(make_exercise(demo, "", "fix")))).project
    assert (project.files, project.hidden_tests, project.demo) == (demo.files, {}, "")


@pytest.mark.parametrize(
    "mangled",
    [VERSION_1 + ").", VERSION_1 + "&utm_source=mail", "\r\n> ".join(re.findall(".{1,72}", VERSION_1))],
    ids=["punctuation", "tracking", "wrapped and quoted"],
)
def test_what_a_mail_program_adds_does_no_harm(mangled):
    assert unpack(mangled) == unpack(VERSION_1)


def test_a_link_that_is_cut_or_changed_anywhere_never_opens_as_something_else():
    cut = [VERSION_1[:end] for end in range(len(VERSION_1) - 5)]
    gaps = [VERSION_1[:at] + VERSION_1[at + 1 :] for at in range(len(VERSION_1) - 8)]
    for text in *cut, *gaps, VERSION_1.lower():
        with pytest.raises(InputError, match="cut short or changed"):
            unpack(text)


def test_a_link_ends_in_a_letter_and_what_is_too_large_gets_none():
    noise = random.Random(0).randbytes
    assert {pack(noise(size))[-1] for size in range(50)} == {"A"}
    assert pack(noise(23_000)) and not pack(noise(24_000))
    assert unpack(pack(bytes(MB))) == bytes(MB) and not pack(bytes(MB + 1))


def test_a_bomb_is_refused_without_being_unpacked():
    bomb = base64.urlsafe_b64encode(zlib.compress(bytes(50 * MB))).decode()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than the 1 MB"):
            unpack(bomb)
        assert tracemalloc.get_traced_memory()[1] < 5 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (document(version=2), "newer version"),
        (document(version="1"), "version has the wrong type"),
        (document(version=0), "has no version"),
        (document(format="other"), "format is not"),
        (b"[]", "format is not"),
        (b"[" * 100_000, "nested"),
        (b"\xff", "not in UTF-8"),
        (document()[:-5], "damaged"),
        (document(files={}), "empty"),
        (document(files={"../a.py": ""}), "outside the project"),
        (document(files={"/a.py": ""}), "outside the project"),
        (document(files={"a": "", "a/b": ""}), "duplicate"),
        (document(binary_files={"a.py": ""}), "duplicate"),
        (document(binary_files={"b": "é"}), "damaged"),
        (document(files={"a.py": 1}), "not text"),
        (document(files={"a.py": "\ud800"}), "damaged"),
        (document(files={f"{n}": "" for n in range(5_001)}), "too many files"),
        (document(mode="anything"), "mode is not one of fix, feature, refactor"),
        (document(language="c"), "language is not one of"),
        (document(test_paths="tests"), "test_paths has the wrong type"),
        (document(timeout=float("nan")), "timeout"),
        (document(set_aside=["a"] * 1_001), "over 1,000 test paths"),
        (document(timeout=10**400), "timeout"),
        (document(task="a" * 4_001), "may have 4,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_document_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        await import_exercise(data)


async def test_the_files_are_skipped_as_an_archives_are_and_the_task_hides_nothing():
    files = {"a.py": "", ".env": "", ".git/hooks/pre-commit": "", "b\x1b.py": ""}
    task, paths = "Fix it\n\nand \u202emore\ud800", ["--pdb", "../x", "a.py"]
    exercise = await import_exercise(
        document(files=files, symlinks={"c": "/etc"}, task=task, test_paths=paths)
    )
    assert (list(exercise.project.files), exercise.project.test_paths) == (["a.py"], ("a.py",))
    reasons = [item.reason for item in exercise.skipped]
    assert reasons == [Reason.SECRET, Reason.VERSION_CONTROL, Reason.BAD_NAME, Reason.LINK_OUTSIDE]
    assert exercise.task == r"Fix it and \u202emore\ud800"
