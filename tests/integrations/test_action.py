"""The GitHub Action's steps and the stop hook, on a local repository."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
import yaml

from tests.cli.serving import WARM_COMMAND
from tests.engine import FIXED
from tests.integrations.helpers import task
from tests.projects.packing import git, written
from tests.projects.test_patches import commit
from tests.test_docs import ROOT, blocks

ACTION = (ROOT / "action.yml").read_text("utf-8")


@pytest.fixture
def shell(tmp_path):
    """In a clone with an `origin/main`, and with the command where the Action installs it."""
    git(tmp_path, "clone", commit(task(tmp_path / "origin")), "clone")
    command = shlex.join([WARM_COMMAND[0], "-I", *WARM_COMMAND[1:]])
    programs = written(tmp_path / "pocket-agent/bin", {"pocket-agent": f'#!/bin/sh\nexec {command} "$@"'})
    (programs / "pocket-agent").chmod(0o755)

    def run(script, stdin="", **variables):
        variables |= {"RUNNER_TEMP": str(tmp_path), "PATH": f"{programs}:{os.environ['PATH']}"}
        options = {"cwd": tmp_path / "clone", "env": os.environ | variables, "capture_output": True}
        return subprocess.run(["bash", "-eo", "pipefail", "-c", script], input=stdin, text=True, **options)

    return run


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_in_the_docs_and_the_action_pass_actionlint(tmp_path):
    workflow = blocks("verify.md", "yaml")[0].replace("OWNER/pocket-agent@TAG", "./")
    commit(written(tmp_path, {"action.yml": ACTION, ".github/workflows/verify.yml": workflow}))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_action_reports_on_a_pull_request_and_runs_none_of_it_outside_the_sandbox(shell, tmp_path):
    trap = f"open({str(tmp_path / 'escaped')!r}, 'w')"
    change = {"calc.py": FIXED.replace("return a * 2", "raise ValueError('::error::Forged')")}
    commit(written(tmp_path / "clone", change | {"secrets.py": trap, "click.py": trap}))
    script, summary = yaml.safe_load(ACTION)["runs"]["steps"][1]["run"], tmp_path / "summary.md"
    inputs = {
        "PROJECT": ".",
        "OPTIONS": "--accept unsupported",
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    done = shell(script, **inputs, BASE="origin/main")
    first, *report, last = done.stdout.splitlines()
    assert done.returncode == 1 and "Forged" in "".join(report) and not (tmp_path / "escaped").exists()
    assert (first, len(last)) == (f"::stop-commands::{last.strip(':')}", 68)
    assert "Not verified: the changes broke tests" in summary.read_text("utf-8")
    assert shell(script, **inputs, BASE="origin/gone").returncode == 2
    assert "In a shallow clone, fetch it first" in summary.read_text("utf-8")


def test_the_stop_hook_sends_an_agent_back_once_with_the_report(shell, tmp_path):
    hook = json.loads(blocks("verify.md", "json")[0])["hooks"]["Stop"][0]["hooks"][0]["command"]

    def stop(is_again):
        return shell(hook, json.dumps({"stop_hook_active": is_again}), CLAUDE_PROJECT_DIR=".")

    first = stop(False)
    assert (first.returncode, stop(True).returncode) == (2, 0) and "left red" in first.stderr
    written(tmp_path / "clone", {"calc.py": FIXED})
    assert stop(False).returncode == 0
