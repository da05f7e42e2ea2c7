import json
import unicodedata

import pytest

from pocket_agent.models.scripted import call
from tests.engine import answers, delete, edit, edits, move, new_log, play, results, statuses, write

NOTEBOOK = json.dumps({"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "markdown", "source": "Hi"}]})
NFC = "caf\xe9"
NFD = unicodedata.normalize("NFD", NFC)


async def after(runner, calls, files=None):
    return await play(runner, [calls], new_log(files, mode="refactor"), max_steps=1)


async def test_a_batch_changes_many_places_in_order_and_keeps_every_other_byte(runner):
    files = {"a.py": "\ufeffold = 1\r\nx = old\n", "b.txt": "caf\xe9 old old".encode("utf-16")}
    batch = edits(
        ("a.py", "old", "new"), ("b.txt", "old", "new"), ("a.py", "new = 1", "new = 2"), replace_all=True
    )
    log = await after(runner, [batch], files)
    assert (log.files["a.py"], log.files["b.txt"]) == (
        "\ufeffnew = 2\r\nx = new\n".encode(),
        "caf\xe9 new new".encode("utf-16"),
    )
    assert results(log)[0].endswith("a.py: 3\nb.txt: 2")
    assert len(log.changes) == 1


async def test_one_miss_stops_the_whole_batch_and_every_miss_is_named_at_once(runner):
    batch = edits(("calc.py", "a - b", "a + b"), ("calc.py", "return", "yield"), ("none.py", "a", "b"))
    log = await after(runner, [batch])
    assert log.files == log.start.project.files
    assert "Edit 2 of 3: find matches calc.py 2 times" in results(log)[0]
    assert "Edit 3 of 3" in results(log)[0]


async def test_only_the_end_of_a_batch_has_to_be_valid(runner):
    opened = ("calc.py", "a * 2", "(a * 2")
    log = await after(runner, [edits(opened), edits(opened, ("calc.py", "* 2", "* 2)"))])
    assert statuses(log) == ["error", "ok"]


@pytest.mark.parametrize(
    "attempt",
    [
        move("calc.py", "a.txt"),
        move("calc.py", "calc.py"),
        move("calc.py", "a.txt/calc.py"),
        move("none.py", "b.py"),
        move("a.txt", "a.py"),
        delete("none.py"),
        delete("lib"),
        edits(),
    ],
    ids=["onto a file", "in place", "below a file", "missing", "no Python", "gone", "a folder", "no edits"],
)
async def test_a_change_that_cannot_be_right_is_an_error(runner, attempt):
    log = await after(runner, [attempt], {"a.txt": "Plain words.", "lib/b.py": ""})
    assert (statuses(log), log.files) == (["error"], log.start.project.files)


@pytest.mark.parametrize(
    ("path", "text", "find", "replace"),
    [
        ("a.json", '\ufeff{"a": 1}', "1", "1,"),
        ("a.json", '{"a": 1}', "1", "NaN"),
        ("a.toml", 'a = "x"\n', '"x"', "x"),
        ("a.toml", "a = 1\nb = 2\n", "b", "a"),
        ("a.ipynb", NOTEBOOK, "Hi", 'Say "hi"'),
        ("a.ipynb", NOTEBOOK, '"cells"', '"cell"'),
    ],
)
async def test_an_edit_that_breaks_valid_data_is_refused(runner, path, text, find, replace):
    (answer,) = await answers(runner, [edit(find, replace, path)], {path: text})
    assert answer.startswith(f"This would leave {path} with a syntax error")


async def test_data_that_was_never_valid_can_be_edited_and_a_test_can_be_given_some(runner):
    calls = [edit("1", "2", "tsconfig.json"), write("tests/data/bad.json", "{"), write("bad.json", "{")]
    log = await after(runner, calls, {"tsconfig.json": '// A comment\n{"a": 1}'})
    assert statuses(log) == ["ok", "ok", "error"]


@pytest.mark.parametrize(
    ("there", "sent", "named"),
    [
        ("a\xa0b", "a b", "U+00A0 NO-BREAK SPACE where find has U+0020"),
        ("it\u2019s", "it's", "U+2019 RIGHT SINGLE QUOTATION MARK where find has U+0027"),
        ("it's", "it\u2019s", "where find has U+2019"),
        ("a\u200bb", "ab", "U+200B ZERO WIDTH SPACE"),
        (NFD, NFC, "U+0301 COMBINING ACUTE ACCENT where find has U+00E9"),
    ],
)
async def test_a_miss_names_a_difference_that_cannot_be_seen(runner, there, sent, named):
    log = await after(runner, [edit(f"say {sent}", "x", "a.txt")], {"a.txt": f"First.\nsay {there}\n"})
    assert named in results(log)[0]
    assert "line 2 has" in results(log)[0]
    assert log.files == log.start.project.files


@pytest.mark.parametrize(("stored", "sent"), [(NFD, NFC), (NFC, NFD)])
async def test_a_path_finds_its_twin_and_never_makes_one(runner, stored, sent):
    calls = [
        call("read_file", path=f"{sent}/{sent}.txt"),
        call("list_files", folder=sent),
        call("search", text="1", path=sent),
        write(f"{sent}/{sent}.txt", "2"),
        move("a.txt", f"{sent}/a.txt"),
    ]
    log = await after(runner, calls, {f"{stored}/{stored}.txt": "1", "a.txt": ""})
    assert set(statuses(log)) == {"ok"}
    assert [f"{stored}/{stored}.txt" in answer for answer in results(log)[1:3]] == [True, True]
    texts = {path: data for path, data in log.files.items() if path.endswith(".txt")}
    assert texts == {f"{stored}/{stored}.txt": b"2", f"{stored}/a.txt": b""}
