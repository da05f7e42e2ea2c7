"""Patches as programs and people really write them, and a folder as it was at a revision."""

import subprocess

import pytest

from pocket_agent import InputError
from pocket_agent.native.loading import load_files
from pocket_agent.native.patching import apply_patch
from pocket_agent.native.revision import at_revision
from pocket_agent.workspace.files import Workspace
from tests.engine import CALC, FIXED, TESTS
from tests.projects.packing import git, on_disk, written

FILES = {"calc.py": CALC, "tests/test_calc.py": TESTS}
HUNK = "@@ -1,3 +1,3 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n \n"
PLAIN = f"--- a/calc.py\n+++ b/calc.py\n{HUNK}"


def commit(folder):
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Work")
    return folder


@pytest.mark.parametrize(
    "patch",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace(" a/", " ").replace(" b/", " ").encode(),
        PLAIN.replace("/calc", "/home/me/shop/calc").encode(),
        PLAIN.replace("-1,3 +1,3", "-1,9 +1,7").encode(),
        PLAIN.replace("\n \n", "\n\n").encode(),
        f"Here is the fix:\n\n```diff\n{PLAIN}```\nI hope that helps.".encode(),
    ],
    ids=["plain", "notepad", "powershell", "no-prefix", "from-above", "miscounted", "trimmed", "in-a-reply"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_patch_gives_the_same_files_however_it_was_saved(tmp_path, patch, newline):
    project = load_files(written(tmp_path, FILES | {"calc.py": CALC.replace("\n", newline)}))
    changed = apply_patch(project, patch)
    assert changed.files == Workspace(FILES | {"calc.py": FIXED.replace("\n", newline)})


def test_a_fixture_with_the_name_of_litter_is_part_of_a_change_once_it_is_included(tmp_path):
    include = ["tests/.DS_Store", "tests/Thumbs.db"]
    before = load_files(commit(written(tmp_path, FILES | {include[0]: b"\0a"})), include=include)
    git(written(tmp_path, dict.fromkeys([*include, "desktop.ini"], b"\0b")), "add", "--all")
    now = load_files(tmp_path, include=include)
    assert apply_patch(before, git(tmp_path, "diff", "--binary", "HEAD")).files == now.project.files
    assert at_revision(now, "HEAD", include)[0].project.files == before.project.files


def test_gits_patch_of_a_subfolder_may_rename_delete_and_hold_bytes(tmp_path):
    shop = written(tmp_path / "shop", FILES | {"logo.bin": b"\0\1", "old.txt": "x"})
    commit(written(tmp_path, {"other.py": ""}))
    before = load_files(shop)
    git(tmp_path, "mv", "shop/calc.py", "shop/caf\xe9 sums.py")
    git(tmp_path, "rm", "shop/old.txt")
    written(tmp_path, {"shop/logo.bin": b"\0\xff", "other.py": "x = 1\n"})
    changed = apply_patch(before, git(tmp_path, "diff", "--binary", "HEAD"))
    assert dict(changed.files) == on_disk(shop)
    assert changed.notes == ("Not judged, since it is outside the project: other.py.",)
    with pytest.raises(InputError, match="git diff --binary"):
        apply_patch(before, git(tmp_path, "diff", "HEAD"))
    git(tmp_path, "mv", "shop/tests", "tests")
    assert apply_patch(before, git(tmp_path, "diff", "--binary", "HEAD")).left_out == ("tests/test_calc.py",)


def test_a_series_is_applied_commit_by_commit(tmp_path):
    before = load_files(commit(written(tmp_path, FILES | {"a.py": "a = 1\n"})))
    commit(written(tmp_path, {"calc.py": FIXED}))
    for step in ("rm", "calc.py"), ("mv", "a.py", "b.py"), ("mv", "b.py", "c.py"):
        git(tmp_path, *step)
        commit(tmp_path)
    series = git(tmp_path, "format-patch", "--stdout", "HEAD~4")
    assert apply_patch(before, series).files == load_files(tmp_path).project.files


def test_what_the_base_has_gained_since_is_no_part_of_the_change(tmp_path):
    git(commit(written(tmp_path, FILES)), "branch", "work")
    git(commit(written(tmp_path, {"calc.py": FIXED})), "checkout", "work")
    for revision, text in ("main", CALC), ("main^{tree}", FIXED):
        assert at_revision(load_files(tmp_path), revision)[0].project.files["calc.py"] == text.encode()


def test_an_ignored_task_counts_unless_the_change_itself_has_it_ignored(tmp_path):
    written(commit(written(tmp_path, FILES)), {"task.toml": "", ".gitignore": "task.toml"})
    assert "task.toml" not in at_revision(load_files(tmp_path), "main")[0].project.files
    assert "task.toml" in at_revision(load_files(commit(tmp_path)), "main")[0].project.files


def test_what_diff_only_names_is_not_passed_over(tmp_path):
    (
        written(tmp_path / "old", FILES),
        written(tmp_path / "new", FILES | {"calc.py": FIXED, "conftest.py": "1"}),
    )
    patch = subprocess.run(["diff", "-ru", "old", "new"], cwd=tmp_path, capture_output=True).stdout
    changed = apply_patch(load_files(tmp_path / "old"), patch)
    assert (changed.files["calc.py"], changed.left_out) == (FIXED.encode(), ("new/conftest.py",))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (" \n", "is empty"),
        ("I fixed it.", "not a patch"),
        (PLAIN.replace("a - b", "a * b"), "does not apply to shop: patch failed: calc.py:1"),
        ("diff --git a/calc.py b/calc.py\n" + PLAIN.replace("a - b", "a * b"), "patch failed: calc.py:1"),
        ("--- /dev/null\n+++ b/calc.py\n@@ -0,0 +1 @@\n+x\n", "calc.py: already exists"),
        (PLAIN.replace("calc", "gone"), "gone.py: No such file"),
        ("--- /dev/null\n+++ b/../../escaped.py\n@@ -0,0 +1 @@\n+x\n", "invalid path"),
        (f"{PLAIN}literal 9999999999\n", "which is the limit"),
    ],
)
def test_a_patch_that_cannot_be_used_says_why(tmp_path, patch, message):
    with pytest.raises(InputError, match=message):
        apply_patch(load_files(written(tmp_path / "shop", FILES)), patch.encode())


def test_a_revision_is_read_without_a_trace_and_lacks_only_what_is_new(tmp_path):
    commit(written(tmp_path, FILES | {".gitignore": "_version.py", "gone.py": "", ".env": "A=1"}))
    (tmp_path / "gone.py").unlink()
    now = {"calc.py": FIXED, "new.py": "", "_version.py": "v = 1", ".env": "A=2"}
    before = on_disk(written(tmp_path, now | {"tests/test_calc.py": TESTS.replace("\n", "\r\n")}))
    project = load_files(tmp_path)
    then, left_out = at_revision(project, "main")
    edits = project.project.files.changes_since(then.project.files)
    assert ([edit.path for edit in edits], left_out) == (["calc.py", "gone.py", "new.py"], [".env"])
    assert on_disk(tmp_path) == before
    for wrong in "mian", "--output=x":
        with pytest.raises(InputError, match="no such revision"):
            at_revision(project, wrong)
