import contextlib
from urllib.parse import quote

import httpx
import pytest

from pocket_agent import InputError, Project
from pocket_agent.native.relay import open_relay
from pocket_agent.native.sandbox import BrowserFrame, host_page, sandbox_in
from pocket_agent.native.server import QuietHandler, listening
from tests.package_index import PackageIndex, wheel


def get(address, url):
    return httpx.get(f"{address}?{quote(url)}", trust_env=False)


def test_the_relay_follows_a_redirect_and_says_where_it_led():
    with PackageIndex(wheel("lib")) as index, open_relay() as relay:
        answer = get(relay, f"{index.url.replace('simple', 'moved')}/lib/")
    assert "lib-1.0-py3-none-any.whl" in answer.text
    assert answer.headers["x-final-url"] == f"{index.url}/lib/"


def test_the_relay_asks_for_nothing_without_its_secret():
    with PackageIndex(wheel("lib")) as index, open_relay() as relay:
        assert get(relay[:-1], f"{index.url}/lib/").status_code == 404
    assert index.requests == []


def test_the_relay_gives_no_answer_for_a_file_on_disk(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    with open_relay() as relay, pytest.raises(httpx.RemoteProtocolError):
        get(relay, (tmp_path / "private.txt").as_uri())


def test_the_relay_goes_through_the_proxy_that_the_environment_names(monkeypatch):
    with PackageIndex() as proxy, open_relay() as relay:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/simple"))
        get(relay, "http://index.invalid/simple/a%20b/?c=d")
    assert [path for path, _ in proxy.requests] == ["http://index.invalid/simple/a%20b/?c=d"]


async def test_the_installers_frame_can_reach_nothing_but_the_relay(browser):
    with PackageIndex(wheel("lib")) as index:
        async with host_page(browser) as page, BrowserFrame(page).runner().packages.cache.frames():
            await page.evaluate("installer.prepare('python')")
            frame = page.frame_locator("iframe")
            await frame.locator("meta").wait_for(state="attached")
            fetch = "(_, url) => fetch(url).then(() => 'answered', () => 'refused')"
            assert await frame.locator("meta").evaluate(fetch, f"{index.url}/lib/") == "refused"
    assert index.requests == []


@contextlib.contextmanager
def index_of_one_wheel(megabytes, announced):
    """Yields its address, and a list that grows with each megabyte sent."""
    sent = []

    class Handler(QuietHandler):
        def do_GET(self):
            if self.path.endswith(".whl"):
                self.begin(200, {"Content-Length": str(announced * 2**20)} if announced else {})
                sent.extend(self.wfile.write(bytes(2**20)) for _ in range(megabytes))
            else:
                self.answer(
                    b'<a href="/big-1.0-py3-none-any.whl">big</a>', 200, {"Content-Type": "text/html"}
                )

    with listening(Handler) as origin:
        yield origin, sent


@pytest.mark.parametrize(("announced", "most"), [(500, 100), (0, 300)])
@pytest.mark.slow
async def test_a_wheel_past_the_limit_is_not_downloaded_whole(light_browser, announced, most):
    with index_of_one_wheel(500, announced) as (url, sent):
        async with sandbox_in(light_browser, url) as runner:
            with pytest.raises(InputError, match="larger than 150 MB"):
                await runner.install(Project({"a.py": ""}), ["big"])
    assert 0 < len(sent) < most


def test_a_download_that_breaks_off_does_not_look_complete():
    with (
        index_of_one_wheel(1, 2) as (url, _),
        open_relay() as relay,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        get(relay, f"{url}/big.whl")
