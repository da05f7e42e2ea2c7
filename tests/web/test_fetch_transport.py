"""The adapters in real Pyodide, fetching from a provider at another origin."""

import json
import shutil
import socket
from pathlib import Path

import pytest

from tests.e2e.hosting import Host
from tests.models.canned import KEY, PROTOCOLS
from tests.models.provider_server import Cut, ProviderServer, Redirect, Stall, Status
from tests.models.test_over_http import Reader

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
DRIVER = """
import asyncio, json
from pocket_agent.errors import ModelError
from pocket_agent.core.messages import Message, Prompt, Text
from pocket_agent.models.providers import build_model
from pocket_agent.web.browser.transport import FetchTransport

async def ask(protocol, url, key, idle_seconds):
    global task
    model = build_model(protocol, model="demo-model", base_url=url, api_key=key, transport=FetchTransport())
    model.first_retry_seconds, model.idle_seconds = 0, idle_seconds
    fragments.clear()
    prompt = Prompt("", (Message("user", (Text("Prix 12 € 🛒"),)),), ())
    task = asyncio.ensure_future(model.reply(prompt, lambda fragment: fragments.append(fragment.kind)))
    try:
        outcome = {"kind": "reply", "calls": [call.arguments for call in (await task).calls]}
    except ModelError as error:
        outcome = {"kind": error.kind, "message": error.message}
    except asyncio.CancelledError:
        outcome = {"kind": "cancelled"}
    return json.dumps(outcome | {"fragments": fragments})

fragments = []
"""
BOOT = """async ([sources, driver]) => {
  const { loadPyodide } = await import(new URL("pyodide.mjs", location.href));
  window.python = await loadPyodide();
  for (const [path, text] of Object.entries(sources)) {
    python.FS.mkdirTree(`/home/pyodide/${path.slice(0, path.lastIndexOf("/"))}`);
    python.FS.writeFile(`/home/pyodide/${path}`, text);
  }
  python.runPython(driver);
}"""


@pytest.fixture(scope="module")
async def tab(light_browser, tmp_path_factory):
    folder = shutil.copytree(ROOT / "node_modules/pyodide", tmp_path_factory.mktemp("fetch") / "site")
    (folder / "index.html").write_text("<!doctype html><title>Fetch</title>")
    sources = {"pocket_agent/__init__.py": ""}
    models = "models/**/*.py", "models/prices.json"
    for pattern in ("[!_]*.py", "core/*.py", "workspace/*.py", *models, "web/browser/transport.py"):
        for path in (ROOT / "py/pocket_agent").glob(pattern):
            sources[path.relative_to(ROOT / "py").as_posix()] = path.read_text("utf-8")
    with Host(folder) as host:
        async with await light_browser.new_context() as context:
            tab = await context.new_page()
            await tab.goto(host.url)
            await tab.evaluate("document.cookie = 'session=1; path=/'")
            await tab.evaluate(BOOT, [sources, DRIVER])
            yield tab


@pytest.fixture
def server():
    with ProviderServer(Reader(), key=KEY) as server:
        yield server


async def start(tab, url, protocol="openai", key=KEY, idle_seconds=300):
    await tab.evaluate(
        "(a) => { window.asked = python.globals.get('ask')(...a).then(String) }",
        [protocol, url, key, idle_seconds],
    )


async def outcome(tab):
    return json.loads(await tab.evaluate("asked"))


async def ask(tab, *arguments, **options):
    await start(tab, *arguments, **options)
    return await outcome(tab)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_reply_is_fetched_with_no_cookie_and_no_referrer(tab, server, protocol):
    assert (await ask(tab, server.base_url, protocol))["calls"] == [{"path": "é 🛒.py"}, {}]
    assert [request.method for request in server.requests] == ["OPTIONS", "POST"]
    assert server.posts[0].prompt.messages[0].blocks[0].text == "Prix 12 € 🛒"
    assert not {"cookie", "referer"} & {name for request in server.requests for name in request.headers}


@pytest.mark.parametrize("stall", [Stall(), Stall(after=4)])
async def test_text_arrives_before_the_end_and_cancelling_hangs_up(tab, server, stall):
    server.inject(stall)
    await start(tab, server.base_url)
    await server.until(lambda: server.posts and server.posts[0].stalled)
    if stall.after:
        await tab.wait_for_function("python.runPython('\"text\" in fragments')")
    await tab.evaluate("python.runPython('task.cancel()')")
    assert (await outcome(tab))["kind"] == "cancelled"
    await server.until(lambda: server.posts[0].hung_up)


async def test_a_silent_stream_times_out(tab, server):
    server.inject(Stall(), Stall(after=2))
    assert (await ask(tab, server.base_url, idle_seconds=0.3))["kind"] == "timeout"
    await server.until(lambda: all(request.hung_up for request in server.posts))


async def test_a_rate_limit_an_empty_answer_and_a_dropped_connection_are_retried(tab, server):
    server.inject(Status(429, headers={"retry-after": "0"}), Status(204, body=""), Cut())
    result = await ask(tab, server.base_url)
    assert result["kind"] == "reply" and result["fragments"].count("retry") == 3


async def test_a_redirect_is_not_followed(tab, server):
    with ProviderServer() as elsewhere:
        server.inject(Redirect(elsewhere.base_url))
        assert (await ask(tab, server.base_url))["kind"] == "redirect"
    assert elsewhere.requests == []


async def test_a_server_without_cors_is_told_from_no_server(tab, server):
    server.cors = False
    blocked = await ask(tab, server.base_url)
    assert blocked["kind"] == "cors"
    assert f"OLLAMA_ORIGINS={await tab.evaluate('location.origin')} " in blocked["message"]
    assert KEY not in repr(server.requests)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert (await ask(tab, f"127.0.0.1:{unused.getsockname()[1]}"))["kind"] == "network"


async def test_a_wrong_key_is_named_although_its_answer_has_no_cors_headers(tab, server):
    server.hide_auth_errors = True
    result = await ask(tab, server.base_url, "responses", key="sk-wrong-secret")
    assert result["kind"] == "auth" and "sk-wrong-secret" not in result["message"]


async def test_being_offline_is_named(tab):
    await tab.context.set_offline(True)
    try:
        await tab.wait_for_function("!navigator.onLine")
        assert (await ask(tab, "https://models.invalid"))["kind"] == "offline"
    finally:
        await tab.context.set_offline(False)
