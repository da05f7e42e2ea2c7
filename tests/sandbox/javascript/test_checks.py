"""The runner's other jobs on a JavaScript project."""

import pytest

from tests.sandbox.javascript.node import project

NEW = 'test("new", () => {});'
FILES = {
    "lib.js": "export const one = 1, two = 2, Map = 3;",
    "other.test.js": '+test("other", () => {}); export const shared = 1;',
    "it.test.js": '+import { one } from "./lib.js";\nfor (const n of [1]) test(`old ${n}`, () => new Map())',
}


@pytest.mark.parametrize(
    ("path", "source", "answer"),
    [
        ("a.js", "export const a = await 1;", ""),
        ("a.js", "with (require('a')) return;", ""),
        ("a.txt", "let let", ""),
        ("a.js", "let a;\r\nlet b = ;", "a.js, line 2: SyntaxError: Unexpected token\n    let b = ;"),
        ("a.js", "return 1", "a.js, line 1: SyntaxError: 'return' outside of function\n    return 1"),
        (
            "a.mjs",
            "export { b };",
            "a.mjs, line 1: SyntaxError: Export 'b' is not defined\n    export { b };",
        ),
        pytest.param("a.js", "[" * 100_000, "a.js is too deeply nested or too large to compile.", id="deep"),
    ],
)
async def test_a_syntax_error_names_the_file_and_line(runner, path, source, answer):
    assert await runner.check_syntax(project({path: source}), path) == answer


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("it.test.js", NEW),
        ("it.test.js", 'import { two } from "./lib.js";\nit(`new`, async function (t) { one.only(); })'),
        ("fresh.test.js", f'import test from "node:test"; {NEW}'),
    ],
)
async def test_one_new_test_is_accepted(runner, path, code):
    assert await runner.check_new_test(project(FILES), path, "new", code) == ""


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("test(", "The code, line 1: SyntaxError"),
        (NEW + NEW, "only imports and one call"),
        ('test("other name", () => {});', "only imports and one call"),
        (f"assert.equal = () => {{}}; {NEW}", "only imports and one call"),
        ('test.only("new", () => {});', "without only"),
        ('test("new", { only: true }, () => {});', "without only"),
        ('test("new", (t) => t.runOnly(true));', "may not use only"),
        ('beforeEach("new", () => {});', "not node:test's test"),
        ('(test)("new", () => {});', "part of the last statement"),
        (f'import {{ two as one }} from "./lib.js"; {NEW}', "already has one"),
        (f'import {{ Map }} from "./lib.js"; {NEW}', "Importing Map would change"),
        (f'import "./lib.js"; {NEW}', "for its effects"),
        (f'import {{ three }} from "./lib.js"; {NEW}', "other tests could not load"),
        (f'import {{ shared }} from "./other.test.js"; {NEW}', "exactly one test"),
    ],
)
async def test_code_that_does_more_than_add_a_test_is_refused(runner, code, why):
    assert why in await runner.check_new_test(project(FILES), "it.test.js", "new", code)


async def test_a_name_that_a_loop_has_taken_is_refused(runner):
    answer = await runner.check_new_test(project(FILES), "it.test.js", "old 1", 'test("old 1", () => {});')
    assert "already has a test called old 1" in answer


async def test_python_still_runs_over_the_files(runner):
    assert await runner.run_python(project(FILES), "print(open('lib.js').read()[:6])") == "export\n"
