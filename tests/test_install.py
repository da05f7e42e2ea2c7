"""The package as a user gets it: installed outside the checkout, and run where there is no Node."""

import json
import os
import shlex
import subprocess
import sys
import venv

import pytest
from playwright.async_api import expect

from pocket_agent.sitegen.vendor import ROOT
from tests.cli.serving import serving

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_an_installed_package_runs_tests_and_builds_and_serves_the_site(source, tmp_path, browser):
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([programs / "pip", "install", source(tmp_path)], cwd=tmp_path, check=True)
    command = [programs / "pocket-agent"]
    without_node = {"cwd": tmp_path, "env": os.environ | {"PATH": str(programs)}}

    tested = subprocess.run([*command, "test", "demo:python", "--json"], cwd=tmp_path, stdout=subprocess.PIPE)
    assert json.loads(tested.stdout)["counts"]["passed"] == 7

    for arguments, extra in (
        (["eval", "demo:python", "--model", "mock"], "eval"),
        (["mcp", "demo:python"], "mcp"),
    ):
        refused = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        cure = shlex.split(refused.stderr.partition("Install it with: ")[2])
        assert (refused.returncode, refused.stdout, cure[-1]) == (2, "", f"pocket-agent[{extra}]")
    if source is wheel:
        subprocess.run(cure, cwd=tmp_path, check=True)
        subprocess.run([*command, *arguments], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)

    priced = "from pocket_agent.models.prices import price_table; assert price_table()['providers']"
    subprocess.run([programs / "python", "-c", priced], check=True, **without_node)

    subprocess.run([*command, "build", "site", "--single-file", "one.html"], check=True, **without_node)
    assert {"index.html", ".nojekyll", "licenses.html"} <= {
        path.name for path in (tmp_path / "site").iterdir()
    }

    with serving(command, **without_node) as url:
        async with await browser.new_context() as context:
            page = await context.new_page()
            await page.goto((tmp_path / "one.html").as_uri())
            await expect(page.get_by_role("progressbar", name="Tests")).to_contain_text(
                "7 / 11", timeout=60_000
            )
            await page.goto(url)
            await expect(page.locator("#offline-status")).to_have_text("Offline ready", timeout=60_000)
            await expect(page.get_by_role("progressbar", name="Tests")).to_contain_text("passing")
