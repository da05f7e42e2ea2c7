"""Sign in with OpenRouter, against a stand-in on loopback."""

import json

import pytest

from pocket_agent.errors import InputError
from pocket_agent.models.openrouter_auth import exchange_code, sign_in_url
from pocket_agent.native.transport import HttpxTransport
from pocket_agent.web.state.settings.stored import SETTINGS, SIGN_IN
from pocket_agent.web.state.sign_in import finish_sign_in, start_sign_in
from tests.models.canned import Canned, refusal
from tests.models.openrouter import KEY, OpenRouter
from tests.web.tab import Browser, Tab


@pytest.fixture
def server():
    with OpenRouter() as server:
        yield server


@pytest.fixture
async def tab(quick, server):
    tab = await Tab().open(Browser(quick))
    tab.browser.create_transport = HttpxTransport
    tab.configure(providers={"OpenRouter": {"provider": "OpenRouter", "base_url": server.base_url}})
    yield tab
    await tab.close()


async def leave(tab):
    return await start_sign_in(tab.page, "http://localhost:8000/", "demo=python&seed=4", "")


def key_in(tab, server):
    return tab.page.settings.keys.own(SETTINGS, server.origin)


def test_the_challenge_is_that_of_rfc_7636():
    url = sign_in_url(
        "https://a.invalid/api/v1", "http://localhost/", "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
    )
    assert url.startswith("https://a.invalid/auth?callback_url=http%3A%2F%2Flocalhost%2F&")
    assert "code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM&" in url


async def test_the_key_is_kept_for_the_tab_and_the_verifier_is_used_once(tab, server):
    url = await leave(tab)
    verifier = json.loads(tab.browser.tab[SIGN_IN])["verifier"]
    assert 43 <= len(verifier) <= 128 and verifier not in url
    assert (await finish_sign_in(tab.page, code := server.authorise(url))).query == "demo=python&seed=4"
    assert key_in(tab, server) == KEY and tab.page.settings.config().model.name == "openrouter/free"
    assert tab.page.settings.suggestions == {server.origin: ("openrouter/free", "maker/agent")}
    assert KEY not in str(tab.browser.storage) and verifier not in str([tab.browser.storage, tab.browser.tab])
    assert await finish_sign_in(tab.page, code) is None and len(server.exchanges) == 1


async def test_a_code_from_another_sign_in_gives_no_key_and_changes_no_setting(tab, server):
    code = server.authorise(await leave(tab))
    await leave(tab)
    await finish_sign_in(tab.page, code)
    assert "You are not signed in. The code was refused." in tab.said
    assert not key_in(tab, server) and tab.page.settings.is_mock


async def test_forget_key_ends_a_sign_in_that_is_under_way(tab, server):
    code = server.authorise(await leave(tab))
    tab.page.settings.keys.forget_all()
    await finish_sign_in(tab.page, code)
    assert server.exchanges == [] and "did not start" in tab.said


async def test_a_run_that_is_not_saved_is_not_left_without_asking(tab):
    tab.browser.database.is_full, tab.browser.agrees = True, False
    await tab.run()
    assert await leave(tab) == "" and "lose this run" in tab.browser.asked[0]
    assert not tab.browser.tab.get(SIGN_IN)


async def test_a_tab_with_no_storage_says_so_before_it_leaves(tab):
    tab.browser.tab.set = lambda *_: False
    with pytest.raises(InputError, match="Paste a key"):
        await leave(tab)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ({"body": "<html>Welcome"}, "holds no key"),
        ({"body": '{"key": 7}'}, "holds no key"),
        ({"body": '{"key": "a\\nb"}'}, "cannot be sent"),
        ({"status": 307, "headers": {"location": "https://b.invalid"}, "body": ""}, "redirect"),
        (refusal("Down.", 503), "overloaded"),
    ],
)
async def test_an_exchange_that_gives_no_key_names_the_cause(response, words):
    with pytest.raises(InputError, match=words):
        await exchange_code("https://a.invalid/api/v1", "code", "verifier", Canned(response))
