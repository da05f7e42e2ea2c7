"""Listing, searching and reading on."""

import re

import pytest

from pocket_agent.models.scripted import call
from tests.engine import answers, rule

FILES = {"src/a.py": "one\r\nTwo\r\nthree\r\nfour\r\n", "docs/a.md": "two.*\n", "src/b.bin": "\0two"}


def search(text, **options):
    return call("search", text=text, **options)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        (search("o.*"), ["docs/a.md:1: two.*"]),
        (search("^t.*e$", regex=True), ["src/a.py:3: three"]),
        (search("TWO", ignore_case=True), ["docs/a.md:1: two.*", "src/a.py:2: Two"]),
        (search("^TW", regex=True, ignore_case=True, path="src"), ["src/a.py:2: Two"]),
        (search("wo", path="*.md"), ["docs/a.md:1: two.*"]),
        (
            search("wo", path="./src/a.py", context=1),
            ["src/a.py-1- one", "src/a.py:2: Two", "src/a.py-3- three"],
        ),
    ],
)
async def test_search_takes_a_pattern_any_case_a_path_and_context(runner, query, found):
    assert await answers(runner, [query], FILES) == ["\n".join(found)]


async def test_a_search_that_finds_nothing_says_why_where_it_can(runner):
    calls = [search(r"\bone\b"), search("one", path="lib"), search("(", regex=True)]
    literal, nowhere, malformed = await answers(runner, calls, FILES)
    assert "pass regex=true" in literal
    assert "No text file fits the path 'lib'" in nowhere
    assert "not a regular expression: missing )" in malformed


@pytest.mark.slow
@pytest.mark.slowdown(1)
async def test_a_pattern_that_would_take_for_ever_is_stopped_and_the_next_one_works(runner):
    calls = [search("(a+)+$", regex=True), search("a!", regex=True)]
    stopped, found = await answers(runner, calls, {"a.txt": "a" * 60 + "!"})
    assert "5 s" in stopped
    assert found.startswith("a.txt:1: aaa")


@pytest.mark.parametrize("decision", ["deny", "ask"])
async def test_a_pattern_sees_no_file_that_may_not_be_read(runner, decision):
    calls = [search("[Tt]wo", regex=True), search(".", regex=True, path="src/a.py", context=9)]
    everywhere, there = await answers(runner, calls, FILES, policy=rule(decision, "read", "src/"))
    assert everywhere.startswith("docs/a.md:1:")
    assert "Two" not in everywhere + there


async def test_a_folders_own_files_come_first_and_its_fixtures_are_a_count(runner):
    files = {f"tests/data/{kind}/case_{n}.toml": "" for kind in ("valid", "invalid") for n in range(400)}
    calls = [call("list_files"), call("list_files", folder="tests/data")]
    project, data = await answers(runner, calls, files | {"tests/test_data.py": ""})
    assert project.splitlines()[:-1] == [
        "calc.py",
        "tests/test_calc.py",
        "tests/test_data.py",
        "tests/data/ (800 files)",
    ]
    assert data.splitlines()[:-1] == ["tests/data/invalid/ (400 files)", "tests/data/valid/ (400 files)"]


async def test_every_file_of_a_huge_folder_can_be_reached(runner):
    files = {f"data/case_{n:04}.txt": "" for n in range(700)}
    listed, skip = [], 0
    while skip is not None:
        (answer,) = await answers(runner, [call("list_files", folder="data", skip=skip)], files)
        listed += re.findall(r"(?m)^data/.*", answer)
        skip = int(more[1]) if (more := re.search(r"skip=(\d+)", answer)) else None
    assert listed == list(files)


async def test_every_character_of_a_very_long_line_can_be_reached(runner):
    line = ",".join(map(str, range(7000)))
    read, column = "", 1
    while column:
        asked = call("read_file", path="a.txt", start_line=2, end_line=2, start_column=column)
        (answer,) = await answers(runner, [asked], {"a.txt": f"first\n{line}\n"})
        read += re.match(r" +2\t([\d,]+)", answer)[1]
        column = int(more[1]) if (more := re.search(r"start_line=2, start_column=(\d+)", answer)) else 0
    assert read == line
