"""Runs the same files under real `node --test`, for the sandbox to be compared with."""

import asyncio
import json
import os
from collections import Counter
from pathlib import Path

from tests.sandbox import samples

HEADER = """\
import { test, it, describe, suite, before, after, beforeEach, afterEach, mock } from "node:test";\
import assert from "node:assert";\
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));\
"""
"""One line, so that a sample's line numbers are its own."""

NPM_TEST = ("npm", "test", "--silent", "--no-update-notifier")

_REPORTER = Path(__file__).with_name("reporter.mjs")


def project(files, **settings):
    """From its files, or its one test file. A text that starts with `+` is given the usual imports."""
    files = {"it.test.js": f"+{files.strip()}"} if isinstance(files, str) else files
    files = {path: HEADER + text[1:] if text.startswith("+") else text for path, text in files.items()}
    manifest = {"package.json": '{"type": "module"}'} if settings.pop("manifest", True) else {}
    return samples.project(manifest | files, language="javascript", **settings)


def with_scripts(files, **scripts):
    return project(files | {"package.json": json.dumps({"type": "module", "scripts": scripts})})


async def run_node(project, folder, command=("node", "--test")):
    """Node's verdict on each test, by the name that the sandbox should give it."""
    for path, data in project.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    env = os.environ | {"NODE_OPTIONS": f"--test-reporter={_REPORTER.as_uri()}"}
    node = await asyncio.create_subprocess_exec(*command, cwd=folder, env=env, stdout=asyncio.subprocess.PIPE)
    output, _ = await node.communicate()
    seen, verdicts = Counter(), {}
    for name, verdict in map(json.loads, output.splitlines()):
        seen[name] += 1
        verdicts[name if seen[name] == 1 else f"{name} ({seen[name]})"] = verdict
    return verdicts, node.returncode == 0


def verdicts(run):
    return {result.name: "red" if result.red else result.outcome for result in run.results}


async def assert_same_as_node(runner, project, folder, command=("node", "--test")):
    run, (expected, green) = await asyncio.gather(
        runner.run_tests(project), run_node(project, folder, command)
    )
    assert expected
    assert verdicts(run) == expected, [result for result in run.results if result.red]
    assert run.green == green
    return run
