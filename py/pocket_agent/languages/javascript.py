"""JavaScript, with node:test."""

import json
import re

from pocket_agent.languages.language import TEST_DATA, Language
from pocket_agent.languages.signs import JAVASCRIPT_SIGNS
from pocket_agent.workspace.patterns import Patterns

# A worker uses these too, so they keep to the syntax that both languages' regular expressions share.
# CommonJS, TypeScript and JSX count, so that the runner refuses them and does not pass them over.
_SCRIPT = r"(?<!\.d)\.([cm]?[jt]s|[jt]sx)$"
_NODE_TEST = rf"(^|/)(test/.+|test|test-[^/]+|[^/]+[._-]test){_SCRIPT}"
_OTHER_RUNNERS_TEST = rf"(^|/)(__tests__/.+|[^/]+\.spec){_SCRIPT}"
# Such as `api-spec.js`, which is as often source. The runner mentions it, and it is not protected.
_PERHAPS_A_TEST = rf"{_OTHER_RUNNERS_TEST}|[^/][_-]spec{_SCRIPT}"


def _node_settings(text: str) -> object:
    package = json.loads(text or "{}")
    scripts = package.get("scripts", {})
    calls_others = re.search(r"\b(npm|pnpm|yarn)\b|--run\b", str(scripts.get("test")))
    return scripts if calls_others else scripts.get("test"), *map(package.get, ("type", "imports", "exports"))


JAVASCRIPT = Language(
    source_endings=(".js", ".mjs"),
    code_file=_SCRIPT,
    manifests=("package.json",),
    test_file=f"{_NODE_TEST}|{_OTHER_RUNNERS_TEST}",
    usual_test_name="*.test.js",
    test_folders=("test", "tests", "__tests__"),
    test_data=Patterns([*TEST_DATA, "__tests__/", "*.test.*", "*.spec.*"]),
    test_settings=Patterns(["node_modules/"]),
    guarded_parts={"package.json": _node_settings},
    signs=JAVASCRIPT_SIGNS,
    empty_bodies=('(() => { throw new Error("Not implemented"); })()', "undefined"),
    runner_settings={"patterns": {"script": _SCRIPT, "node": _NODE_TEST, "other": _PERHAPS_A_TEST}},
    test_import=r"""(?:from|import\()\s*["']node:test["']""",
)
