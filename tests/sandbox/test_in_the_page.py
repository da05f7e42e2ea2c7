"""The runner as the page has it: in Pyodide, restored from the same snapshot as the workers."""

from pathlib import Path

import pytest

import pocket_agent
from pocket_agent.native.sandbox import host_page

pytestmark = pytest.mark.slow

RUN_IN_PYODIDE = """async ([sources, code]) => {
    globalThis.pocketSandbox = await import("./host.js");
    const pyodide = await (await import("./runtime.js")).loadInterpreter();
    for (const [path, text] of Object.entries(sources)) {
        pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
        pyodide.FS.writeFile(path, text);
    }
    return pyodide.runPythonAsync(code);
}"""

RACE = """
import asyncio, js
from pocket_agent.sandbox.progress import reporting_to
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.files import Workspace
from pocket_agent.web.browser.frame import create_runner

def project(body):
    return Project(Workspace({"test_it.py": f"def test_it():\\n    {body}"}), timeout=200)

first, second = create_runner(), create_runner()
running = asyncio.Event()
with reporting_to(lambda progress: progress and progress.total and running.set()):
    endless = asyncio.create_task(first.run_tests(project("while True: pass")))
await running.wait()
green = await second.run_tests(project("pass"))
frames = js.document.querySelectorAll("iframe").length
endless.cancel()
second.close()
red = await first.run_tests(project("assert 0"))
first.close()
f"{green.headline}, {red.headline}, frames: {frames} then {js.document.querySelectorAll('iframe').length}"
"""

HOSTILE_MANIFESTS = """
from pocket_agent.packages.requirements import read_requirements
from pocket_agent.workspace.files import Workspace

n = 20_000
values = ["1+" * n + "1", "-" * n + "1", "[" * n, "f'{" + "a." * n + "a}'", "A", "'a'," * 10 * n]
texts = [f"A = [A, A, A]\\nsetup(install_requires=['a'], version={value})" for value in values]
str([len(read_requirements(Workspace({"setup.py": text})).declared) for text in texts])
"""


def sources():
    package = Path(pocket_agent.__file__).parent
    files = package.rglob("*.py")
    return {
        f"/home/pyodide/pocket_agent/{path.relative_to(package).as_posix()}": path.read_text("utf-8")
        for path in files
    }


async def test_two_runners_share_a_page_each_with_a_frame_of_its_own(browser):
    async with host_page(browser) as page:
        errors = []
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: (
                message.type == "error"
                and "favicon" not in message.location["url"]
                and errors.append(message.text)
            ),
        )
        answer = await page.evaluate(RUN_IN_PYODIDE, [sources(), RACE])
        assert answer == "1 / 1 passing, 0 / 1 passing, frames: 2 then 0"
        assert errors == []


async def test_no_setup_py_can_overflow_the_stack_of_the_pages_python(browser):
    async with host_page(browser) as page:
        assert await page.evaluate(RUN_IN_PYODIDE, [sources(), HOSTILE_MANIFESTS]) == "[0, 1, 0, 1, 0, 0]"


async def test_a_restored_python_calls_its_c_functions_without_a_detour_through_javascript(browser):
    stack_inside_a_call = """async () => {
        globalThis.pocketSandbox = await import("./host.js");
    const pyodide = await (await import("./runtime.js")).loadInterpreter();
        Error.stackTraceLimit = Infinity;
        pyodide.globals.set("stack", () => new Error().stack);
        return pyodide.runPython("''.join(stack() for _ in range(1))");
    }"""
    async with host_page(browser) as page:
        frames = (await page.evaluate(stack_inside_a_call)).splitlines()
    assert any("wasm-function" in frame for frame in frames)
    assert [frame for frame in frames if "TrampolineCall" in frame and "wasm-function" not in frame] == []
