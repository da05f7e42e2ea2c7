"""`make animation`: records a real run of the demo as docs/run.gif, which the README shows."""

import asyncio
import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.async_api import Page, async_playwright, expect

from pocket_agent.native.chromium import launch_chromium
from pocket_agent.sitegen.publish import write_single_file

WIDTH, HEIGHT, FOOTER = 1280, 602, 38
STEP_MS, DECISION_MS, END_MS = 500, 2200, 4000


async def play(page: Page) -> list[tuple[bytes, int]]:
    """A picture of each step, with how long to show it. The demo's first edit is wrong, and is rejected."""
    frames = []

    async def press(name: str, shown_ms: int) -> None:
        button = page.get_by_role("button", name=name, exact=True)
        await button.hover()
        frames.append((await page.screenshot(animations="disabled"), shown_ms))
        await button.click()

    step, review = (
        page.get_by_role("button", name="Next step"),
        page.get_by_role("group", name="Pending review"),
    )
    summary, decision = page.get_by_role("region", name="Run summary"), "Reject"
    await press("Run", DECISION_MS)
    while True:
        await page.wait_for_timeout(1500)
        if await summary.is_visible():
            return [*frames, (await page.screenshot(animations="disabled"), END_MS)]
        if await review.is_visible():
            await expect(review).to_contain_text("breaks")
            await press(decision, DECISION_MS)
            decision = "Approve"
        elif await step.is_enabled():
            await press("Next step", STEP_MS)


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_single_file(path := Path(folder, "page.html"))
        async with async_playwright() as playwright:
            browser = await launch_chromium(playwright)
            page = await browser.new_page(viewport={"width": WIDTH, "height": HEIGHT + FOOTER})
            await page.goto(f"{path.as_uri()}?speed=step")
            await page.wait_for_selector("body[data-ready]")
            frames = await play(page)
    # The frames are reduced to 256 colours as one strip, or the background would flicker.
    strip, tops = Image.new("RGB", (WIDTH, HEIGHT * len(frames))), range(0, HEIGHT * len(frames), HEIGHT)
    for top, (png, _) in zip(tops, frames, strict=True):
        strip.paste(Image.open(io.BytesIO(png)), (0, top))
    strip = strip.quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (strip.crop((0, top, WIDTH, top + HEIGHT)) for top in tops)
    durations = [shown_ms for _, shown_ms in frames]
    first.save(
        Path(__file__).with_name("run.gif"), save_all=True, append_images=rest, duration=durations, loop=0
    )


asyncio.run(main())
