import json

import pytest

from pocket_agent.errors import InputError
from pocket_agent.models.http.urls import normalise_base_url, origin
from pocket_agent.models.providers import PROVIDERS
from tests.models.canned import KEY, Canned


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        (" https://a.example/v1/ \n", "https://a.example/v1"),
        ("https://a.example", "https://a.example/v1"),
        ('"HTTPS://A.example:443//v1//messages/"', "https://a.example/v1"),
        ("a.example/api/v1/chat/completions", "https://a.example/api/v1"),
        ("https://a.example/v1/v1/responses#top", "https://a.example/v1"),
        ("https://a.example/v1beta/openai/models?v=1", "https://a.example/v1beta/openai?v=1"),
        ("localhost:11434", "http://localhost:11434/v1"),
        ("192.168.1.9:1234/chat/completions", "http://192.168.1.9:1234/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
    ],
)
def test_a_base_url_is_forgiven(pasted, url):
    assert normalise_base_url(pasted) == normalise_base_url(url) == url


def test_an_origin_is_scheme_host_and_port():
    assert origin("HTTPS://A.example:443/v1?x=1") == origin("a.example") == "https://a.example"
    assert (
        len({origin(url) for url in ("http://a.example", "https://a.example", "https://a.example:8443")}) == 3
    )


@pytest.mark.parametrize(
    "url",
    [
        "",
        KEY,
        "http://",
        "ftp://a.example",
        f"https://{KEY}@a.example",
        "https://a.example\\.b.example",
        "a.example:x",
        "http://[",
        "https://a\t.example",
        "https://a..example",
    ],
)
def test_an_unusable_base_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="Base URL") as refused:
        origin(url)
    assert KEY not in str(refused.value)


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.label)
async def test_a_preset_posts_to_its_own_address_and_a_compatible_one_has_none(provider):
    wire = Canned(f"{provider.protocol}-clean-text")
    if not provider.base_url:
        with pytest.raises(InputError, match="Base URL is empty"):
            wire.model(provider, base_url="")
        return
    assert (await wire.ask(wire.model(provider, base_url=""))).text
    assert wire.requests[0].url.startswith(provider.base_url + "/")


@pytest.mark.parametrize("pasted", [f" {KEY}\r\n", f"\ufeff{KEY}\xa0", f"Bearer {KEY}", f'"{KEY}"'])
async def test_a_key_is_trimmed(pasted):
    wire = Canned("openai-clean-text")
    await wire.ask(wire.model("openai", api_key=pasted))
    assert wire.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("provider", "options", "words"),
    [
        ("openai", {"api_key": f"{KEY}\nx: y"}, "Character 19 of the API key"),
        ("openai", {"api_key": f"{KEY}…"}, "Copy the key again"),
        ("anthropic", {"api_key": " ", "base_url": ""}, "Anthropic needs an API key"),
        ("openai", {"model": " "}, "No model"),
        ("openai", {"max_output_tokens": 0}, "output limit"),
        ("gopher", {}, "no protocol"),
    ],
)
def test_unusable_settings_are_refused_without_quoting_the_key(provider, options, words):
    with pytest.raises(InputError, match=words) as refused:
        Canned().model(provider, **options)
    assert KEY not in str(refused.value)


async def test_a_listing_skips_odd_and_retired_entries_and_a_cursor_that_never_moves():
    data = [{"id": "a"}, {"id": 1}, None, {"id": "b", "shutdown_date": "2001-01-01"}, {"id": "\x1b"}]
    wire = Canned({"body": json.dumps({"data": data, "has_more": True, "last_id": "a"})})
    assert await wire.model("openai").list_models() == ["a"]
    assert len(wire.requests) == 2
