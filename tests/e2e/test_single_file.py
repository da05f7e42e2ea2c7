"""The page as one file, opened from a disk with the network off."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    assert_accessible,
    bar,
    button,
    downloaded,
    ended,
    exported,
    field,
    pick,
    ready,
    region,
    reload,
    run_to_end,
    run_to_review,
    text_in,
    type_over,
    use_server,
    visit,
)
from tests.e2e.hosting import Host
from tests.e2e.test_boot import BLOCK_STORAGE
from tests.mocking import OverHttp
from tests.models.provider_server import ProviderServer
from tests.package_index import PackageIndex, wheel


def refusals(*addresses):
    """Tests that pass where the browser refuses each way to the addresses, and to its storage."""
    return f"""import js, pytest
from pyodide.ffi import JsException

@pytest.mark.parametrize("address", {addresses!r})
@pytest.mark.parametrize("way", [
    "WorkerGlobalScope.prototype.importScripts.call(self, address)",
    "const request = new XMLHttpRequest(); request.open('GET', address, false); request.send()",
])
def test_address(way, address):
    with pytest.raises(JsException, match="NetworkError|SecurityError"):
        js.Function("address", way)(address)

def test_storage():
    with pytest.raises(JsException, match="SecurityError"):
        js.indexedDB.open("pocket-agent")
"""


@pytest.fixture
async def offline_page(new_context, single_file):
    """The test fails if it asks for anything but the file itself."""
    context, requests = await new_context(service_worker=True, offline=True), []
    context.on("request", lambda request: requests.append(request.url))
    yield await context.new_page()
    assert [url for url in requests if not url.startswith((single_file.as_uri(), "blob:", "data:"))] == []


@pytest.mark.slow
@pytest.mark.own_sandbox
async def test_the_bar_turns_green_and_the_run_is_exported_and_outlasts_a_reload(offline_page, single_file):
    page = offline_page
    await visit(page, single_file.as_uri())
    await expect(bar(page)).to_have_text("7 / 11 passing")
    await expect(page.get_by_role("contentinfo")).to_contain_text("The browser saves your settings and runs")
    await run_to_review(page)
    await assert_accessible(page)
    await button(page, "Reject").click()
    await field(page, "Auto-approve").check()
    await expect((await ended(page)).get_by_role("heading")).to_have_text("✓ Verified")
    assert (await exported(page))["version"] == 3
    assert b"+++ b/src/cart.py" in await downloaded(page, "Download patch")
    await reload(page)
    await expect(bar(page)).to_have_text("11 / 11 passing")


@pytest.mark.slow
@pytest.mark.own_sandbox
async def test_the_javascript_demo_the_editor_and_the_solver_are_in_it(offline_page, single_file):
    page = offline_page
    await visit(page, single_file.as_uri(), "demo=javascript")
    await expect((await run_to_end(page)).get_by_role("heading")).to_have_text("✓ Verified")
    await visit(page, single_file.as_uri(), "demo=python&example=plant-a-bug")
    editor = page.get_by_role("textbox", name="Content")
    await type_over(editor, (await text_in(editor)).replace(">= SATURDAY", "> SATURDAY"))
    await expect(await run_to_review(page)).to_contain_text("fixes 1, breaks 0")


@pytest.mark.slow
async def test_the_manual_and_the_licences_are_in_it(offline_page, single_file):
    await visit(offline_page, single_file.as_uri())
    async with offline_page.expect_popup() as opened:
        await offline_page.get_by_role("link", name="Manual").click()
    page = await opened.value
    await page.get_by_role("link", name="How it works").first.click()
    await expect(page).to_have_title("How it works · Pocket Coding Agent")
    await page.wait_for_function("document.querySelector('main img').naturalWidth")
    await assert_accessible(page)
    await page.locator("a[href='?page=verdict#tampering']").first.click()
    await expect(page.locator("#tampering")).to_be_in_viewport()
    await page.get_by_role("link", name="Licences").click()
    await expect(page.get_by_role("heading", name="pyodide")).to_be_visible()
    await page.get_by_role("link", name="← Pocket Coding Agent").click()
    await expect(bar(page)).to_have_text("7 / 11 passing")


@pytest.mark.slow
@pytest.mark.real_parts
async def test_project_code_reaches_no_network_storage_or_file(page, single_file, tmp_path, console_errors):
    (neighbour := tmp_path / "neighbour.js").write_text("")
    with Host(tmp_path) as host:
        await visit(page, single_file.as_uri())
        source = refusals(f"{host.url}neighbour.js", neighbour.as_uri())
        await pick(page, "Open project", "test_it.py", source.encode())
        await expect(bar(page)).to_have_text("5 / 5 passing")
        assert host.sent == []
        console_errors.clear()
        await page.evaluate(
            "url => fetch(url, { mode: 'no-cors' }).then(() => {})", f"{host.url}neighbour.js"
        )
        assert host.sent == ["neighbour.js"]


@pytest.mark.slow
@pytest.mark.real_parts
async def test_a_browser_that_does_not_isolate_the_frame_runs_nothing(page, single_file):
    await page.add_init_script("HTMLIFrameElement.prototype.setAttribute = () => {}")
    await page.goto(single_file.as_uri())
    await expect(page.get_by_text("does not isolate sandboxed frames").first).to_be_visible()


@pytest.mark.slow
@pytest.mark.own_sandbox
async def test_it_works_and_says_so_where_nothing_can_be_stored(offline_page, single_file):
    await offline_page.add_init_script(BLOCK_STORAGE)
    await visit(offline_page, single_file.as_uri())
    await expect(bar(offline_page)).to_have_text("7 / 11 passing")
    await expect(offline_page.locator("#offline-status")).to_have_text(
        "This page is one file. "
        "Your settings, runs and installed packages last until you reload or close the tab."
    )


@pytest.mark.slow
async def test_a_real_model_works_with_a_key_and_signing_in_is_not_offered(page, single_file):
    await visit(page, single_file.as_uri())
    await button(page, "Settings").click()
    await expect(field(page, "Provider")).to_be_visible()
    await expect(button(page, "Sign in with OpenRouter")).to_be_hidden()
    await page.keyboard.press("Escape")
    with ProviderServer(OverHttp("batch"), key="sk-test-key") as server:
        await use_server(page, server)
        await run_to_end(page)
    await expect(region(page, "Run summary").get_by_role("heading")).to_have_text("✓ Verified")


@pytest.mark.slow
@pytest.mark.own_sandbox
async def test_packages_can_be_installed_and_last_as_long_as_the_page(page, single_file):
    files = {"requirements.txt": "prices", "test_a.py": "import prices\ndef test(): pass"}
    with PackageIndex(wheel("prices")) as index:
        await visit(page, single_file.as_uri())
        picked = [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files.items()]
        await field(page, "Open project").set_input_files(picked)
        await button(page, "Choose and install").click()
        await field(page, "Index URL").fill(index.url)
        await button(page, "Install and test").click()
        await expect(bar(page)).to_have_text("1 / 1 passing")
    await expect(page.get_by_role("contentinfo")).to_contain_text("installed packages last until you reload")
    assert await page.evaluate("caches.open('pocket-agent-packages').then((cache) => cache.keys())") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:9_000_000] + data[9_000_004:]]
)
async def test_a_copy_that_is_cut_short_or_damaged_says_so(page, single_file, tmp_path, damage):
    (copy := tmp_path / "copy.html").write_bytes(damage(single_file.read_bytes()))
    await page.goto(copy.as_uri())
    await expect(page.get_by_text("This file is incomplete or damaged")).to_be_visible()


@pytest.mark.slow
async def test_the_sites_copy_works_with_other_line_ends_and_one_saved_from_the_running_page_is_refused(
    page, published_folder, tmp_path, console_errors
):
    with Host(published_folder) as host:
        await visit(page, host.url)
        assert "pocket-agent.html" not in host.sent
        await button(page, "More").click()
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download this page as one file").click()
        data = Path(await (await download.value).path()).read_bytes()
    await button(page, "More").click()
    await page.get_by_role("link", name="Download this page as one file").click()
    await expect(page.get_by_role("alert")).to_contain_text("It needs a connection to this site.")
    console_errors[:] = [line for line in console_errors if "Failed to load resource" not in line]
    (copy := tmp_path / "attachment.htm").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    await page.goto(copy.as_uri())
    await ready(page)
    await expect(bar(page)).to_have_text("7 / 11 passing")
    assert console_errors == []

    (saved := tmp_path / "saved.html").write_text(await page.content(), encoding="utf-8")
    await page.goto(saved.as_uri())
    await expect(page.get_by_text("This file is incomplete or damaged")).to_be_visible()
    console_errors.clear()  # The page's policy refuses the style attributes that saving wrote out.
