"""The files that package.json's test script picks, against those that real `npm test` runs."""

import pytest

from tests.sandbox.javascript.node import NPM_TEST, assert_same_as_node, with_scripts
from tests.sandbox.samples import outcomes

pytestmark = pytest.mark.slow

FINE = '+test("fine", () => {});'
FILES = {
    "a.test.js": FINE,
    "cli.js": 'import "node:fs";',
    "spec/red.js": '+test("red", () => assert.fail());',
    "test/plain.js": FINE,
    "test/unit/b.test.js": FINE,
    "test/unit/plain.js": FINE,
    "tests/c.test.js": FINE,
    "tests/deep/test/plain.js": FINE,
    "tests/fixtures/bad.js": "let = = 1;",
    "tests/plain.js": FINE,
}


@pytest.mark.parametrize("paths", [".", "tests/", "./test", "test/unit", "tests/*", "tests tests/plain.js"])
async def test_nodes_naming_rules_apply_inside_a_folder(runner, tmp_path, paths):
    sample = with_scripts(FILES, test=f"node --test {paths}")
    run = await assert_same_as_node(runner, sample, tmp_path, NPM_TEST)
    assert run.green
    assert run.notes == ()


async def test_a_spec_file_in_a_named_folder_is_passed_over_with_a_note(runner, tmp_path):
    files = dict.fromkeys(["tests/a.test.js", "tests/b.spec.js", "elsewhere/c.spec.js"], FINE)
    run = await assert_same_as_node(runner, with_scripts(files, test="node --test tests"), tmp_path, NPM_TEST)
    assert [note.split()[0] for note in run.notes] == ["tests/b.spec.js"]


@pytest.mark.parametrize(
    "scripts",
    [
        {"test": "npm run -s unit", "unit": "node --test spec/*.js"},
        {"test": "node --test && node --test spec/red.js 2>&1"},
        {"test": "npm run a&&npm run-script b", "a": "node --test tests", "b": "node --test spec/red.js"},
        {"test": "npm --silent run unit -- spec/red.js", "unit": "node --test tests"},
        {"pretest": "node --test tests", "test": "node --test test", "posttest": "node --test spec/red.js"},
    ],
)
async def test_the_test_script_is_followed_through_chains_and_other_scripts(runner, tmp_path, scripts):
    run = await assert_same_as_node(runner, with_scripts(FILES, **scripts), tmp_path, NPM_TEST)
    assert outcomes(run)["red"] == "failed"
    assert run.notes == ()


@pytest.mark.parametrize(
    "script", ["node spec/run.js", "npm run absent", "npm test", "echo 'a; node --test b'"]
)
async def test_a_test_script_that_is_not_understood_is_noted(runner, script):
    run = await runner.run_tests(with_scripts({"a.test.js": FINE}, test=script))
    assert outcomes(run) == {"fine": "passed"}
    assert run.notes == (
        f"package.json's test script was not run, as no node --test command was found in it: {script}. "
        "Test files were found by their names.",
    )


async def test_what_a_followed_script_leaves_out_or_cannot_find_is_noted(runner):
    scripts = {"test": "yarn lint; TZ=UTC pnpm run unit", "lint": "eslint .", "unit": "c8 node --test . gone"}
    run = await runner.run_tests(with_scripts({"a.test.js": FINE}, **scripts))
    assert run.notes == (
        "Left out of package.json's test script: eslint ., TZ=UTC.",
        "package.json's test script names gone, which holds no scripts.",
    )
