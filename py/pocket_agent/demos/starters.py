"""The smallest projects that run: one function and one test, for a user to replace with their own."""

from collections.abc import Mapping

from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project

_FILES: Mapping[LanguageName, Mapping[str, str]] = {
    "python": {
        "main.py": """\
# Paste your function here, and a test for it in test_main.py.


def add(a, b):
    return a + b
""",
        "test_main.py": """\
from main import *  # All that main.py defines can be used here.


def test_add():
    assert add(2, 3) == 5
""",
    },
    "javascript": {
        "main.js": """\
// Paste your function here with `export` in front, and a test for it in main.test.js.

export function add(a, b) {
  return a + b;
}
""",
        "main.test.js": """\
import assert from "node:assert/strict";
import { test } from "node:test";
import { add } from "./main.js"; // Name your own function here.

test("add", () => {
  assert.equal(add(2, 3), 5);
});
""",
        "package.json": '{\n  "type": "module",\n  "scripts": { "test": "node --test" }\n}\n',
    },
}


def starter(language: LanguageName) -> Project:
    return Project(Workspace(_FILES[language]), name="my-project", language=language)
