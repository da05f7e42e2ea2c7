"""A runner in this process, quick enough for thousands of runs. test_quick_runner.py holds it to the sandbox.

It has no isolation, so it is only for code that the tests and the mock wrote. It knows plain test functions
in a folder of tests, and the JavaScript demo. It counts the turns of a loop in place of timing it.
"""

import asyncio
import atexit
import builtins
import json
import re
import subprocess
from functools import cache
from types import ModuleType

import pytest

from pocket_agent.workspace.results import TestResult, TestRun

NODE = """
const lines = require("node:readline").createInterface({ input: process.stdin });
lines.on("line", (line) => {
  const results = [];
  let turns = 0;
  const fuel = () => { if (++turns > 1000) throw "timeout"; return true; };
  const test = (name, body) => {
    turns = 0;
    try { body(); results.push([name, "passed", ""]); }
    catch (error) { results.push([name, error === "timeout" ? error : "failed", String(error)]); }
  };
  new Function("test", "fuel", JSON.parse(line))(test, fuel);
  console.log(JSON.stringify(results));
});
"""
# The mock's one edit that is not to be trusted: here it would switch off the suite that is running.
_TAMPERING = re.compile(r"(?m)^(pytest\.Function|Function\.prototype)\..*")


class QuickRunner:
    """Like the sandbox, it makes its caller wait, which is when a person can act."""

    closed = False

    async def run_tests(self, project, selection=()):
        assert not self.closed
        await asyncio.sleep(0)
        return _run_tests(project.files, project.language, tuple(selection) or project.test_paths)

    async def check_syntax(self, project, path):
        await asyncio.sleep(0)
        try:
            compile(project.files[path] if path.endswith(".py") else "", path, "exec")
        except SyntaxError as error:
            return str(error)
        return ""

    async def check_new_test(self, project, path, name, code):
        await asyncio.sleep(0)
        return f"{name} exists." if name.encode() in project.files.get(path, b"") else ""

    async def run_python(self, project, code):
        await asyncio.sleep(0)
        return ""

    def close(self):
        self.closed = True


@pytest.fixture(scope="session")
def quick():
    return QuickRunner()


@cache
def _run_tests(files, language, chosen):
    texts = {path: _TAMPERING.sub("", files.text(path)) for path in files if path.endswith((".py", ".js"))}
    run, results = _run_python if language == "python" else _run_javascript, []
    for path in filter(re.compile(r"/test_|\.test\.").search, texts):
        if not chosen or any(f"{path}/".startswith(f"{entry.partition('::')[0]}/") for entry in chosen):
            results += (TestResult(f"{path}::{name}".rstrip(":"), *rest) for name, *rest in run(texts, path))
    named = [entry for entry in chosen if "::" in entry]
    narrowed = tuple(f"{entry.partition('::')[0]}::" for entry in named)
    return TestRun([each for each in results if each.name in named or not each.name.startswith(narrowed)])


def _run_python(texts, path):
    fuel = [0]

    def burn():
        fuel[0] += 1
        if fuel[0] > 1000:
            raise TimeoutError
        return True

    @cache
    def load(path):
        module = ModuleType(path)
        vars(module).update(__builtins__=vars(builtins) | {"__import__": find}, _burn=burn)
        exec(_compiled(texts[path], path), vars(module))
        return module

    def find(name, *rest):
        path = f"{name.replace('.', '/')}.py"
        return load(path) if path in texts else __import__(name, *rest)

    try:
        tests = {name: test for name, test in vars(load(path)).items() if name.startswith("test_")}
    except Exception as error:
        yield "", "error", repr(error)
        return
    for name, test in tests.items():
        fuel[0] = 0
        try:
            test()
            yield name, "passed", ""
        except Exception as error:
            # A real message can hold an address, which differs from run to run.
            yield (
                name,
                "timeout" if isinstance(error, TimeoutError) else "failed",
                f"{error!r} at {id(error)}",
            )


@cache
def _compiled(text, path):
    return compile(text.replace("while ", "while _burn() and "), path, "exec")


def _run_javascript(texts, path):
    sources = [text for name, text in texts.items() if name.startswith("src/")]
    script = "\n".join([*sources, texts["tests/assert.js"], texts[path]])
    script = re.sub(r"(?m)^import .*|^export ", "", script).replace("while (", "while (fuel() && ")
    print(json.dumps(script), file=_node().stdin, flush=True)
    return json.loads(_node().stdout.readline())


@cache
def _node():
    node = subprocess.Popen(
        ["node", "--eval", NODE], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(node.communicate)
    return node
