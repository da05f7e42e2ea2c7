import gc

import pytest
from playwright.async_api import async_playwright

from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import sandbox_in
from pocket_agent.sandbox import frame
from pocket_agent.sandbox.reuse import Reuse
from tests.warm_runner import OneWorker, light_chromium

pytest_plugins = ["tests.quick_runner"]


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would go through all the tests and their imports.


@pytest.fixture(scope="session", autouse=True)
def package_cache(tmp_path_factory):
    """No test reads or fills the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCKET_AGENT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def slowdown(request, monkeypatch):
    """Time limits stretch on a busy machine, as this one is, and an endless loop burns a core meanwhile."""
    mark = request.node.get_closest_marker("slowdown")
    monkeypatch.setattr(frame, "MAX_SLOWDOWN", mark.args[0] if mark else 2)


@pytest.fixture(scope="session")
async def playwright():
    async with async_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
async def browser(playwright):
    """One headless Chromium for the whole session. Give each test a context or a page of its own."""
    browser = await launch_chromium(playwright)
    yield browser
    await browser.close()


@pytest.fixture(scope="session")
async def light_browser(playwright):
    """For pages and frames that live only seconds."""
    browser = await playwright.chromium.launch(executable_path=light_chromium())
    yield browser
    await browser.close()


@pytest.fixture(scope="session")
async def runner(browser):
    """The real sandbox. Unless a run must be fresh, it is made in one rewound worker that all tests share."""
    async with sandbox_in(browser) as runner:
        runner._reuse = OneWorker(fresh_evidence=True)
        yield runner


@pytest.fixture
def real_reuse(runner, monkeypatch):
    """The product's own choice of which jobs share a worker."""
    monkeypatch.setattr(runner, "_reuse", Reuse())
