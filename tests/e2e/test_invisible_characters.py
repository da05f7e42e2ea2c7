"""What the reviewer sees is what lands."""

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    button,
    downloaded,
    ended,
    field,
    pick,
    press,
    region,
    run_to_review,
    use_server,
    visit,
)
from tests.models.provider_server import ProviderServer
from tests.projects.packing import zipped

pytestmark = pytest.mark.slow

UNSEEN = "\u200c\u200d\u3164\u034f\ufe0f\U000e0041\u202e"
SPELT_OUT = r"\u200c\u200d\u3164\u034f\ufe0f\U000e0041\u202e"
FILES = {
    "calc.py": "NOTE = ''\n",
    "notes\u3164.txt": "Mine\n",
    "test_calc.py": f"from calc import NOTE\n\ndef test_\u3164():\n    assert not NOTE, '{UNSEEN}\\x1b'\n",
}
# In every text, and every attribute that is read out or shown. An editor's lines are in its shadow root.
FIND_UNSEEN = r"""() => {
  const elements = [...document.querySelectorAll("body *")];
  const names = ["title", "aria-label", "aria-valuetext", "placeholder"];
  const texts = elements.flatMap((each) => [
    each.shadowRoot?.querySelector(".cm-content")?.textContent,
    ...names.map((name) => each.getAttribute(name)),
  ]);
  const unseen = /.{0,40}(?![\n\t])[\p{Default_Ignorable_Code_Point}\p{Cc}]/gu;
  return [document.body.textContent, ...texts].join("\n").match(unseen);
}"""


async def test_no_view_hides_a_character_and_the_patch_keeps_them_all(page, site_url):
    plant = call("propose_edit", path="calc.py", find="''", replace=f"'{UNSEEN}'", reason=UNSEEN)
    turns = [[UNSEEN, plant], [call(UNSEEN), call("read_file", path=UNSEEN)], call("finish", summary=UNSEEN)]
    with ProviderServer(ScriptedModel(turns), key="sk-test-key") as server:
        await visit(page, site_url)
        await use_server(page, server)
        await pick(page, "Open project", "shop.zip", zipped(FILES))
        await button(page, r"notes\u3164.txt").click()
        await expect(page.get_by_role("group", name="Code")).to_have_text("Mine")
        card = await run_to_review(page)
        await expect(card).to_contain_text(f"+NOTE = '{SPELT_OUT}'")
        await button(card, "Amend").click()
        await expect(field(page, "Amended file")).to_contain_text("U+200CU+200DU+3164U+034FU+FE0FU+E0041")
        await field(page, "Note to the agent").fill(UNSEEN)
        assert await page.evaluate(FIND_UNSEEN) is None

        await button(card, "Approve").click()
        await expect(await ended(page)).to_contain_text(f"The agent's claim{SPELT_OUT}")
    await expect(region(page, "Files")).to_contain_text(f"NOTE = '{SPELT_OUT}'")
    assert f"+NOTE = '{UNSEEN}'" in (await downloaded(page, "Download patch")).decode()
    await button(page, "What the model saw at step 3").click()
    for dialog in "Audit trail", "History", "Changes":
        await page.keyboard.press("Escape")
        await press(page, dialog)
        await expect(page.get_by_role("dialog", name=dialog)).to_be_visible()
    await page.keyboard.press("Escape")
    await button(page, "Replay").click()
    for _ in range(8):
        assert await page.evaluate(FIND_UNSEEN) is None
        await page.keyboard.press("ArrowLeft")
