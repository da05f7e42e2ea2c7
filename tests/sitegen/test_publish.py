import json

import pytest
from click.testing import CliRunner

from pocket_agent.cli.main import main
from pocket_agent.sitegen import publish
from pocket_agent.sitegen.single_file import MARK, SINGLE_FILE
from pocket_agent.sitegen.site import RECORD


@pytest.fixture
def site(monkeypatch):
    """A small site, which a test can change between builds."""
    files = {"index.html": b"one", "static/old/a.js": b"a", SINGLE_FILE: MARK + b"one"}
    monkeypatch.setattr(publish, "_hosted_files", lambda: files)
    return files


def build(*arguments):
    return CliRunner().invoke(main, ["build", *map(str, arguments)])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", [".", "new/nested"])
def test_build_writes_into_an_empty_or_new_folder(site, tmp_path, name):
    assert build(tmp_path / name).exit_code == 0
    assert contents(tmp_path / name) == site


def test_a_second_build_replaces_the_first_and_keeps_what_a_person_added(site, tmp_path):
    build(tmp_path)
    (tmp_path / "CNAME").write_bytes(b"mine")
    site["index.html"] = b"two"
    del site["static/old/a.js"]
    assert build(tmp_path).exit_code == 0
    assert contents(tmp_path) == {"index.html": b"two", "CNAME": b"mine", SINGLE_FILE: site[SINGLE_FILE]}
    assert not (tmp_path / "static").exists()


@pytest.mark.parametrize("record", [None, b"", b"\xff", b"[]", b'{"files": [1]}', b'{"files": "index.html"}'])
def test_build_refuses_a_folder_that_is_not_its_own(site, tmp_path, record):
    (tmp_path / "index.html").write_bytes(b"mine")
    if record is not None:
        (tmp_path / RECORD).write_bytes(record)
    result = build(tmp_path)
    assert result.exit_code == 2
    assert "Name a new or empty folder" in result.stderr
    assert contents(tmp_path) == {"index.html": b"mine"}


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt/site"])
def test_build_refuses_a_file(site, tmp_path, name):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    assert build(tmp_path / name).exit_code == 2
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_a_new_file_of_the_site_does_not_overwrite_a_persons_own(site, tmp_path):
    build(tmp_path)
    (tmp_path / "guide.html").write_bytes(b"mine")
    before = contents(tmp_path)
    site.update({"index.html": b"two", "guide.html": b"ours"})
    result = build(tmp_path)
    assert result.exit_code == 2
    assert "guide.html is not from an earlier build" in result.stderr
    assert contents(tmp_path) == before


def test_a_record_cannot_name_a_file_outside_its_folder(site, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / RECORD).write_text(json.dumps({"files": ["../notes.txt"]}))
    assert build(tmp_path / "site").exit_code == 2
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_build_does_not_write_through_a_link_that_leaves_the_folder(site, tmp_path):
    build(tmp_path / "site")
    (tmp_path / "notes.txt").write_bytes(b"mine")
    (tmp_path / "site/index.html").unlink()
    (tmp_path / "site/index.html").symlink_to(tmp_path / "notes.txt")
    assert build(tmp_path / "site").exit_code == 2
    assert (tmp_path / "notes.txt").read_bytes() == b"mine"


def test_the_single_file_is_written_alone_and_replaces_an_earlier_one(site, tmp_path):
    for version in b"one", b"two":
        site[SINGLE_FILE] = MARK + version
        assert build("--single-file", tmp_path / "new/lesson.html").exit_code == 0
        assert contents(tmp_path) == {"new/lesson.html": MARK + version}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("notes.html", "did not write"), (".", "is a folder"), ("notes.html/a", "Cannot write")],
)
def test_the_single_file_overwrites_nothing_else(site, tmp_path, name, cause):
    (tmp_path / "notes.html").write_bytes(b"mine")
    result = build("--single-file", tmp_path / name)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert contents(tmp_path) == {"notes.html": b"mine"}


def test_build_needs_somewhere_to_write():
    result = build()
    assert (result.exit_code, "--single-file FILE" in result.stderr) == (2, True)
