"""The page against a loopback provider on another origin, and what becomes of the key."""

import json

import pytest
from playwright.async_api import expect

from pocket_agent.core.messages import Reply, Text
from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    DUMP_STORAGE,
    bar,
    button,
    change_settings,
    ended,
    exported,
    field,
    pick,
    press,
    ready,
    region,
    reload,
    run_to_end,
    use_server,
    visit,
)
from tests.mocking import OverHttp
from tests.models.provider_server import ProviderServer, Redirect, Stall, Status
from tests.sweeps import some_of

pytestmark = pytest.mark.slow

KEY = "sk-test-key"
FINISH = call("finish", summary="Done.")


def keys_sent_to(server):
    return [request for request in server.requests if KEY in str(request.headers) + str(request.path)]


@pytest.fixture
def failed_requests(console_errors):
    """The browser itself logs a request that is refused."""
    yield
    console_errors[:] = [
        text for text in console_errors if "Failed to load" not in text and "CORS" not in text
    ]


@pytest.mark.parametrize(
    ("provider", "path"),
    # Other tests here drive the page over Chat Completions.
    some_of(
        [
            ("Anthropic-compatible", "/messages"),
            ("OpenAI-compatible", "/chat/completions"),
            ("OpenAI", "/responses"),
        ],
        2,
    ),
)
async def test_each_protocol_drives_the_page_to_green(page, site_url, provider, path):
    with ProviderServer(OverHttp("batch"), key=KEY) as server:
        await visit(page, site_url)
        await use_server(page, server, provider)
        await expect(await run_to_end(page)).to_contain_text("✓ Verified")
        await expect(bar(page)).to_have_text("11 / 11 passing")
        await expect(region(page, "Test results")).to_contain_text("of 500,000 tokens")
        assert {request.path for request in server.posts} == {f"/v1{path}"}
        assert server.rejections == []


async def test_text_appears_as_it_arrives_and_stop_aborts_the_request(page, site_url):
    reply = Reply((Text("Let me look at the cart first. " * 20), call("list_files")), thinking="Pondering.")
    with ProviderServer(ScriptedModel([reply]), key=KEY) as server:
        server.inject(Stall(after=12))
        await visit(page, site_url)
        await use_server(page, server)
        await button(page, "Run").click()
        await expect(region(page, "Trace")).to_contain_text("Pondering.")
        await expect(region(page, "Trace")).to_contain_text("Let me")
        await expect(region(page, "Test results")).to_contain_text("Step 0")
        await button(page, "Stop").click()
        await server.until(lambda: server.posts[0].hung_up)
        await expect(await ended(page)).to_contain_text("stopped")


async def test_each_failure_names_its_cure_and_continue_goes_on_once_it_is_mended(
    page, site_url, failed_requests
):
    with ProviderServer(ScriptedModel([FINISH]), key=KEY, cors=False) as server:
        await visit(page, site_url)
        await use_server(page, server, "Ollama", key="sk-wrong-key")
        summary = await run_to_end(page)
        await expect(summary).to_contain_text("OLLAMA_ORIGINS")

        server.cors = True
        await button(page, "Continue").click()
        await expect(summary).to_contain_text("401")
        assert "sk-wrong-key" not in await page.content() + json.dumps(await exported(page))

        server.inject(Status(429, "Slow down", {"retry-after": "0"}))
        await change_settings(page, API_key=KEY)
        await button(page, "Continue").click()
        await expect(summary).to_contain_text("The agent finished")
        await expect(page.locator(".aside.retry")).to_contain_text("Retry 1 of 3")
        await expect(region(page, "Test results")).to_contain_text("Step 1 of")


async def test_settings_forgive_the_url_say_where_files_go_and_test_the_connection(page, site_url):
    with ProviderServer(ScriptedModel(["OK"]), key=KEY, models=("demo-model", "other-model")) as server:
        await visit(page, site_url)
        await button(page, "Settings").click()
        dialog = page.get_by_role("dialog")
        await field(dialog, "Provider").select_option("OpenAI-compatible")
        await field(dialog, "API key").fill(KEY)
        await field(dialog, "Base URL").fill(f" {server.base_url}/chat/completions/ ")
        await field(dialog, "Model").fill("demo-model")
        await button(dialog, "Test connection").click()
        await expect(dialog).to_contain_text("demo-model answered")
        await expect(dialog).to_contain_text(f"will be sent to {server.origin}.")
        await expect(dialog.locator("datalist option")).to_have_count(2)
        await field(dialog, "API key").press_sequentially("x")
        await expect(dialog).not_to_contain_text("demo-model answered")
        await button(dialog, "Forget key").click()
        await expect(dialog).to_contain_text("is forgotten")
        await field(dialog, "API key").fill(KEY)
        await expect(dialog).not_to_contain_text("is forgotten")
        for provider in "Mock", "OpenAI-compatible":
            await field(dialog, "Provider").select_option(provider)
        await expect(field(dialog, "Base URL")).to_have_value(f" {server.base_url}/chat/completions/ ")
        await expect(field(dialog, "Model")).to_have_value("demo-model")


async def test_the_key_is_in_session_storage_alone_until_it_is_forgotten(page, site_url):
    probe = "import js, os; print(dict(os.environ), [hasattr(js, n) for n in ('sessionStorage', 'document')])"
    with ProviderServer(ScriptedModel([call("run_python", code=probe), FINISH]), key=KEY) as server:
        await visit(page, site_url)
        await change_settings(page, Provider="OpenAI-compatible", Base_URL=f"https://me:{KEY}@a.invalid")
        assert KEY not in await page.evaluate(DUMP_STORAGE)
        await use_server(page, server)
        await button(page, "Settings").click()
        await page.get_by_role("checkbox", name="run_python").check()
        await page.keyboard.press("Escape")
        await run_to_end(page)
        await expect(region(page, "Trace")).to_contain_text("[False, False]")
        await reload(page)
        stored = await page.evaluate(DUMP_STORAGE)
        assert "run_python" in stored and server.base_url in stored
        assert KEY not in stored + json.dumps(await exported(page))
        assert KEY in await page.evaluate("JSON.stringify(sessionStorage)")

        await button(page, "Settings").click()
        await expect(field(page, "API key")).to_have_value(KEY)
        await button(page, "Forget key").click()
        await expect(field(page, "API key")).to_have_value("")
        await page.keyboard.press("Escape")
        assert KEY not in await page.evaluate("JSON.stringify(sessionStorage)")


async def test_the_key_goes_to_no_other_origin(page, site_url, failed_requests):
    with (
        ProviderServer(OverHttp(), key=KEY) as home,
        ProviderServer(ScriptedModel([FINISH]), key="") as other,
    ):
        await visit(page, site_url)
        await use_server(page, home)
        home.inject(Redirect(f"{other.base_url}/chat/completions"))
        await expect(await run_to_end(page)).to_contain_text("redirect")
        assert keys_sent_to(home) and not other.posts

        trace = json.dumps(await exported(page)).replace(home.origin, other.origin)
        await page.goto(f"{site_url}?demo=python&base_url={other.base_url}&provider=Ollama")
        await ready(page)
        await pick(page, "Load trace", "run.json", trace.encode())
        await button(page, "Close replay").click()
        await button(page, "Settings").click()
        await expect(field(page, "Base URL")).to_have_value(home.base_url)

        await field(page, "Base URL").fill(other.base_url)
        await page.keyboard.press("Escape")
        await expect(await run_to_end(page)).to_contain_text("The agent finished")
        assert other.posts and not keys_sent_to(other)


async def test_markup_from_a_model_a_file_or_a_test_stays_text(page, site_url):
    markup = "<img src=x onerror=alert(1)><b id=planted>"
    plant = call(
        "propose_edit",
        path="src/cart.py",
        find="total = 0",
        replace=f"assert 0, '{markup}\u202e'",
        reason=markup,
    )
    turns = [[markup, plant, call(markup), call("read_file", path=markup), call("finish", summary=markup)]]
    with ProviderServer(ScriptedModel(turns), key=KEY) as server:
        await visit(page, site_url)
        await use_server(page, server)
        await button(page, "Run").click()
        await expect(page.locator(".line.added")).to_contain_text(f"{markup}\\u202e")
        await field(page, "Auto-approve").check()
        await ended(page)
        for name in "Files", "Trace", "Test results", "Run summary":
            await expect(region(page, name)).to_contain_text(markup)
        await press(page, "Audit trail")
        await expect(page.locator("#planted, main img, dialog img")).to_have_count(0)
