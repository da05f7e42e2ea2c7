"""A bug of one's own, the editor, and getting around a project."""

import io
import re
import zipfile

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    assert_accessible,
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
    run_to_review,
    text_in,
    type_over,
    use_server,
    visit,
)
from tests.engine import CALC, FINISH, FIX, TESTS
from tests.models.provider_server import ProviderServer
from tests.projects.packing import written, zipped

pytestmark = pytest.mark.slow

PASTED = {
    "Python": (
        "def twice(n):\n    return n + 1\n",
        "test_main.py",
        "from main import twice\n\ndef test_twice():\n    assert twice(4) == 8\n",
    ),
    "JavaScript": (
        "export function twice(n) {\n  return n + 1;\n}\n",
        "main.test.js",
        'import assert from "node:assert";\nimport test from "node:test";\n'
        'import { twice } from "./main.js";\n'
        'test("twice", () => assert.equal(twice(4), 8));\n',
    ),
}


async def new_project(page, language):
    await button(page, "New project").click()
    await button(page, language).click()
    await expect(field(page, "Content")).to_be_focused()
    await expect(bar(page)).to_have_text("1 / 1 passing")


async def test_the_first_screen_has_at_most_twenty_controls_and_loads_no_editor(page, site_url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await visit(page, site_url)
    controls = page.locator(":is(button, a, input, select, [role=separator]):not(#tree *):visible")
    assert 15 < await controls.count() <= 20
    for name in "Run", "Stop", "Reset sandbox", "Shuffle bugs", "Export trace", "Download patch", "Settings":
        await expect(button(page, name)).to_be_in_viewport(ratio=1)
    assert [url for url in requests if "vendor/editor.js" in url] == []
    async with page.context.expect_page() as manual:
        await page.get_by_role("link", name="Manual").click()
    await (await manual.value).get_by_role("link", name="The page", exact=True).click()
    await expect((await manual.value).get_by_role("cell", name="Run tests", exact=True)).to_be_visible()


@pytest.mark.parametrize("language", ["Python", "JavaScript"])
async def test_a_pasted_function_and_test_go_red_and_then_green_by_hand(page, site_url, language):
    code, test_file, test = PASTED[language]
    await visit(page, site_url)
    await new_project(page, language)
    await type_over(field(page, "Content"), code)
    await button(page, test_file).click()
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), test)
    await button(page, "Run tests").click()
    await expect(bar(page)).to_have_text("0 / 1 passing")

    await region(page, "Test results").locator("summary").click()
    await expect(page.get_by_role("link", name=f"{test_file}:4")).to_be_visible()
    await page.locator("#tree").get_by_role("button", name=re.compile(r"^main\.(py|js)")).click()
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), code.replace("n + 1", "n * 2"))
    await page.keyboard.press("ControlOrMeta+s")
    await expect(bar(page)).to_have_text("1 / 1 passing")
    await expect(field(page, "Content")).to_be_focused()
    await assert_accessible(page)


async def test_a_model_fixes_a_new_project_and_dropped_files_can_join_it(page, site_url, tmp_path):
    await visit(page, site_url)
    await new_project(page, "Python")
    await type_over(field(page, "Content"), "def add(a, b):\n    return a - b\n")
    fix = call("propose_edit", path="main.py", find="a - b", replace="a + b", reason="Add.")
    with ProviderServer(ScriptedModel([fix, FINISH]), key="sk-test-key") as server:
        await use_server(page, server)
        await expect((await run_to_end(page)).get_by_role("heading")).to_have_text("✓ Verified")

    folder = written(tmp_path, {"calc.py": CALC, "tests/test_calc.py": TESTS, ".env": "TOKEN=1"})
    await drop(page, folder / "calc.py", folder / "tests", folder / ".env")
    await button(page, "Add to this project").click()
    await expect(page.get_by_text("Added calc.py, tests/test_calc.py, and skipped 1: .env.")).to_be_visible()
    await expect(bar(page)).to_have_text("2 / 3 passing")
    await reload(page)
    await press(page, "Project")
    await expect(page.get_by_role("row", name=".env")).to_contain_text("may hold secrets")


async def test_the_editor_opens_where_one_reads_and_keeps_the_other_bytes(page, site_url):
    lines = [f"x{n} = {n}".encode() + (b"\r\n", b"\n", b"\r")[n % 3] for n in range(1, 301)]
    lines[199] = b"def boom(): raise ValueError('caf\xc3\xa9')\n"
    files = {
        "long.py": b"\xef\xbb\xbf" + b"".join(lines),
        "test_it.py": "import long\ndef test(): long.boom()\n",
    }
    await visit(page, site_url)
    await pick(page, "Open project", "it.zip", zipped(files))
    await expect(bar(page)).to_have_text("0 / 1 passing")
    await region(page, "Test results").locator("summary").click()
    await page.get_by_role("link", name="long.py:200").press("Enter")
    await expect(page.locator(".line.marked")).to_contain_text("def boom")
    await expect(page.locator(".line.marked")).to_be_in_viewport()

    await button(page, "Edit").press("Enter")
    await expect(field(page, "Content")).to_be_focused()
    await page.keyboard.type("# ")
    await page.keyboard.press("ControlOrMeta+End")
    for key in "Tab", "Space", "Escape", "Tab":
        await page.keyboard.press(key)
    await expect(button(page, "Save")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(button(page, "long.py edited")).to_be_visible()
    await press(page, "Changes")
    lines[199] = b"# " + lines[199]
    saved = zipfile.ZipFile(io.BytesIO(await downloaded(page, "Download zip"))).read("it/long.py")
    assert saved == b"\xef\xbb\xbf" + b"".join(lines) + b"     "


async def test_a_note_an_amendment_and_a_half_typed_file_outlast_a_reload_and_stop(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await field(page, "Note to the agent").fill("My note")
    await button(page, "Amend").click()
    await expect(field(page, "Amended file")).to_be_focused()
    await page.keyboard.type("# amended")
    await button(page, "dates.py").click()
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), "# half typed")
    await reload(page)
    await expect(field(page, "Note to the agent")).to_have_value("My note")
    await expect(field(page, "Amended file")).to_contain_text("# amended")
    await expect(field(page, "Content")).to_have_text("# half typed")
    await assert_accessible(page)

    await button(page, "Stop").click()
    await expect(field(page, "Message for the agent")).to_have_value("My note")
    await button(page, "Show it").click()
    assert "# amended" in await text_in(field(page, "Content"))
    await expect(region(page, "Files")).to_contain_text("Not saved yet:src/dates.py")
    await assert_accessible(page)


async def test_a_large_tree_is_filtered_follows_the_agent_and_its_panes_are_resized(page, site_url):
    files = {f"pkg/m{n:03}.py": "x = 1\n" for n in range(200)} | {
        "calc.py": CALC,
        "tests/test_calc.py": TESTS,
    }
    await visit(page, site_url)
    await pick(page, "Open project", "big.zip", zipped(files))
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await field(page, "Filter files").fill("PKG 19")
    await expect(page.locator("#tree li")).to_have_count(12)
    await assert_accessible(page)
    await field(page, "Filter files").fill("")

    with ProviderServer(
        ScriptedModel([call("read_file", path="pkg/m190.py"), FIX]), key="sk-test-key"
    ) as server:
        await use_server(page, server)
        await page.get_by_role("combobox", name="Speed").select_option("step")
        await button(page, "Run").click()
        await expect(button(page, "m190.py")).to_be_in_viewport(ratio=1)
        await button(page, "Next step").click()
        await expect(button(page, "Approve")).to_be_in_viewport(ratio=1)
    await button(page, "m005.py").click()
    await expect(field(page, "Code")).to_have_text("x = 1")
    assert (await field(page, "Code").bounding_box())["height"] > 120

    async def width():
        return (await region(page, "Files").bounding_box())["width"]

    before, handle = await width(), page.get_by_role("separator", name="Width of Files")
    await handle.hover()
    await page.mouse.down()
    await page.mouse.move(before + 120, 400)
    await page.mouse.up()
    dragged = await width()
    assert 80 < dragged - before < 120
    await handle.press("ArrowLeft")
    keyed = await width()
    await reload(page)
    assert before < keyed == await width() < dragged


async def test_keys_on_the_demo_menu_and_a_replay_leave_a_review_waiting(page, site_url):
    await visit(page, site_url)
    card = await run_to_review(page)
    await field(page, "Note to the agent").fill("Still here")
    await field(page, "Demo or example").press("ArrowDown")
    await page.keyboard.press("Escape")
    await field(page, "Demo or example").select_option("JavaScript demo")
    await button(page.get_by_role("dialog", name="Stop the run?"), "Cancel").click()
    await expect(field(page, "Demo or example")).to_have_value("demo:python")
    await button(page, "Replay").click()
    await expect(page.get_by_text("Your run waits for your review")).to_be_visible()
    await button(page, "Close replay").click()
    await expect(field(card, "Note to the agent")).to_have_value("Still here")
