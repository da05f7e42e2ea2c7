"""How long a visitor waits for a red bar."""

from collections.abc import AsyncIterator
from statistics import median

from playwright.async_api import Page

from benchmarks.bench import Bench, amount, ratio
from benchmarks.host import Host
from benchmarks.stock import stock_site

_FIRST_VISITS = 5
_RETURN_VISITS = 15


async def _visit(page: Page, url: str) -> float:
    """Milliseconds from the start of navigation until the page has its result."""
    await page.goto(url, wait_until="commit")
    await page.wait_for_function("() => window.readyAt", polling=250)
    if url.endswith("/"):
        assert await page.get_by_role("progressbar", name="Tests").inner_text() == "7 / 11 passing"
    elif url.endswith("tests.html"):
        assert await page.get_attribute("body", "data-ready") == "1", "pytest exits with 1 on failures"
    return float(await page.evaluate("readyAt"))


async def _return_visits(bench: Bench, stay: float) -> list[float]:
    """To the product and to the baseline, after two visits to each that lasted `stay` seconds."""
    with Host(bench.site) as ours, Host(stock_site(bench.folder / "stock")) as theirs:
        times: dict[str, list[float]] = {ours.url: [], f"{theirs.url}hello.html": []}
        async with bench.tab() as blank:
            for turn in range(2 + _RETURN_VISITS):
                for url, found in times.items():
                    page = await blank.context.new_page()
                    await page.wait_for_timeout(1000)
                    found.append(await _visit(page, url))
                    if url == ours.url:
                        await page.get_by_text("Offline ready").wait_for()
                    if turn < 2:
                        await page.wait_for_timeout(stay * 1000)
                    await page.close()
                    await blank.wait_for_timeout(1000)
    return [median(found[2:]) for found in times.values()]


async def return_visit(bench: Bench) -> AsyncIterator[str]:
    # Chromium saves the page's machine code only if the page stays open for some seconds.
    for title, stay in ("Return visit, to a red bar", 0), ("The same, after visits of 6 s", 6):
        product, baseline = await _return_visits(bench, stay)
        yield ratio(title, product, baseline, 0.6)


async def first_visit(bench: Bench) -> AsyncIterator[str]:
    product, baseline, sizes = [], [], []
    for _ in range(_FIRST_VISITS):
        with Host(bench.site, megabits=50) as host:
            async with bench.tab() as page:
                await page.wait_for_timeout(1500)
                product.append(await _visit(page, host.url))
                await page.get_by_text("Offline ready").wait_for()
                sizes.append(host.sent / 1e6)
        with Host(stock_site(bench.folder / "stock"), megabits=50) as host:
            async with bench.tab() as page:
                await page.wait_for_timeout(1500)
                baseline.append(await _visit(page, f"{host.url}tests.html"))
    yield ratio("First visit at 50 Mbit/s, to a red bar", median(product), median(baseline), 0.7)
    yield amount("First visit's download, until Offline ready", max(sizes), "MB", 12.5)


async def classroom(bench: Bench) -> AsyncIterator[str]:
    with Host(bench.site, megabits=2) as host:
        async with bench.tab() as page:
            await page.goto(host.url, wait_until="commit")
            await page.get_by_text("src/cart.py").click()
            await page.get_by_text("def cart_total").wait_for()
            readable = await page.evaluate("performance.now()")
            await page.wait_for_function("() => window.readyAt", polling=250)
            yield amount("First visit at 2 Mbit/s, to readable files and explanation", readable / 1000, "s")
            yield amount("First visit at 2 Mbit/s, to a red bar", await page.evaluate("readyAt") / 1000, "s")
