"""The package as a user gets it: installed outside the checkout, and run where there is no Node."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from playwright.async_api import expect

from pocket_agent.sitegen.vendor import CACHE, ROOT
from tests.cli.serving import serving
from tests.sweeps import some_of

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def wheel(folder):
    """In isolation, which tests the list of what a build needs."""
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}"


def lend_compressed_files(python):
    """Compressing takes half a minute. A file is taken from the checkout's cache only if it is the same."""
    ask = "from pocket_agent.sitegen.vendor import CACHE; print(CACHE, end='')"
    (cache := Path(subprocess.check_output([python, "-c", ask], text=True))).mkdir(parents=True)
    for path in CACHE.glob("*.xz"):
        shutil.copy(path, cache)


@pytest.mark.parametrize("source", some_of([wheel, git_url], 2))
async def test_an_installed_package_runs_tests_and_builds_and_serves_the_site(
    source, tmp_path, light_browser
):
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

    async with await light_browser.new_context() as context:
        page = await context.new_page()
        bar = page.get_by_role("progressbar", name="Tests")
        with serving(command, **without_node) as url:
            await page.goto(url)
            await expect(page.locator("#offline-status")).to_have_text("Offline ready", timeout=60_000)
            await expect(bar).to_contain_text("passing")
        if source is wheel:  # `build` compresses the files that `serve` has just served.
            lend_compressed_files(programs / "python")
            build = *command, "build", "site", "--single-file", "one.html"
            subprocess.run(build, check=True, **without_node)
            built = {path.name for path in (tmp_path / "site").iterdir()}
            assert {"index.html", ".nojekyll", "licenses.html"} <= built
            await page.goto((tmp_path / "one.html").as_uri())
            await expect(bar).to_contain_text("7 / 11", timeout=60_000)
