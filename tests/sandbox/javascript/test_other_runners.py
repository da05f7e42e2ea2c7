import pytest

import pocket_agent as pa
from pocket_agent.languages.javascript import JAVASCRIPT

NODE = 'import test from "node:test"\ntest("a", () => {})'
JEST = 'import { add } from "./add.js"\ndescribe("add", () => {})'


def project(files, **options):
    return pa.Project(files, language="javascript", **options)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"src/add.test.ts": NODE, "eslint.config.js": ""}, "src/add.test.ts is TypeScript"),
        ({"a.spec.js": 'import { it } from "vitest"'}, "imports vitest"),
        ({"test/a.js": JEST, "test/helper.js": "export const a = 1"}, "the global describe of Jest"),
        ({"a.test.js": 'const test = require("node:test")'}, "is CommonJS"),
        ({"a.test.js": f'import "./a.ts"\n{NODE}'}, "imports ./a.ts, which is TypeScript"),
        ({"a.ts": "", "b.ts": "", "vite.config.js": ""}, "a.ts is TypeScript"),
    ],
)
async def test_a_run_whose_tests_can_never_run_is_refused_before_it_starts(runner, files, cause):
    log, parts = pa.start_run(project(files)), {"runner": runner, "reviewer": pa.AutoApprove()}
    with pytest.raises(pa.InputError, match=cause):
        await pa.run_agent(log, model=pa.ScriptedModel([]), **parts)
    with pytest.raises(pa.InputError, match=cause):
        await pa.call_tool(log, pa.call("list_files"), **parts)
    assert len(log.events) == 1


@pytest.mark.parametrize(
    "subject",
    [
        project({"a.js": "", "a.d.ts": ""}),
        project({"a.test.js": NODE, "e2e/a.spec.ts": ""}),
        project({"checks/a.js": NODE, "b.test.js": JEST}),
        project({"a.test.js": f'// Ported from "jest"\n{NODE}'}),
        project({"a.test.js": 'import { test } from "./tiny.js"\ntest("a", () => {})'}),
        project({"a.js": "", "a.test.js": JEST}, set_aside=["a.test.js"]),
        project({"check.js": "throw 1", "a.test.js": JEST}, test_paths=["check.js"]),
    ],
)
def test_a_project_that_has_or_could_get_a_test_that_runs_is_not_refused(subject):
    assert JAVASCRIPT.why_untestable(subject) == ""
