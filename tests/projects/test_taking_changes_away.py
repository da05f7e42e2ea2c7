import errno
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pocket_agent.errors import InputError
from pocket_agent.native.loading import load_task
from pocket_agent.native.writing import write_changes
from pocket_agent.projects.export import make_zip
from pocket_agent.projects.patch import make_patch
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.projects.packing import git, on_disk, unpack, written
from tests.sweeps import examples

NAMES = ["a.py", "b/c d.py", 'é "q".txt', "-x", "end ", "b/a b/a", "dev/null", "表/#*"]
PIECES = [
    b"a\n",
    b"b\n",
    b"\n",
    b"a\r\n",
    b"\r",
    b"a",
    b" ",
    b"\xef\xbb\xbf",
    b"\xe9",
    b"\x0c",
    b"-- a\n",
    b"\\ x\n",
]
pieces = st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join)
contents = st.none() | pieces | st.binary(max_size=200) | st.text().map(lambda text: text.encode("utf-16"))
edited = st.tuples(*[pieces] * 5).map(lambda p: (p[0] + p[1] + p[2], p[3][:2] + p[0] + p[4][:5] + p[2]))


@examples(100)
@given(st.dictionaries(st.sampled_from(NAMES), st.tuples(contents, contents) | edited, min_size=1))
@example({"a": (b"x", None), "a/b": (None, b"")})
@example({"a": (b"x", None), "b": (b"x", None), "a/b": (None, b"x"), "c d": (None, b"x")})
@example({"a b": (b"", None), "c d": (None, b""), "e": (b"x", b""), "f": (b"x", b"x\n")})
@example({"a": (b"1" + b"\n" * 9000 + b"2", b"3" + b"\n" * 9000 + b"4")})
@example({"a": (b"a\nb\n" * 900, b"a\nc\n" * 400 + b"a\nb\n" * 300 + b"b\na\n" * 300)})
def test_git_applies_any_patch_byte_for_byte(changes):
    before, after = (
        Workspace({path: pair[side] for path, pair in changes.items() if pair[side] is not None})
        for side in (0, 1)
    )
    patch = make_patch(before, after)
    assert bool(patch) == (before != after)
    with tempfile.TemporaryDirectory() as name:
        folder = written(Path(name), before)
        if patch:
            git(folder, "apply", stdin=patch)
        assert after == on_disk(folder)


def test_a_patch_shows_only_the_lines_near_a_change_and_keeps_the_mode(tmp_path):
    before = Workspace({"run": "".join(f"{n}\n" for n in range(100))})
    patch = make_patch(before, before.str_replace("run", "50\n", "fifty\n"))
    assert patch.endswith(b"+++ b/run\n@@ -48,7 +48,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53\n")
    (written(tmp_path, before) / "run").chmod(0o755)
    git(tmp_path, "apply", stdin=patch)
    assert (tmp_path / "run").stat().st_mode & 0o100


async def test_a_projects_zip_imports_as_the_same_files():
    files = Workspace({"src/é.py": b"\xff\r\n", "src/empty": b""})
    project = (await unpack(make_zip(Project(files, name="../my shop")))).project
    assert (project.files, project.name) == (files, "my-shop")


@pytest.fixture
def shop(tmp_path):
    files = {"a.py": "a", "src/b.py": "b", "old.py": "", ".env": "x", ".venv/c.py": "", ".git/HEAD": ""}
    return written(tmp_path / "download" / "shop", files)


def test_changes_are_written_inside_the_wrapper_and_modes_are_kept(shop):
    (shop / "a.py").chmod(0o750)
    imported, untouched = load_task(shop.parent), on_disk(shop)
    after = Workspace({"a.py": "A\r\n", "src/b.py": "b", "new/deep/c.py": "c"})
    assert write_changes(imported, after) == ["a.py", "new/deep/c.py", "old.py"]
    del untouched["old.py"]
    assert on_disk(shop) == untouched | dict(after)
    assert (shop / "a.py").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("addition", [b"", b"three\n", b"\0"])
@pytest.mark.parametrize("how", ["write", "patch"])
def test_a_moved_file_keeps_its_mode_and_leaves_no_empty_folder(shop, how, addition):
    (shop / "src/b.py").write_text("one\ntwo\n")
    (shop / "src/b.py").chmod(0o755)
    imported = load_task(shop)
    after = imported.project.files.move("src/b.py", "bin/\xe9 b.py")
    after = after.write("bin/\xe9 b.py", b"one\ntwo\n" + addition)
    if how == "write":
        write_changes(imported, after)
    else:
        git(shop, "apply", stdin=make_patch(imported.project.files, after))
    assert (load_task(shop).project.files, (shop / "src").exists()) == (after, False)
    assert (shop / "bin/\xe9 b.py").stat().st_mode & 0o100


def swap_for_link(path):
    path.symlink_to(path.rename(path.parents[1] / "moved"))


@pytest.mark.parametrize(
    ("path", "meanwhile", "cause"),
    [
        ("src/b.py", lambda path: path.write_text("B"), "changed after"),
        ("src/b.py", Path.unlink, "was removed"),
        ("src/b.py", swap_for_link, "link"),
        ("src/b.py", lambda path: swap_for_link(path.parent), "link"),
        ("new.py", Path.touch, "already exists"),
        (".env", Path.exists, "already exists"),
        ("src/.git/config", Path.exists, "version control"),
    ],
)
def test_one_obstacle_stops_every_write(shop, path, meanwhile, cause):
    imported = load_task(shop)
    meanwhile(shop / path)
    expected = on_disk(shop.parent)
    with pytest.raises(InputError, match=f"Nothing was written: {path} .*{cause}"):
        write_changes(imported, imported.project.files.overlaid(Workspace({"a.py": "A", path: "new"})))
    assert on_disk(shop.parent) == expected


def test_a_failure_halfway_puts_everything_back(shop, monkeypatch):
    def replace(draft, target, real=Path.replace):
        if target.name == "b.py":
            raise OSError(errno.EBUSY, "In use")
        return real(draft, target)

    imported, expected = load_task(shop), on_disk(shop)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(InputError, match="In use"):
        write_changes(imported, Workspace({"a.py": "A", "new/c.py": "", "src/b.py": "B"}))
    assert on_disk(shop) == expected
    assert not (shop / "new").exists()
