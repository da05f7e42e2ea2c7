"""A zip or a folder in, a patch out."""

import io
import subprocess
import zipfile

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.projects.limits import MB
from pocket_agent.traces.file import dump_trace
from tests.e2e.driving import (
    bar,
    button,
    downloaded,
    drop,
    field,
    pick,
    press,
    region,
    reload,
    run_to_end,
    type_over,
    use_server,
    visit,
)
from tests.engine import CALC, FINISH, FIX, TESTS, new_log
from tests.models.provider_server import ProviderServer
from tests.projects.packing import written, zipped

pytestmark = pytest.mark.slow

FILES = {
    "calc.py": b"\xef\xbb\xbf" + CALC.replace("\n", "\r\n").encode(),
    "tests/test_calc.py": TESTS.encode(),
    "tests/test_processes.py": b"import os\ndef test_process(): os.system('ls')",
    ".env": b"TOKEN=hunter2\n",
    "node_modules/left-pad/index.js": b"",
}


def zip_of(files):
    return zipped({f"calc-main/{path}": data for path, data in files.items()})


async def open_zip(page, site_url):
    await visit(page, site_url)
    await pick(page, "Open project", "calc.zip", zip_of(FILES))
    await expect(bar(page)).to_have_text("1 / 3 passing")


async def test_a_model_fixes_a_zip_and_git_applies_the_patch_even_after_a_reload(page, site_url, tmp_path):
    await open_zip(page, site_url)
    await expect(page.get_by_text("a script that knows only the demo's bugs")).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text("Unsupported in a browser (1)")
    with ProviderServer(
        ScriptedModel([call("search", text="a - b"), FIX, FINISH]), key="sk-test-key"
    ) as server:
        await use_server(page, server)
        await expect(page.get_by_text("a script that knows only the demo's bugs")).to_be_hidden()
        await expect(await run_to_end(page)).to_contain_text("Unproven: some tests could not run here")
    await expect(region(page, "Trace")).to_contain_text("calc.py:2: return a - b")

    await reload(page)
    fixed = FILES["calc.py"].replace(b"a - b", b"a + b")
    patch = await downloaded(page, "Download patch")
    subprocess.run(["git", "apply"], input=patch, cwd=written(tmp_path, FILES), check=True)
    assert (tmp_path / "calc.py").read_bytes() == fixed
    await press(page, "Changes")
    await expect(page.get_by_role("dialog")).to_contain_text("+    return a + b")
    assert (
        zipfile.ZipFile(io.BytesIO(await downloaded(page, "Download zip"))).read("calc-main/calc.py") == fixed
    )


async def test_a_picked_folder_lists_what_was_skipped_and_a_secret_can_be_included(page, site_url, tmp_path):
    await visit(page, site_url)
    await field(page, "Open folder").set_input_files(written(tmp_path / "calc", FILES))
    await expect(bar(page)).to_have_text("1 / 3 passing")
    await expect(button(page, ".env")).to_have_count(0)
    await button(page, "Details").click()
    await expect(page.get_by_role("dialog")).to_contain_text("node_modules/")
    await page.get_by_role("row", name=".env").get_by_role("button").click()
    await expect(page.get_by_role("row", name=".env")).to_have_count(0)

    await field(page, "Test paths").fill("test/")
    await button(page, "Apply and test").click()
    await expect(page.get_by_role("dialog")).to_contain_text("no file or folder test.")
    await field(page, "Test paths").fill("tests/test_calc.py")
    await field(page, "Environment variables").fill("PYTEST_ADDOPTS=-k double\n")
    await button(page, "Apply and test").click()
    await expect(bar(page)).to_have_text("1 / 1 passing")
    await expect(button(page, ".env")).to_be_visible()
    await press(page, "Project")
    await expect(field(page, "Environment variables")).to_have_value("PYTEST_ADDOPTS=-k double")


async def test_a_large_trace_in_a_picked_folder_is_skipped(page, site_url, tmp_path):
    await visit(page, site_url)
    files = FILES | {"run.json": dump_trace(new_log()) + " " * 5 * MB}
    await field(page, "Open folder").set_input_files(written(tmp_path / "calc", files))
    await expect(bar(page)).to_have_text("1 / 3 passing")
    await button(page, "Details").click()
    await expect(page.get_by_role("row", name="run.json")).to_contain_text("a trace")


async def test_what_the_project_needs_is_not_said_over_a_loaded_trace(page, site_url):
    await visit(page, site_url)
    await pick(page, "Open project", "calc.zip", zip_of(FILES | {"requirements.txt": b"six\n"}))
    needs = [page.get_by_text(text) for text in ("Its tests need 1 package", "a script that knows only")]
    for notice in needs:
        await expect(notice).to_be_visible()
    await pick(page, "Load trace", "run.json", dump_trace(new_log()).encode())
    await expect(region(page, "Timeline")).to_be_visible()
    for notice in needs:
        await expect(notice).to_be_hidden()
    await button(page, "Close replay").click()
    for notice in needs:
        await expect(notice).to_be_visible()


async def test_a_folder_can_be_dropped_on_the_page(page, site_url, tmp_path):
    await visit(page, site_url)
    many = {f"data/{number}.txt": b"" for number in range(120)}
    await drop(page, written(tmp_path / "calc", FILES | many))
    await expect(
        page.get_by_text("Opened calc with 123 files, and skipped 2: .env, node_modules/.")
    ).to_be_visible()
    await expect(bar(page)).to_have_text("1 / 3 passing")


async def test_a_person_edits_creates_and_deletes_files_which_outlast_another_project(page, site_url):
    await open_zip(page, site_url)
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), CALC.replace("a - b", "a + b"))
    await button(page, "Cancel").click()
    await button(page.get_by_role("dialog", name="Discard your changes?"), "Cancel").click()
    await button(page, "Save").click()
    await expect(bar(page)).to_have_text("2 / 3 passing")

    await press(page, "New file")
    await field(page, "Path").fill("../test_mine.py")
    await type_over(field(page, "Content"), "def test_mine():\n    assert False\n")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("outside the project")
    await field(page, "Path").fill("test_mine.py")
    await button(page, "Save").click()
    await expect(bar(page)).to_have_text("2 / 4 passing")
    await press(page, "Delete")
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(bar(page)).to_have_text("2 / 3 passing")

    await pick(page, "Open project", "broken.zip", zip_of(FILES)[:200])
    await expect(page.get_by_role("alert")).to_contain_text("broken.zip")
    await pick(page, "Open project", "other.zip", zip_of(FILES))
    await expect(bar(page)).to_have_text("1 / 3 passing")
    await button(page, "Open it again").click()
    await expect(bar(page)).to_have_text("2 / 3 passing")
    await reload(page)
    await expect(region(page, "Files")).to_contain_text("a + b")
    await button(page, "Reset sandbox").click()
    await expect(bar(page)).to_have_text("1 / 3 passing")


async def test_tests_that_a_shared_loop_cuts_short_are_listed_as_not_run(page, site_url):
    await open_zip(page, site_url)
    await button(page, "Details").click()
    await field(page, "Timeout in seconds").fill("1")
    await button(page, "Apply and test").click()
    await press(page, "New file")
    await field(page, "Path").fill("test_loop.py")
    await type_over(
        field(page, "Content"), "".join(f"def test_{n}():\n    while True: pass\n" for n in range(8))
    )
    await button(page, "Save").click()
    await expect(bar(page)).to_have_text("1 / 11 passing")
    await expect(region(page, "Test results")).to_contain_text("Failing (6) · Not run (3)")


async def test_the_page_says_where_the_sandbox_may_be_the_cause(page, site_url):
    source = b"""import shutil, threading
def test_pager(): assert shutil.which("less") == "more"
def test_thread(): threading.Thread(target=int).start()
"""
    await visit(page, site_url)
    await pick(page, "Open project", "test_it.py", source)
    await expect(bar(page)).to_have_text("1 / 2 passing")
    results = region(page, "Test results")
    await expect(results).to_contain_text("Threads took turns")
    await results.get_by_text("test_pager").first.click()
    await expect(results.get_by_text("The sandbox may be the cause. test_it.py:2 asked for")).to_be_visible()
