"""A runner for the tiny project of tests/engine.py, quick enough for thousands of runs.

It has no sandbox, so it is only for code that the tests themselves wrote. Like the real one, it makes
its caller wait, which is when a person can act.
"""

import asyncio

from pocket_agent.workspace.results import TestResult, TestRun


class PocketRunner:
    async def run_tests(self, project, selection=(), on_progress=None):
        await asyncio.sleep(0)
        results = []
        for path, data in project.files.items():
            if path.startswith("tests/") and path in (selection or [path]):
                names = {}
                exec(project.files["calc.py"] + b"\n" + data.replace(b"from calc import", b"#"), names)
                tests = (name for name in names if name.startswith("test_"))
                results += [_result(f"{path}::{name}", names[name]) for name in tests]
        return TestRun(tuple(results))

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


def _result(name, test):
    try:
        test()
    except Exception as error:
        return TestResult(name, "failed", f"{error!r} at {id(error)}")
    return TestResult(name, "passed")
