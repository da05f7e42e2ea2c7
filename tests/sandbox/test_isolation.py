"""The frame's guards, each against the test's own page or its own loopback listener."""

import asyncio
import contextlib
import json

import pytest

from pocket_agent.errors import SandboxError
from pocket_agent.native.sandbox import BrowserFrame, host_page
from tests.sandbox.samples import PASSING, outcomes, project

pytestmark = pytest.mark.usefixtures("real_reuse")

# Each probe is a module, run both in the sandbox and in an ordinary worker of the same page.
NETWORK = """
const url = "http://127.0.0.1:PORT/";
await Promise.allSettled([
  fetch(url + "fetch", { mode: "no-cors" }),
  import(url + "import"),
  (async () => {
    const request = new XMLHttpRequest();
    request.open("GET", url + "xhr", false);
    request.send();
  })(),
  new Promise((resolve) => { new WebSocket(url.replace("http", "ws") + "socket").onerror = resolve; }),
  new Promise((resolve) => {
    new EventSource(url + "events").onerror = ({ target }) => resolve(target.close());
  }),
]);
export default "tried";
"""
STORAGE = """
const attempts = await Promise.allSettled([
  (async () => (await caches.keys()).join())(),
  (async () => (await indexedDB.databases()).map((each) => each.name).join())(),
  (async () => (await navigator.locks.query()).held.map((each) => each.name).join())(),
]);
new BroadcastChannel("page").postMessage(origin);
export default attempts.map((each) => each.value ?? "").join(" ").trim();
"""


@pytest.fixture
async def page(browser):
    async with host_page(browser) as page:
        yield page


def loading(probe):
    return f"import(URL.createObjectURL(new Blob([{json.dumps(probe)}], {{type: 'text/javascript'}})))"


async def in_an_ordinary_worker(page, probe):
    return await page.evaluate(
        """(source) => new Promise((resolve) => {
            new Worker(URL.createObjectURL(new Blob([source]))).onmessage = ({ data }) => resolve(data);
        })""",
        f"{loading(probe)}.then((module) => postMessage(module.default))",
    )


async def in_the_sandbox(page, probe):
    """Python starts the probe. The worker is left alive after its job, so that the probe can finish."""

    class LingeringFrame(BrowserFrame):
        def stop(self, job, reuse):
            pass

    script = f"{loading(probe)}.then((module) => console.log('probe:' + module.default))"
    code = f"""
import js
from pyodide.ffi import to_js
blob = js.Blob.new(to_js([{script!r}]), type="text/javascript")
js.WorkerGlobalScope.prototype.importScripts.call(js.self, js.URL.createObjectURL(blob))
"""
    async with page.expect_console_message(lambda message: message.text.startswith("probe:")) as said:
        assert await LingeringFrame(page).runner().run_python(project({}), code) == ""
    return (await said.value).text.removeprefix("probe:")


@contextlib.asynccontextmanager
async def listening():
    """A loopback port, and the first line of each request that reaches it."""
    connections = []

    async def note(reader, writer):
        connections.append(await reader.readline())
        writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.1", 0) as listener:
        yield str(listener.sockets[0].getsockname()[1]), connections


async def test_project_code_reaches_no_network(page):
    async with listening() as (port, connections):
        probe = NETWORK.replace("PORT", port)
        assert await in_the_sandbox(page, probe) == "tried"
        assert connections == []
        await in_an_ordinary_worker(page, probe)
        assert {line.split()[1] for line in connections if line} == {
            b"/fetch",
            b"/import",
            b"/xhr",
            b"/socket",
            b"/events",
        }


async def fill_storage(page):
    await page.evaluate(
        """async () => {
            await caches.open("cache");
            await new Promise((resolve) => { indexedDB.open("database").onsuccess = resolve; });
            await new Promise((held) => navigator.locks.request("lock", () => new Promise(held)));
            window.heard = [];
            window.channel = new BroadcastChannel("page");
            channel.onmessage = ({ data }) => heard.push(data);
        }"""
    )


async def test_project_code_reaches_none_of_the_pages_storage(page):
    await fill_storage(page)
    assert await in_the_sandbox(page, STORAGE) == ""
    assert await in_an_ordinary_worker(page, STORAGE) == "cache database lock"
    await page.wait_for_function("heard.length")
    assert await page.evaluate("heard") == [await page.evaluate("origin")]


@pytest.mark.parametrize(
    "message",
    [
        "42",
        "{'event': 'not json'}",
        "{'event': '[' * 100_000}",
        "{'event': 'x' * 2_000_000}",
        """{'event': '{"kind": "result", "name": 1}'}""",
        """{'event': '{"kind": "result", "outcome": "splendid"}'}""",
    ],
)
@pytest.mark.slow
async def test_a_worker_that_sends_nonsense_counts_as_crashed(runner, message):
    source = (
        f"import js, pyodide.ffi\ndef test_odd(): js.postMessage(pyodide.ffi.to_js({message}))\n{PASSING}"
    )
    assert outcomes(await runner.run_tests(project(source))) == {"test_odd": "crashed", "test_fine": "passed"}


async def test_a_browser_that_does_not_isolate_the_frame_runs_nothing(page):
    await page.evaluate("() => { HTMLIFrameElement.prototype.setAttribute = () => {}; }")
    with pytest.raises(SandboxError, match="does not isolate"):
        await BrowserFrame(page).runner().run_tests(project(PASSING))


@pytest.mark.slow
async def test_a_runtime_that_fails_to_load_is_named_and_can_be_tried_again(page):
    runner = BrowserFrame(page).runner()
    await page.route("**/wasm.bin", lambda route: route.fulfill(status=404), times=1)
    with pytest.raises(SandboxError, match=r"wasm\.bin: the server answered 404"):
        await runner.run_tests(project(PASSING))
    assert (await runner.run_tests(project(PASSING))).green


@pytest.mark.slow
async def test_a_snapshot_that_does_not_restore_falls_back_to_a_plain_boot(page):
    await page.route("**/snapshot.bin", lambda route: route.fulfill(body="not a snapshot"))
    assert (await BrowserFrame(page).runner().run_tests(project(PASSING))).green


async def test_local_time_is_utc_wherever_the_browser_is(page):
    session = await page.context.new_cdp_session(page)
    await session.send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    code = (
        "import datetime as d, time; print(d.datetime.fromtimestamp(0), time.mktime((1970, 1, 2, *[0] * 6)))"
    )
    assert await page.evaluate("new Date(0).getHours()") == 9
    assert await BrowserFrame(page).runner().run_python(project({}), code) == "1970-01-01 00:00:00 86400.0\n"
