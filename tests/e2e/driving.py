"""Drives the page as a person does: by role and name."""

import json
from pathlib import Path

from playwright.async_api import expect

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PHONE = {"width": 360, "height": 640}
DUMP_STORAGE = """async () => {
  const settled = (request) => new Promise((done) => { request.onsuccess = () => done(request.result); });
  const stored = [];
  for (const { name } of await indexedDB.databases()) {
    const database = await settled(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      stored.push(await settled(database.transaction(store).objectStore(store).getAll()));
    }
  }
  return JSON.stringify([stored, localStorage, document.cookie, location.href, document.body.outerHTML]);
}"""
MAY_LEAVE = "dispatchEvent(new Event('beforeunload', { cancelable: true }))"
"""False while the page writes. The browser would ask, and a driver always answers Leave."""
WATCH = """(root, selector) => {
  const texts = [];
  const note = () => {
    const text = (selector ? root.querySelector(selector) : root)?.textContent;
    if (text && text !== texts.at(-1)) texts.push(text);
  };
  new MutationObserver(note).observe(root, { childList: true, subtree: true });
  return texts;
}"""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


MENUS = {
    "More": ("History", "Race", "Audit trail", "Copy link", "Share", "Open from GitHub"),
    "File": ("New file", "Delete", "Hide this test", "Changes", "Project"),
}


async def press(page, name):
    """A button, in whichever menu it is."""
    for menu in (menu for menu, names in MENUS.items() if name in names):
        await button(page, menu).click()
    await button(page, name).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def field(scope, name):
    return scope.get_by_label(name, exact=True)


def bar(scope):
    return scope.get_by_role("progressbar", name="Tests")


async def ready(page):
    await page.wait_for_selector("body[data-ready]")


async def visit(page, site_url, query="", speed="fast"):
    await page.goto(f"{site_url}?speed={speed}&{query}")
    await ready(page)


async def reload(page):
    await page.wait_for_function(f"() => {MAY_LEAVE}")
    await page.reload()
    await ready(page)
    await page.get_by_role("combobox", name="Speed").select_option("fast")


async def run_to_end(page, start="Run"):
    """With Auto-approve. Gives the summary card."""
    await field(page, "Auto-approve").check()
    await button(page, start).click()
    return await ended(page)


async def ended(page):
    await expect(region(page, "Run summary")).to_be_visible()
    await expect(button(page, "Run")).to_be_enabled()
    return region(page, "Run summary")


async def run_to_review(page):
    await button(page, "Run").click()
    await expect(button(page, "Approve")).to_be_visible()
    return page.get_by_role("group", name="Pending review")


async def watch(scope, selector=""):
    """For what may be gone before `expect` looks. Gives a function that lists its texts from now on."""
    return (await scope.evaluate_handle(WATCH, selector)).json_value


async def downloaded(page, name, scope=None):
    async with page.expect_download() as download:
        await button(scope or page, name).click()
    return Path(await (await download.value).path()).read_bytes()


async def exported(page):
    return json.loads(await downloaded(page, "Export trace"))


async def change_settings(page, **values):
    """Names are the fields' labels, with underscores for spaces."""
    await button(page, "Settings").click()
    for name, value in values.items():
        control = field(page.get_by_role("dialog"), name.replace("_", " "))
        await (control.select_option(value) if name in ("Provider", "Effort") else control.fill(value))
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def use_server(page, server, provider="OpenAI-compatible", key="sk-test-key"):
    await change_settings(page, Provider=provider, Base_URL=server.base_url, Model="demo-model", API_key=key)


async def text_in(editor):
    await editor.wait_for()
    return await editor.evaluate("each => Array.from(each.children, line => line.textContent).join('\\n')")


async def type_over(editor, text):
    """As a paste over all that it holds."""
    await editor.press("ControlOrMeta+a")
    await editor.page.keyboard.insert_text(text)


async def drop(page, *paths):
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    devtools = await page.context.new_cdp_session(page)
    for kind in "dragEnter", "dragOver", "drop":
        await devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 20, "data": data})


async def pick(page, name, filename, data):
    await field(page, name).set_input_files(
        {"name": filename, "mimeType": "application/octet-stream", "buffer": data}
    )


async def assert_accessible(page):
    """axe-core finds nothing, and nothing is wider than the screen."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text(encoding="utf-8"))
    await page.evaluate("Promise.allSettled(document.getAnimations().map(each => each.finished))")
    options = {"iframes": False, "preload": False, "resultTypes": ["violations"]}
    violations = await page.evaluate("async (options) => (await axe.run(options)).violations", options)
    problems = [(v["id"], n["html"][:120], n["failureSummary"]) for v in violations for n in v["nodes"]]
    assert not problems, problems
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
