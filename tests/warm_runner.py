"""The real sandbox, without the half second of CPU that each new worker costs."""

import os
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

from playwright.async_api import Browser

from pocket_agent.native.chromium import SETTING, find_chromium
from pocket_agent.sandbox.reuse import FRESH
from pocket_agent.sandbox.runner import SandboxRunner

SHARED_KEY = -1
NO_SPARES = """addEventListener("message", () => { if (window.restockAfter) restockAfter = () => {}; })"""
"""For a frame that lives only seconds, and would end with two workers that it has started in vain."""


class OneWorker:
    """In place of `Reuse`: all projects with the same packages share one rewound worker."""

    def __init__(self, *, fresh_evidence):
        self._fresh_evidence = fresh_evidence

    def key_for(self, project):
        if project.language != "python" or (self._fresh_evidence and project.lineage is None):
            return FRESH
        return SHARED_KEY - (hash(project.dependencies) % 2**31 if project.dependencies else 0)


def _warm_up(sandbox, *, fresh_evidence=False):
    """Most tests start from the same project, so each run of tests is also made only once."""
    runs, run_tests = {}, sandbox.run_tests

    async def remembering(project, selection=(), *, fresh=False):
        key = replace(project, name=""), fresh or project.lineage is None, tuple(selection)
        if key not in runs:
            runs[key] = await run_tests(project, selection, fresh=fresh)
        return runs[key]

    sandbox.run_tests, sandbox._reuse = remembering, OneWorker(fresh_evidence=fresh_evidence)
    return sandbox


@cache
def warm(runner, *, fresh_evidence=False):
    """With `fresh_evidence`, the runs that a verdict rests on still get a worker each."""
    if not isinstance(runner, SandboxRunner) or "run_tests" in vars(runner):
        return runner
    return _warm_up(SandboxRunner(runner._frame, runner._restore), fresh_evidence=fresh_evidence)


def light_chromium():
    has_shell = shutil.which("chromium-headless-shell")
    return str(Path(__file__).with_name("light-chromium")) if has_shell else find_chromium()


def warm_all(patch=setattr):
    """Every sandbox that this process opens from now on is warm."""
    start, open_page = SandboxRunner.__init__, Browser.new_page

    def start_warm(self, *parts):
        start(self, *parts)
        _warm_up(self)

    async def open_without_spares(self, **options):
        page = await open_page(self, **options)
        await page.add_init_script(NO_SPARES)
        return page

    patch(SandboxRunner, "__init__", start_warm)
    patch(Browser, "new_page", open_without_spares)


def dask_setup(_worker):
    """Dask calls this, in a worker that preloads this module."""
    warm_process()


def warm_process():
    warm_all()
    if SETTING not in os.environ and (path := light_chromium()):
        os.environ[SETTING] = path
