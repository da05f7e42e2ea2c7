import pytest
from playwright.async_api import async_playwright

from pocket_agent.native.chromium import launch_chromium
from pocket_agent.native.sandbox import sandbox_in

pytest_plugins = ["tests.quick_runner"]


@pytest.fixture(scope="session", autouse=True)
def package_cache(tmp_path_factory):
    """No test reads or fills the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCKET_AGENT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
async def browser():
    """One headless Chromium for the whole session. Give each test a context or a page of its own."""
    async with async_playwright() as playwright:
        browser = await launch_chromium(playwright)
        yield browser
        await browser.close()


@pytest.fixture(scope="session")
async def runner(browser):
    """The real sandbox."""
    async with sandbox_in(browser) as runner:
        yield runner
