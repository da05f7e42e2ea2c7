"""What a JavaScript run says, and how it survives the code that it runs."""

import json

import pytest

from tests.sandbox.javascript.node import project
from tests.sandbox.samples import outcomes, result_of, watched

pytestmark = pytest.mark.slow

FINE = '+test("fine", () => {});'


async def test_a_failure_shows_both_values_and_the_projects_frames(runner):
    files = {
        "src/a.js": 'import {\n  b,\n} from "./b";\nexport function a() {\n  return b();\n}',
        "src/b.js": 'import "./a";\r\n\r\nexport function b() {\r\n  null.x;\r\n}',
        "src/index.js": 'export * from "./a";',
        "it.test.js": """+import { a } from "./src";
test("frames", () => a());
test("values", () => assert.strictEqual("got", "wanted"));
test("deep", () => assert.deepStrictEqual(new Map([["k", 1]]), new Map([["k", 2]])));
test("worded", () => { console.log("seen %d", 3); assert.equal(4, 5, "sums"); });""",
    }
    run = await runner.run_tests(project(files))
    assert result_of(run, "frames").message.splitlines()[1:] == [
        'it.test.js:2: test("frames", () => a());',
        "src/a.js:5 in a: return b();",
        "src/b.js:4 in b: null.x;",
    ]
    assert "+ 'got'\n- 'wanted'" in result_of(run, "values").message
    assert "+   'k' => 1\n-   'k' => 2" in result_of(run, "deep").message
    worded = result_of(run, "worded").message
    assert worded.startswith("AssertionError: sums\nactual: 4\nexpected: 5\nit.test.js:5")
    assert worded.endswith("Printed last:\nseen 3")


async def test_console_assert_and_an_unhandled_rejection_fail_their_own_test(runner):
    source = """
        test("asserts", () => { console.assert(1 === 2, "one is %s", "two"); });
        test("true", () => { console.assert(true); });
        test("rejects", () => { (async () => { throw new RangeError("lost"); })(); });
        test("next", () => {});
    """
    run = await runner.run_tests(project(source))
    assert outcomes(run) == {"asserts": "failed", "true": "passed", "rejects": "failed", "next": "passed"}
    assert "console.assert failed: one is two" in result_of(run, "asserts").message
    assert "Unhandled rejection: RangeError: lost" in result_of(run, "rejects").message


async def test_the_run_resumes_after_a_timeout_or_a_crash(runner):
    files = {
        "a.test.js": """+let ready; before(() => { ready = true; });
            test("first", () => {});
            describe("s", () => { it("loops", () => { for (;;); }); it("set up", () => assert.ok(ready)); });
            test("exits", () => { try { process.exit(0); } catch {} });
            test("recurses", function again() { again(); });""",
        "b.test.js": """+await test("never settles", () => new Promise(() => {}));
            await test("never done", (t, done) => {});
            test("declared late", () => {});""",
    }
    run = await runner.run_tests(project(files, timeout=0.5))
    assert outcomes(run) == {
        "first": "passed",
        "s > loops": "timeout",
        "s > set up": "passed",
        "exits": "crashed",
        "recurses": "failed",
        "never settles": "timeout",
        "never done": "timeout",
        "declared late": "passed",
    }
    assert result_of(run, "s > loops").message.startswith("Timed out after 0.5 s.")


async def test_a_file_that_hangs_outside_its_tests_costs_only_itself(runner):
    files = {
        "a.test.js": "await new Promise(() => {});",
        "b.test.js": '+before(() => new Promise(() => {})); test("blocked", () => {});',
        "c.test.js": FINE,
    }
    run = await runner.run_tests(project(files, timeout=0.5))
    expected = {"a.test.js": "timeout", "b.test.js": "timeout", "blocked": "error", "fine": "passed"}
    assert outcomes(run) == expected


async def test_output_names_and_messages_are_bounded(runner):
    source = """
        test("prints", () => {
          for (let n = 0; n < 2000; n++) console.log("x".repeat(1e4)); throw new Error("y".repeat(1e7));
        });
        for (const end of "ab") test("\\ud800".repeat(1e6) + end, () => {});
        test("hostile", () => { throw new Proxy({}, { get() { throw 1; } }); });
    """
    run = await runner.run_tests(project(source))
    assert [result.outcome for result in run.results] == ["failed", "passed", "passed", "failed"]
    assert all(len(result.name) < 500 and len(result.message) < 3000 for result in run.results)
    assert "\nit.test.js:" in run.results[0].message


async def test_progress_knows_the_total_from_the_start_of_many_files(runner):
    reports = []
    run = await watched(runner, project({f"{n}.test.js": FINE for n in range(26)}), reports.append)
    assert run.headline == "26 / 26 passing"
    assert {report.total for report in reports} == {26}
    assert all(report.results == run.results[: report.done] for report in reports)
    assert reports[-1].results == run.results


SELECTABLE = {
    "test/a.js": '+describe("s", () => { it("x", () => {}); it("y", (t) => t.test("z", () => {})); });',
    "b.test.js": '+test("x", () => {}); test("x", () => {});',
    "c.spec.js": FINE,
}


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        (["./test/"], ["test/a.js::s > x", "test/a.js::s > y > z", "test/a.js::s > y"]),
        (["test/a.js::s > y > z"], ["test/a.js::s > y > z", "test/a.js::s > y"]),
        (["b.test.js::x (2)", "c.spec.js"], ["b.test.js::x (2)", "c.spec.js::fine"]),
        (["x"], ["b.test.js::x", "test/a.js::s > x"]),
    ],
)
async def test_a_selection_takes_paths_and_names(runner, selection, names):
    run = await runner.run_tests(project(SELECTABLE), selection)
    assert [result.name for result in run.results] == names
    assert run.green


async def test_a_selection_that_matches_nothing_is_red(runner):
    run = await runner.run_tests(project(SELECTABLE), ["b.test.js::x", "b.test.js::nope", "../gone.js"])
    assert outcomes(run) == {"x": "passed", "nope": "error", "../gone.js": "error"}


async def test_the_test_script_and_the_persons_choice_say_where_the_tests_are(runner):
    script = "TZ=UTC node --import ./setup.js --test --test-reporter spec '*.{spec,x}.js' && eslint test"
    files = SELECTABLE | {"package.json": json.dumps({"scripts": {"test": script}})}
    run = await runner.run_tests(project(files))
    assert outcomes(run) == {"fine": "passed"}
    assert run.notes == ("Left out of package.json's test script: TZ=UTC, --import ./setup.js, eslint test.",)
    assert list(outcomes(await runner.run_tests(project(files, test_paths=("b.test.js",))))) == ["x", "x (2)"]


async def test_a_file_without_tests_is_not_a_pass(runner):
    files = {"empty.test.js": "", "test/shared.js": "export const a = 1;", "off.test.js": "+if (0) test();"}
    run = await runner.run_tests(project(files))
    assert run.results == ()
    assert len(run.notes) == 3


async def test_a_skip_by_the_code_under_test_is_marked(runner):
    files = {
        "lib.js": "export const work = (t) => t.skip();",
        "it.test.js": '+import { work } from "./lib.js"; test("own", (t) => t.skip()); test("dodged", work);',
    }
    assert [result.skipped_by_source for result in (await runner.run_tests(project(files))).results] == [
        False,
        True,
    ]


LACKING = {
    "npm.test.js": ('import "./lib/uses-npm.js";', "lodash is an npm dependency", "lib/uses-npm.js:1"),
    "fs.test.js": ('import "node:fs";', "node:fs is a Node built-in"),
    "path.test.js": ('import "path";', "path is a Node built-in"),
    "run.test.js": ('import { run } from "node:test";', "does not provide run"),
    "caught.test.js": ('+test("t", () => import("left-pad").catch(() => {}));', "npm dependency"),
    "timers.test.js": ('+test("t", (t) => t.mock.timers.enable());', "does not provide mock.timers"),
    "shared.test.js": ("new SharedArrayBuffer(1);", "SharedArrayBuffer is a Node built-in"),
    "process.test.js": ("process.memoryUsage();", "does not provide process.memoryUsage"),
    "subtle.test.js": (
        '+test("t", () => crypto.subtle.sign().catch(() => {}));',
        "crypto.subtle.sign.",
    ),
    "require.test.js": ('const test = require("node:test");', "is CommonJS"),
    "exports.test.js": ('import "./lib/old.js";', "lib/old.js is CommonJS"),
    "ending.test.cjs": ("", "is CommonJS"),
    "typed.test.ts": ("", "is TypeScript"),
    "imports-typed.test.js": ('import "./lib/typed.js";', "lib/typed.ts is TypeScript"),
    "globals.test.js": ('describe("s", () => {});', "Jest"),
    "expect.test.js": ('+test("t", () => expect(1).toBe(1));', "Jest"),
    "vitest.test.js": ('import { test } from "vitest";', "another test runner"),
    "__tests__/jest.js": ('it("t", () => {});', "Jest"),
    "syntax.test.js": ('import "./lib/broken.js";', "lib/broken.js, line 2: SyntaxError"),
}


async def test_what_the_sandbox_lacks_is_named_and_is_red_beside_a_passing_file(runner):
    files = {path: source for path, (source, *_) in LACKING.items()} | {
        "fine.test.js": FINE,
        "lib/uses-npm.js": 'import "lodash";',
        "lib/old.js": "module.exports = 1;",
        "lib/typed.ts": "",
        "lib/broken.js": "export {};\nlet = = 1;",
    }
    run = await runner.run_tests(project(files, manifest=False))
    messages = {result.name.partition("::")[0]: result.message for result in run.results if result.red}
    assert messages.keys() == LACKING.keys()
    for path, (_, *phrases) in LACKING.items():
        assert all(phrase in messages[path] for phrase in phrases), messages[path]
    assert run.passing == 1
