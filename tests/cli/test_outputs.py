"""The last copy of someone's edits is never replaced by less."""

import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pocket_agent.cli.files import OutputFile
from pocket_agent.errors import SandboxError
from pocket_agent.native.loading import load_project
from tests.cli.terminal import OUTPUTS, command, model_at, provider, shop, terminal, trace_in
from tests.engine import CALC, FINISH, FIX, FIXED, TESTS, edit, results, statuses, write
from tests.projects.packing import git, on_disk

TIDY = edit("a * 2", "2 * a")


def run(invoke, folder, turns, *options, project="shop"):
    with provider(turns) as server:
        return invoke(folder, "run", project, *model_at(server), "--yes", *options, TMPDIR=str(folder))


def kept_patch(said):
    path = Path(re.search(r"(?:kept as a patch|before that is) in (.*)", said)[1])
    text = path.read_text()
    path.unlink()
    return text


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), SandboxError("No browser.")], ids=repr)
def test_a_run_that_gets_nowhere_leaves_the_earlier_outputs(invoke, tmp_path, monkeypatch, failure):
    shop(tmp_path)
    run(invoke, tmp_path, [FIX, FINISH], *OUTPUTS)
    before = on_disk(tmp_path)

    def fail(*_):
        raise failure

    monkeypatch.setattr("pocket_agent.cli.interrupts.Interrupts.run", fail)
    done = run(invoke, tmp_path, [], *OUTPUTS)
    assert (done.returncode, on_disk(tmp_path)) == (1, before)
    assert "fix.patch still holds the earlier patch" in done.stdout


def test_each_earlier_patch_is_kept_and_only_a_finished_run_empties_one(invoke, tmp_path):
    shop(tmp_path)
    for turns in [FIX], [TIDY], ["No call."]:
        run(invoke, tmp_path, turns, *OUTPUTS, "--max-steps", "1")
    assert "2 * a" in (tmp_path / "fix.patch").read_text()
    done = run(invoke, tmp_path, [FINISH], *OUTPUTS)
    assert "What fix.patch held is now in" in done.stdout
    latest, last, first = ((tmp_path / f"fix.patch{end}").read_text() for end in ("", ".bak", ".bak.1"))
    assert (latest, "2 * a" in last, "a + b" in first) == ("", True, True)
    assert len(list(tmp_path.glob("run.json*"))) == 4


def test_two_runs_that_share_a_file_do_not_replace_each_others_edits(tmp_path):
    one, other = (OutputFile(tmp_path / "p", print) for _ in range(2))
    for file, data in (one, b"1"), (one, b"12"), (other, b"a"), (one, b"123"):
        file.save(data)
    assert on_disk(tmp_path) == {"p": b"123", "p.bak": b"a", "p.bak.1": b"12"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("options", [(), ("--patch", "fix.patch")], ids=["no patch", "patch"])
@pytest.mark.parametrize("later", [[], [TIDY]], ids=["no more edits", "another edit"])
@pytest.mark.slow
def test_a_disk_that_fills_costs_no_edit_that_was_saved(tmp_path, options, later):
    shop(tmp_path)

    def turns():
        yield FIX
        (process,) = (each for each in psutil.Process().children() if "--yes" in each.cmdline())
        process.rlimit(resource.RLIMIT_FSIZE, (0, 0))
        yield [*later, FINISH]

    with provider(turns()) as server:
        done = command(tmp_path, "run", "shop", *model_at(server), "--yes", *options, TMPDIR=str(tmp_path))
    (patch,) = tmp_path.glob("*.patch")
    assert "+    return a + b" in patch.read_text()
    assert (done.returncode, "To apply it" in done.stdout) == ((2, False) if later else (0, True))
    assert patch.name in (done.stderr if later else done.stdout)


@pytest.mark.parametrize("turns", [[edit("a - b", "a * b"), FINISH], [FIX, "Hm."]], ids=["red", "unfinished"])
def test_write_leaves_the_folder_alone_unless_the_run_is_verified(invoke, tmp_path, turns):
    project = shop(tmp_path)
    done = run(invoke, tmp_path, turns, "--write", "--max-steps", "2")
    assert (done.returncode, (project / "calc.py").read_text()) == (1, CALC)
    assert "not verified, and you did not approve each of its edits" in done.stdout
    assert "-    return a - b" in kept_patch(done.stdout)


@pytest.mark.parametrize(("answer", "is_written"), [("y", True), ("a", False)])
@pytest.mark.slow
def test_write_takes_the_edits_of_a_failed_run_that_a_person_approved_one_by_one(
    tmp_path, answer, is_written
):
    project = shop(tmp_path)
    turns = [edit("a - b", "a * b"), TIDY, FINISH]
    with (
        provider(turns) as server,
        terminal(tmp_path, "run", "shop", *model_at(server), "--write", *OUTPUTS) as tty,
    ):
        for question in ["a * b", "2 * a"] if answer == "y" else ["a * b"]:
            tty.wait_for(question)
            tty.wait_for("Approve?")
            tty.type(f"{answer}\n")
        assert tty.exit_status() == 1
    assert ("2 * a" in (project / "calc.py").read_text()) == is_written


@pytest.mark.parametrize(
    ("path", "is_written"),
    [
        ("calc.py", False),
        ("tests/test_calc.py", False),
        ("test_new.py", False),
        ("a.csv", False),
        ("a.md", True),
        ("scratch.py", True),
        ("tests/.test_calc.py.swp", True),
    ],
)
def test_write_refuses_if_a_file_that_the_verdict_rests_on_changed_meanwhile(
    invoke, tmp_path, path, is_written
):
    project = shop(tmp_path, {"calc.py": f"{CALC}open('a.csv').read()\n", "a.csv": "1", "a.md": "1"})

    def turns():
        (project / path).write_text("# mine")
        yield [FIX, FINISH]

    done = run(invoke, tmp_path, turns(), "--write")
    assert (project / path).read_text() == "# mine"
    assert ("a + b" in (project / "calc.py").read_text(), done.returncode) == (
        is_written,
        0 if is_written else 2,
    )
    if not is_written:
        assert f"{path} changed on disk during the run" in done.stderr
        assert "+    return a + b" in kept_patch(done.stdout)


def test_what_a_killed_write_leaves_behind_is_not_imported(tmp_path):
    project = shop(tmp_path)
    script = """
import os, pathlib, sys
from pocket_agent.native import loading, writing
imported = loading.load_task(sys.argv[1])
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)
writing.write_changes(imported, imported.project.files.write("calc.py", "").write("tests/new.py", ""))
"""
    subprocess.run([sys.executable, "-c", script, project])
    assert len(on_disk(project)) == 5
    assert load_project(project).files == {"calc.py": CALC.encode(), "tests/test_calc.py": TESTS.encode()}


@pytest.mark.parametrize("inside", ["", "back end"])
def test_the_command_that_is_printed_applies_the_patch(invoke, tmp_path, inside):
    project = shop(tmp_path / inside)
    git(tmp_path, "init", "-q")
    done = run(invoke, tmp_path, [FIX, FINISH], "--patch", "fix.patch", project=str(project))
    folder, words = re.search(r"To apply it, run this in (.*): git (.*)", done.stdout).groups()
    subprocess.run(["git", *shlex.split(words)], cwd=folder, check=True)
    assert (project / "calc.py").read_text() == FIXED


def test_the_agent_cannot_create_a_file_where_import_skipped_one(invoke, tmp_path):
    files = {".gitignore": "local.py\nbuild/\n", "local.py": "", "build/a": "", ".env": "", "keys/a.key": ""}
    project = shop(tmp_path, files)
    tries = [write(path) for path in ("local.py", "build/b.py", ".ENV", "keys", "keys/new.py")]
    done = run(invoke, tmp_path, [[*tries, FIX, FINISH]], *OUTPUTS)
    log = trace_in(tmp_path)
    assert (done.returncode, statuses(log)) == (0, ["error"] * 4 + ["ok"] * 3)
    assert "the user has local.py, which import left out (listed in .gitignore)" in results(log)[0]
    git(project, "apply", "../fix.patch")
    assert invoke(tmp_path, "replay", "run.json").returncode == 0
