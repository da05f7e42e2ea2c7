import json
import os
import shutil
import subprocess
from collections import Counter

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel
from pocket_agent.sitegen.vendor import CACHE, ROOT, ensure_vendor
from tests.cli.serving import COMMAND, serving
from tests.e2e.driving import (
    bar,
    button,
    exported,
    field,
    pick,
    reload,
    run_to_end,
    run_to_review,
    use_server,
)
from tests.e2e.hosting import Handler, Host
from tests.engine import CALC, FINISH, TESTS, edit
from tests.models.provider_server import ProviderServer
from tests.projects.packing import zipped

pytestmark = pytest.mark.slow


class Checkout:
    """A copy of the sources that a test may edit."""

    def __init__(self, folder):
        ensure_vendor()
        for name in ("py", "static", "docs"):
            shutil.copytree(ROOT / name, folder / name)
        for name in ("index.html", "pyscript.toml", "LICENSE", "package.json", "package-lock.json"):
            shutil.copy(ROOT / name, folder)
        # With a cache of its own, or what it builds would push out what the other tests use.
        (cache := folder / CACHE.relative_to(ROOT)).mkdir(parents=True)
        for path in [*CACHE.glob("*.xz"), *CACHE.glob("*.json")]:
            shutil.copy(path, cache)
        for package in (ROOT / "node_modules").glob("[!.]*"):
            (folder / "node_modules" / package.name).symlink_to(package)
        self.folder = folder
        self.env = os.environ | {"PYTHONPATH": str(folder / "py")}

    def edit(self):
        with (self.folder / "py/pocket_agent/demos/__init__.py").open("a") as source:
            source.write('DEMOS["python"] = "Second edition"')

    def build(self, name):
        subprocess.run([*COMMAND, "build", self.folder / name], env=self.env, check=True)
        return self.folder / name


@pytest.fixture(scope="module")
def builds(tmp_path_factory, site_folder):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    checkout.edit()
    return site_folder, checkout.build("second")


@pytest.fixture
async def context(new_context):
    return await new_context(service_worker=True)


async def visit(context, url, status="Offline ready"):
    page = await context.new_page()
    await page.goto(url)
    await expect(page.locator("#offline-status")).to_have_text(status)
    return page


async def edition(page):
    return "second" if "Second edition" in await field(page, "Demo or example").inner_text() else "first"


async def come_back_to(page):
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def update_button(page):
    return page.locator("#update")


@pytest.mark.own_sandbox
async def test_a_first_visit_downloads_nothing_twice_and_then_the_whole_job_works_offline(
    context, published_folder
):
    with Host(published_folder) as host:
        page = await visit(context, f"{host.url}index.html")
    repeated = {path for path, times in Counter(host.sent).items() if times > 1}
    # The browser makes its own requests for the tab's icon, and for a newer worker.
    assert repeated <= {"static/jar.svg", "service-worker.js"}
    await page.goto(f"{host.url}?speed=fast")
    await expect(page.locator("#offline-status")).to_have_text("Offline ready")

    await button(page, "Shuffle bugs").click()
    await page.wait_for_url(lambda url: "seed=" in url)
    await run_to_end(page)
    await expect(bar(page)).to_contain_text("11 / 11 passing")
    assert "propose_edit" in json.dumps(await exported(page))

    await button(page, "Edit").click()
    await expect(field(page, "Content")).to_contain_text("def ")

    await page.goto(f"{host.url}how-it-works.html")
    await expect(page.locator("main img")).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.own_sandbox
async def test_ruff_is_fetched_on_first_use_and_then_works_offline(context, published_folder):
    files = {
        "pyproject.toml": '[project]\nname = "calc"\nrequires-python = ">=3.9"\n',
        "calc.py": CALC,
        "test_calc.py": TESTS,
    }
    fix = edit("return a - b", "match a:\n        case _:\n            return a + b")
    with ProviderServer(ScriptedModel([fix, *[FINISH] * 4]), key="sk-test-key") as server:
        with Host(published_folder) as host:
            page = await visit(context, host.url)
            await use_server(page, server)
            await pick(page, "Open project", "calc.zip", zipped(files))
            await expect(bar(page)).to_have_text("1 / 2 passing")
            assert not any(path.endswith("ruff.bin") for path in host.sent)
            await run_to_end(page)
        await reload(page)
        await use_server(page, server)
        asked = len(server.posts)
        await expect(await run_to_end(page)).to_contain_text("does not run on Python 3.9")
        assert len(server.posts) > asked


@pytest.mark.own_sandbox
async def test_the_runtime_is_downloaded_once_even_from_a_host_that_forbids_caching(context, site_folder):
    class NoStore(Handler):
        def end_headers(self):
            self.send_header("Cache-Control", "no-store")
            super().end_headers()

    with Host(site_folder, NoStore) as host:
        await visit(context, host.url)
    assert {
        times for path, times in Counter(host.sent).items() if "/runtime/" in path and ".bin" in path
    } == {1}


async def test_requests_for_anything_but_the_sites_files_are_left_to_the_browser(context, site_url):
    page = await visit(context, site_url)

    async def is_answered_by_the_worker(path):
        async with page.expect_response(site_url + path) as response:
            await page.evaluate("path => fetch(path).then(response => response.text())", path)
        return (await response.value).from_service_worker

    assert await is_answered_by_the_worker("static/boot.js")
    assert not await is_answered_by_the_worker("pocket-agent-site.json")


@pytest.mark.parametrize("fault", ["missing", "from another build"])
async def test_offline_ready_is_not_claimed_while_a_file_is(context, site_folder, tmp_path, fault):
    folder = shutil.copytree(site_folder, tmp_path / "site")
    (folder / "licenses.html").unlink()
    if fault == "from another build":
        shutil.copy(site_folder / "licenses.html", folder)
        (folder / "static/code.css").write_text("")
    with Host(folder) as host:
        await visit(context, host.url, status="Not available offline")


async def test_a_cache_that_the_browser_evicted_is_filled_again(context, published_folder):
    with Host(published_folder) as host:
        page = await visit(context, host.url)
        await page.evaluate("async () => Promise.all((await caches.keys()).map(name => caches.delete(name)))")
        await reload(page)
        await expect(page.locator("#offline-status")).to_have_text("Offline ready")
    await reload(page)


async def test_an_update_is_offered_and_waits_for_the_run_and_for_other_tabs(context, builds):
    with Host(builds[0]) as host:
        page = await visit(context, f"{host.url}?speed=fast")
        await expect(update_button(page)).to_be_hidden()
        await run_to_review(page)

        host.folder = builds[1]
        host.sent.clear()
        await come_back_to(page)
        await expect(update_button(page)).to_be_visible()
        await expect(update_button(page)).to_be_disabled()
        # The browser looks for a newer version of what the worker imports, too.
        assert {path for path in host.sent if "/vendor/" in path} <= {"static/vendor/xz.js"}

        other = await visit(context, f"{host.url}?seed=1")
        await update_button(other).click()
        await expect(other.locator("#offline-status")).to_contain_text("other tabs")
        assert await edition(page) == await edition(other) == "first"
        await other.close()

    await button(page, "Stop").click()
    async with page.expect_navigation():
        await update_button(page).click()
    await expect(page.locator("#offline-status")).to_have_text("Offline ready")
    await expect(update_button(page)).to_be_hidden()
    assert await edition(page) == "second"
    assert len(await page.evaluate("caches.keys()")) == 1


async def test_in_a_checkout_an_edit_shows_on_reload_and_is_then_kept_offline(context, tmp_path):
    checkout = Checkout(tmp_path)
    with serving(env=checkout.env) as url:
        page = await visit(context, url)
        assert await edition(page) == "first"
        checkout.edit()
        await reload(page)
        assert await edition(page) == "second"
        await expect(page.locator("#offline-status")).to_have_text("Offline ready")
        await expect(update_button(page)).to_be_hidden()
    await reload(page)
    assert await edition(page) == "second"
