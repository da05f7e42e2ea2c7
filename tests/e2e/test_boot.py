import re
import threading
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from pocket_agent.native.chromium import find_chromium
from pocket_agent.sandbox.pack import pack
from pocket_agent.sitegen.vendor import ROOT
from tests.cli.packs import unpack
from tests.e2e.conftest import PATIENCE_MS
from tests.e2e.driving import bar, pick, ready, run_to_end, visit
from tests.e2e.hosting import SUB_PATH, Handler, Host

pytestmark = pytest.mark.slow

BLOCK_STORAGE = """
for (const name of ["indexedDB", "localStorage", "sessionStorage", "caches"]) {
  Object.defineProperty(globalThis, name, {
    configurable: true,
    get() { throw new DOMException("Storage is blocked.", "SecurityError"); },
  });
}
"""

# Chromium turns this on by itself in some launches, and samples less often.
HEAP_PROFILER = (
    "--enable-features=HeapProfilerReporting:stable-probability/1/nonstable-probability/1"
    "/renderer-prob-pct/100/renderer-sampling-rate-bytes/10000"
)

# On a JSPI stack of the page's own thread, this crashes the tab under that profiler.
ALLOCATING_THREAD = b"""import js, threading
def work(depth=0):
    for n in range(20): js.URL.new("http://a.invalid/" + "x" * 9000), js.Function(f"return {depth + n}")()
    if depth < 12: sorted([1], key=lambda _: work(depth + 1))
def test_it(): (thread := threading.Thread(target=work)).start(), thread.join(), work()
"""

# Playwright's own clock also empties `performance`, which the page reads.
HURRY = """
const wait = setTimeout.bind(window);
window.hurry = true;
window.setTimeout = (action, ms, ...rest) => wait(action, window.hurry ? ms / 100 : ms, ...rest);
"""


def trouble(page):
    return page.locator("#loading[data-failed]:visible")


@pytest.mark.real_parts
async def test_the_page_starts_in_pyscript_from_the_snapshot_and_its_own_folder(page, site_url):
    requests, lines = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda line: lines.append((line.type, line.text)))
    await page.goto(site_url)
    await ready(page)
    await expect(page.locator("#loading")).to_be_hidden()
    assert ("debug", "[pyscript/main] PyScript Ready") in lines
    assert [text for _, text in lines if "snapshot" in text] == []
    assert [url for url in requests if not url.startswith((site_url, "blob:"))] == []


@pytest.mark.parametrize("fits", [True, False])
async def test_the_layer_is_used_only_on_the_snapshot_that_it_was_made_for(page, site_url, site_folder, fits):
    parts = unpack((site_folder / "py/pocket_agent.bin").read_bytes())
    if not fits:
        parts = {re.sub("^[0-9a-f]{64}$", "another", name): data for name, data in parts.items()}
    probe = "import js, sys; js.window.layered = 'pocket_agent.core.loop' in sys.modules\n"
    main = probe + (site_folder / "py/main.py").read_text()
    await page.route(f"{site_url}py/main.py", lambda route: route.fulfill(body=main))
    await page.route(f"{site_url}py/pocket_agent.bin", lambda route: route.fulfill(body=pack(parts)))
    await page.goto(site_url)
    await expect(bar(page)).to_have_text("7 / 11 passing")
    assert await page.evaluate("layered") is fits


@pytest.mark.real_parts
async def test_the_policy_stops_an_injected_script(page, site_url, console_errors):
    await page.goto(f"{site_url}index.html")
    await ready(page)
    async with page.expect_console_message(lambda line: "Content Security Policy" in line.text):
        await page.evaluate("""document.body.insertAdjacentHTML(
            "beforeend", "<img src='data:,' onerror='window.injected = true'>")""")
    assert await page.evaluate("window.injected") is None
    console_errors.clear()


async def test_a_page_opened_from_disk_names_a_server_command(page, site_folder):
    await page.goto((site_folder / "index.html").as_uri())
    await expect(trouble(page)).to_contain_text("python3 -m http.server")


async def test_the_unbuilt_source_says_how_to_build_it(page, console_errors):
    await page.goto((ROOT / "index.html").as_uri())
    await expect(trouble(page)).to_contain_text("make run")
    # The browser objects to the placeholder where the policy will be.
    console_errors[:] = [error for error in console_errors if "{{policy}}" not in error]


@pytest.mark.parametrize("feature", ["WebAssembly", "Worker"])
async def test_a_browser_that_lacks_a_feature_is_told_so(page, site_url, feature):
    await page.add_init_script(f"delete window.{feature}")
    await page.goto(site_url)
    await expect(trouble(page)).to_contain_text(f"This browser lacks {feature}")


@pytest.mark.parametrize(
    "path",
    [
        "static/start.js",
        "static/vendor/pyscript/core.js",
        "static/vendor/runtime/wasm.bin",
        "pyscript.toml",
        "py/pocket_agent.bin",
        "py/main.py",
    ],
)
async def test_a_file_that_does_not_load_ends_in_advice(page, site_url, console_errors, path):
    await page.route(site_url + path, lambda route: route.fulfill(status=404))
    await page.goto(site_url)
    await expect(trouble(page)).to_contain_text("Check the connection, then reload")
    await page.close()
    console_errors.clear()


@pytest.mark.parametrize("fault", ["cut short", "a changed byte", "no decoder"])
async def test_a_download_that_cannot_be_inflated_ends_in_advice(
    page, published_folder, console_errors, fault
):
    path = "static/vendor/runtime/packages.bin"
    body = bytearray((published_folder / path).read_bytes())
    with Host(published_folder) as host:
        if fault == "cut short":
            del body[-1000:]
        elif fault == "a changed byte":
            body[1000] ^= 1
        else:
            await page.route("**/xz-worker.js", lambda route: route.fulfill(status=404))
        await page.route(host.url + path, lambda route: route.fulfill(body=bytes(body)))
        await page.goto(host.url)
        await expect(trouble(page)).to_contain_text(".bin arrived damaged. Check the connection, then reload")
        await page.close()
    console_errors.clear()


async def test_an_exception_in_python_is_shown(page, site_url, console_errors):
    await page.route(f"{site_url}py/main.py", lambda route: route.fulfill(body="1 / 0"))
    await page.goto(site_url)
    await expect(trouble(page)).to_contain_text("ZeroDivisionError: division by zero")
    await page.close()
    assert "Traceback" in console_errors.pop()


async def test_a_stalled_download_shows_progress_and_the_demo_then_advice_then_recovers(
    page, published_folder
):
    line_is_back = threading.Event()

    class Stalling(Handler):
        def copyfile(self, source, output):
            if self.path.endswith("snapshot.bin"):
                line_is_back.wait()
            super().copyfile(source, output)

    with Host(published_folder, Stalling) as host:
        await page.add_init_script(HURRY)
        await page.goto(host.url)
        await page.wait_for_function("document.querySelector('#loading progress').position > 0.2")
        assert await page.locator("#loading progress").evaluate("bar => bar.position") < 0.9
        await page.locator("summary", has_text="src/cart.py").click()
        await expect(page.locator("details[open] pre")).to_contain_text("def ")

        await expect(trouble(page)).to_contain_text("no progress for 30 seconds")

        await page.evaluate("window.hurry = false")
        line_is_back.set()
        await ready(page)
        await expect(page.locator("#loading")).to_be_hidden()


@pytest.mark.own_sandbox
async def test_the_page_works_where_storage_is_blocked(new_context, site_url):
    context = await new_context(service_worker=True)
    await context.add_init_script(BLOCK_STORAGE)
    page = await context.new_page()
    await page.goto(site_url)
    await ready(page)
    await expect(page.locator("#offline-status")).to_have_text("Not available offline")


@pytest.mark.own_sandbox
async def test_the_page_works_over_plain_http_as_from_a_teachers_laptop(new_context, site_folder):
    class Proxy(Handler):
        def send_head(self):
            self.path = urlsplit(self.path).path
            return super().send_head()

    with Host(site_folder, Proxy) as host:
        page = await (await new_context(proxy={"server": f"127.0.0.1:{host.server_port}"})).new_page()
        await page.goto(f"http://classroom.test{SUB_PATH}")
        await ready(page)
        assert await page.evaluate("isSecureContext") is False
        await expect(page.locator("#offline-status")).to_have_text("Not available offline")


@pytest.mark.real_parts
async def test_the_page_survives_chromiums_heap_profiler(browser, site_url):
    chromium = browser.browser_type
    path = find_chromium() or chromium.executable_path
    async with await chromium.launch(executable_path=path, args=[HEAP_PROFILER]) as profiled:
        page = await profiled.new_page()
        page.set_default_timeout(PATIENCE_MS)
        await visit(page, site_url)
        await run_to_end(page)
        await expect(bar(page)).to_have_text("11 / 11 passing")
        await pick(page, "Open project", "test_it.py", ALLOCATING_THREAD)
        await expect(bar(page)).to_have_text("1 / 1 passing")
