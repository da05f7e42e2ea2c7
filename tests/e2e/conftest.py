import shutil
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.async_api import expect

from pocket_agent.sitegen.publish import SINGLE_FILE, write_site
from tests.e2e.hosting import Host
from tests.e2e.lending import LENDING_SCRIPT, Lender
from tests.warm_runner import NO_SPARES

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def build_once(tmp_path_factory, worker_id):
    """For all of xdist's workers together."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def build(name, write):
        with FileLock(base / f"{name}.lock"):
            if not (base / name).exists():
                write(base / name)
        return base / name

    return build


@pytest.fixture(scope="session")
def site_folder(build_once):
    """Not compressed, which spares each test the inflating."""
    return build_once("site", partial(write_site, compressed=False))


@pytest.fixture(scope="session")
def published_folder(build_once):
    return build_once("published", write_site)


@pytest.fixture(scope="session")
def single_file(tmp_path_factory, published_folder):
    """Alone in its folder, under a name that needs escaping in an address."""
    (folder := tmp_path_factory.mktemp("stick") / "Übung #1").mkdir()
    return Path(shutil.copy(published_folder / SINGLE_FILE, folder / "pocket agent (2).html"))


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
async def new_context(request, browser, light_browser, runner, console_errors):
    """Opens a fresh browser profile. It takes the options of Playwright's `new_context`."""
    contexts, lender = [], Lender(runner._frame, remembers="by_chance" not in request.keywords)
    browser = browser if "real_parts" in request.keywords else light_browser

    async def open_context(service_worker=False, **options):
        context = await browser.new_context(**options)
        contexts.append(context)
        if not {"own_sandbox", "real_parts"} & {*request.keywords}:
            await context.expose_function("lentFrame", lender.answer)
            await context.add_init_script(path=LENDING_SCRIPT)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
        context.on("console", lambda line: line.type == "error" and console_errors.append(line.text))
        if browser is light_browser:
            await context.add_init_script(NO_SPARES)
        if not service_worker:
            # Playwright's own `service_workers="block"` throws inside a sandboxed frame.
            await context.add_init_script("delete Navigator.prototype.serviceWorker")
        return context

    yield open_context
    for context in contexts:
        await context.close()
    await lender.close()


@pytest.fixture
async def page(new_context):
    """A blank tab with no service worker. The test fails if it logs an error."""
    return await (await new_context()).new_page()
