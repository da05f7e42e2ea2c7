"""The frame's guards hold for JavaScript, each against the test's own page or its own loopback listener."""

import asyncio

import pytest

from pocket_agent.native.sandbox import BrowserFrame, host_page
from tests.sandbox.javascript.node import project
from tests.sandbox.samples import outcomes, result_of, watched
from tests.sandbox.test_isolation import (
    NETWORK,
    STORAGE,
    fill_storage,
    in_an_ordinary_worker,
    listening,
    loading,
)


@pytest.fixture
async def page(browser):
    async with host_page(browser) as page:
        yield page


def probing(probe):
    """A test named after the probe's answer. Inside `eval`, `import()` is the browser's own."""
    return f"test(`[${{(await eval({loading(probe)!r})).default}}]`, () => {{}});"


async def test_project_code_reaches_no_network(page):
    async with listening() as (port, connections):
        probe = NETWORK.replace("PORT", port)
        files = {
            "a.test.js": f'+{probing(probe)} test("import", () => import("http://127.0.0.1:{port}/"));',
            "b.test.js": f'import "http://127.0.0.1:{port}/";',
        }
        run = await BrowserFrame(page).runner().run_tests(project(files))
        assert outcomes(run) == {"[tried]": "passed", "import": "failed", "b.test.js": "error"}
        assert "the sandbox has no network" in result_of(run, "import").message
        assert connections == []
        await in_an_ordinary_worker(page, probe)
        reached = {line.split()[1] for line in connections if line}
        assert reached == {b"/fetch", b"/import", b"/xhr", b"/socket", b"/events"}


async def test_project_code_reaches_none_of_the_pages_storage(page):
    await fill_storage(page)
    run = await BrowserFrame(page).runner().run_tests(project(probing(STORAGE)))
    assert outcomes(run)["[]"] == "passed"
    assert await in_an_ordinary_worker(page, STORAGE) == "cache database lock"
    await page.wait_for_function("heard.length")
    assert await page.evaluate("heard") == [await page.evaluate("origin")]


@pytest.mark.slow
async def test_a_run_goes_on_after_the_page_crashes_as_it_does_when_the_heap_is_full(page):
    session = await page.context.new_cdp_session(page)
    crashing = []

    def crash_once(progress):
        if progress.results and not crashing:
            crashing.append(asyncio.ensure_future(session.send("Page.crash")))

    source = 'test("a", () => {}); test("b", () => new Promise(() => {})); test("c", () => {});'
    runner = BrowserFrame(page).runner()
    run = await watched(runner, project(source, timeout=60), crash_once)
    runner.close()
    await asyncio.gather(*crashing, return_exceptions=True)
    assert outcomes(run) == {"a": "passed", "b": "crashed", "c": "passed"}
