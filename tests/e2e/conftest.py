import pytest
from playwright.async_api import expect

from pocket_agent.sitegen.publish import write_single_file, write_site
from tests.e2e.hosting import Host

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def site_folder(tmp_path_factory):
    """Not compressed, which spares each test the inflating."""
    folder = tmp_path_factory.mktemp("site")
    write_site(folder, compressed=False)
    return folder


@pytest.fixture(scope="session")
def published_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    write_site(folder)
    return folder


@pytest.fixture(scope="session")
def single_file(tmp_path_factory):
    """Alone in its folder, under a name that needs escaping in an address."""
    path = tmp_path_factory.mktemp("stick") / "Übung #1" / "pocket agent (2).html"
    write_single_file(path)
    return path


@pytest.fixture(scope="session")
def site_url(site_folder):
    with Host(site_folder) as host:
        yield host.url


@pytest.fixture
def console_errors():
    """What the test's pages have logged as errors. A test that expects some checks and clears the list."""
    errors = []
    yield errors
    assert not errors, "\n".join(errors)


@pytest.fixture
async def new_context(browser, console_errors):
    """Opens a fresh browser profile. It takes the options of Playwright's `new_context`."""
    contexts = []

    async def open_context(service_worker=False, **options):
        context = await browser.new_context(**options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
        context.on("console", lambda line: line.type == "error" and console_errors.append(line.text))
        if not service_worker:
            # Playwright's own `service_workers="block"` throws inside a sandboxed frame.
            await context.add_init_script("delete Navigator.prototype.serviceWorker")
        return context

    yield open_context
    for context in contexts:
        await context.close()


@pytest.fixture
async def page(new_context):
    """A blank tab with no service worker. The test fails if it logs an error."""
    return await (await new_context()).new_page()
