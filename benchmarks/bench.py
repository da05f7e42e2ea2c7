"""What the benchmarks share: a fresh browser, the page's own Python, memory and the table's rows."""

import contextlib
import json
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from playwright.async_api import Page, Playwright

from benchmarks.host import Host
from pocket_agent.native.chromium import find_chromium

# The longest gap between the ticks of a fast timer is the longest that the main thread was held.
_PROBES = """
if (window === top) {
  new MutationObserver(() => {
    if (document.body && "ready" in document.body.dataset) window.readyAt ??= performance.now();
  }).observe(document, { subtree: true, attributeFilter: ["data-ready"] });
  window.watchPauses = () => {
    let last = performance.now();
    window.longestPause = 0;
    clearInterval(window.watching);
    window.watching = setInterval(() => {
      window.longestPause = Math.max(window.longestPause, performance.now() - last);
      last = performance.now();
    }, 4);
  };
}
"""


@dataclass(frozen=True)
class Bench:
    playwright: Playwright
    folder: Path

    @property
    def site(self) -> Path:
        return self.folder / "site"

    @contextlib.asynccontextmanager
    async def tab(self) -> AsyncIterator[Page]:
        """A new browser with an empty profile on disk, so that its caches work as a person's do."""
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as profile:
            context = await self.playwright.chromium.launch_persistent_context(
                profile, executable_path=find_chromium(), viewport={"width": 1440, "height": 900}
            )
            context.set_default_timeout(150_000)
            await context.add_init_script(_PROBES)
            try:
                yield context.pages[0]
            finally:
                await context.close()

    @contextlib.asynccontextmanager
    async def product(self, query: str = "") -> AsyncIterator[Page]:
        """The page, loaded and at rest."""
        with Host(self.site) as host:
            async with self.tab() as page:
                await page.goto(f"{host.url}?speed=fast&{query}")
                await page.get_by_text("Offline ready").wait_for()
                await page.wait_for_timeout(2000)
                source = Path(__file__).with_name("in_page.py").read_text(encoding="utf-8")
                await in_page(page, f"{source}\nNone")
                yield page


async def in_page(page: Page, code: str) -> Any:
    """Run Python in the page's own interpreter. Its last expression comes back as JSON."""
    before, _, last = code.rpartition("\n")
    script = "async (code) => (await (await import('./static/python.js')).startPython()).runPythonAsync(code)"
    return json.loads(await page.evaluate(script, f"{before}\n__import__('json').dumps({last})"))


def browser_megabytes() -> float:
    """Proportional set size where the system has it, which counts shared memory once."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "chrom" in process.name().lower():
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
    return total / 1e6


def ratio(measure: str, product: float, baseline: float, target: float | None, unit: str = "ms") -> str:
    digits = 1 if baseline < 20 else 0
    found = product / baseline
    amounts = f"{product:,.{digits}f} {unit} | {baseline:,.{digits}f} {unit}"
    judged = f"{target}x, {_met(found, target)}" if target else ""
    return f"| {measure} | {amounts} | {found:.2f}x | {judged} |"


def amount(measure: str, value: float, unit: str, target: float | None = None) -> str:
    shown = f"{value:,.{2 if value < 20 else 0}f} {unit}"
    return f"| {measure} | {shown} | | | {f'{target} {unit}, {_met(value, target)}' if target else ''} |"


def _met(value: float, target: float) -> str:
    return "met" if value <= target else "**missed**"
