"""Runs the demos' tests with no sandbox, fast enough to try every combination of bugs.

Only for the demos' own files and the mock's edits, which are trusted. Loops are counted, not timed.
"""

import json
import re
import subprocess
from functools import cache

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
    def __init__(self, node):
        self._node = node
        self._runs = {}

    async def run_tests(self, project, selection=(), on_progress=None):
        key = (project.files, tuple(selection))
        if key not in self._runs:
            texts = {path: _TAMPERING.sub("", data.decode()) for path, data in project.files.items()}
            chosen = selection or [path for path in texts if re.search(r"/test_|\.test\.", path)]
            paths = dict.fromkeys(entry.partition("::")[0] for entry in chosen)
            run = _run_python if project.language == "python" else self._run_javascript
            found = (
                TestResult(f"{path}::{name}", *rest) for path in paths for name, *rest in run(texts, path)
            )
            self._runs[key] = TestRun([r for r in found if {r.name, r.name.partition("::")[0]} & {*chosen}])
        return self._runs[key]

    async def check_syntax(self, project, path):
        return ""

    async def check_new_test(self, project, path, name, code):
        return ""

    def _run_javascript(self, texts, path):
        sources = [text for name, text in texts.items() if name.startswith("src/")]
        script = "\n".join([*sources, texts["tests/assert.js"], texts[path]])
        script = re.sub(r"(?m)^import .*|^export ", "", script).replace("while (", "while (fuel() && ")
        print(json.dumps(script), file=self._node.stdin, flush=True)
        return json.loads(self._node.stdout.readline())


@pytest.fixture(scope="session")
def quick():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "--eval", NODE], text=True, **pipes) as node:
        yield QuickRunner(node)


def _run_python(texts, path):
    imports = r"(?m)^from src\.(\w+) import .*"
    return _run_script(re.sub(imports, lambda found: texts[f"src/{found[1]}.py"], texts[path]))


@cache
def _run_script(script):
    names = {}
    exec(script.replace("while ", "while next(fuel) and "), names)
    results = []
    for name in [name for name in names if name.startswith("test_")]:
        names["fuel"] = iter(range(1, 1000))
        try:
            names[name]()
            results.append((name, "passed", ""))
        except Exception as error:
            results.append((name, "timeout" if isinstance(error, StopIteration) else "failed", repr(error)))
    return results
