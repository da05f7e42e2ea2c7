"""A file that the policy hides, from the first request to an export and back."""

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    button,
    change_settings,
    downloaded,
    pick,
    region,
    run_to_end,
    use_server,
    visit,
)
from tests.engine import CALC, FINISH, FIX, TESTS, rule
from tests.models.provider_server import ProviderServer
from tests.projects.packing import zipped

pytestmark = pytest.mark.slow

SHOP = {
    "calc.py": CALC,
    "test_calc.py": TESTS,
    "Secrets/prod.conf": "password = correcthorsebattery",
    "test_conf.py": "def test_conf():\n    assert open('Secrets/prod.conf').read().split()[2] == ''\n",
}


async def test_it_reaches_no_request_and_no_export_and_verify_asks_for_it(page, site_url):
    with ProviderServer(ScriptedModel([call("run_tests"), FIX, FINISH])) as server:
        await visit(page, site_url)
        await pick(page, "Open project", "shop.zip", zipped(SHOP))
        await expect(region(page, "Test results")).to_contain_text("1 / 3 passing")
        await use_server(page, server)
        await change_settings(page, Policy=rule("deny", "read", "secret/"))
        await button(page, "Run").click()
        await expect(page.get_by_text("(deny read secret/) matches no file of shop")).to_be_visible()
        assert server.posts == []
        await change_settings(page, Policy=rule("deny", "read", "shop/secrets/"))
        await expect(await run_to_end(page)).to_contain_text("Not verified")
    await downloaded(page, "Download patch")
    trace = await downloaded(page, "Export trace")
    sent = str([post.body for post in server.posts])
    assert "assert -1 == 5" in sent and "correcthorse" not in sent + trace.decode()

    await pick(page, "Load trace", "run.json", trace)
    await button(page, "Verify").click()
    await expect(page.get_by_text("matches the record")).to_be_visible()

    await visit(page, site_url, "demo=python")
    await pick(page, "Load trace", "run.json", trace)
    await button(page, "Verify").click()
    await expect(page.get_by_text("exported without Secrets/prod.conf")).to_be_visible()
