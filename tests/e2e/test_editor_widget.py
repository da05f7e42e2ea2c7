"""The editor by itself, under the page's policy and with its colours, but without Python."""

import re

import pytest
from playwright.async_api import expect

from tests.e2e.driving import assert_accessible

pytestmark = pytest.mark.slow

PAGE = """<!doctype html><html lang="en"><title>Editor</title>{policy}
<link rel="icon" href="data:,"><link rel="stylesheet" href="static/page.css">
<main><h1>Editor</h1><div id="host"></div><button>After</button></main>"""

OPEN = """async ([text, path, line]) => {
  const { openEditor } = await import("./static/vendor/editor.js");
  const host = document.getElementById("host");
  host.style.height = "300px";
  window.saves = 0;
  const onChange = (text) => { window.text = text; };
  window.editor = openEditor(host, { text, path, label: "Source", onChange, onSave: () => saves++ });
  editor.goTo(line, 100);
  editor.focus();
}"""


@pytest.fixture
async def blank(page, site_folder, site_url):
    index = (site_folder / "index.html").read_text("utf-8")
    policy = re.search(r'<meta http-equiv="Content-Security-Policy"[^>]*>', index)[0]
    body = PAGE.format(policy=policy)
    await page.route(f"{site_url}blank", lambda route: route.fulfill(body=body, content_type="text/html"))
    await page.goto(f"{site_url}blank")
    return page


async def press(page, *keys):
    for key in keys:
        await page.keyboard.press(key)


async def test_typing_indents_as_the_file_does_and_changes_nothing_else(blank):
    rest = "if a:\n\tb = '\u202b\r\u034f\ufe0f\U000e0100\u00a0'  \n"
    await blank.evaluate(OPEN, [rest, "a.py", 99])
    source = blank.get_by_role("textbox", name="Source")
    await expect(source).to_contain_text("U+202BU+000DU+034FU+FE0FU+E0100")
    await blank.keyboard.type("def f():\nreturn (")
    await press(blank, "Tab", "Tab", "Shift+Tab", "ControlOrMeta+s")
    assert await blank.evaluate("[text, saves]") == [rest + "def f():\n\t\treturn (", 1]

    await blank.locator("#host").evaluate("host => document.querySelector('h1').after(host)")
    await blank.evaluate("editor.focus()")
    await press(blank, *["ControlOrMeta+z"] * 6)
    assert await blank.evaluate("text") == rest

    keyword = source.get_by_text("if", exact=True)
    await expect(keyword).to_have_css("color", "rgb(122, 61, 189)")
    await blank.evaluate("editor.setPath('a.txt')")
    await expect(keyword).to_have_count(0)


async def test_it_opens_at_a_line_and_can_be_searched_and_left_by_keyboard(blank):
    text = "".join(f"const n{n} = ['{'word ' * (n % 50)}', {n}]; // note\n" for n in range(1, 400))
    await blank.evaluate(OPEN, [text, "a.js", 200])
    top = (await blank.locator("#host").bounding_box())["y"]
    line = blank.locator(".cm-line", has_text="n200 ")
    assert (await line.bounding_box())["y"] - top == pytest.approx(100, abs=1)

    await press(blank, "ControlOrMeta+f")
    await blank.keyboard.type("n20")
    await blank.get_by_role("textbox", name="Replace").press_sequentially("m20")
    for scheme in ("light", "dark"):
        await blank.emulate_media(color_scheme=scheme)
        await assert_accessible(blank)
    await blank.get_by_role("button", name="replace all").press("Enter")
    assert await blank.evaluate("text") == text.replace("n20", "m20")

    after = blank.get_by_role("button", name="After")
    await press(blank, "Escape", "Tab")
    await expect(after).to_be_focused()
    await press(blank, "Shift+Tab", "Shift+End", "Escape", "Tab")
    await expect(after).to_be_focused()
    await press(blank, "Shift+Tab", "Tab")
    assert "\n  const m200 " in await blank.evaluate("text")
