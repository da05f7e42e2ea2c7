"""JavaScript, with node:test."""

import json
import re
from collections.abc import Sequence

from pocket_agent.languages.language import TEST_DATA, Language
from pocket_agent.languages.signs import JAVASCRIPT_SIGNS
from pocket_agent.workspace.patterns import Patterns
from pocket_agent.workspace.project import Project

# A worker uses these too, so they keep to the syntax that both languages' regular expressions share.
# CommonJS, TypeScript and JSX count, so that the runner refuses them and does not pass them over.
_SCRIPT = r"(?<!\.d)\.([cm]?[jt]s|[jt]sx)$"
_NODE_TEST = rf"(^|/)(test/.+|test|test-[^/]+|[^/]+[._-]test){_SCRIPT}"
_OTHER_RUNNERS_TEST = rf"(^|/)(__tests__/.+|[^/]+\.spec){_SCRIPT}"
# Such as `api-spec.js`, which is as often source. The runner mentions it, and it is not protected.
_PERHAPS_A_TEST = rf"{_OTHER_RUNNERS_TEST}|[^/][_-]spec{_SCRIPT}"
_IMPORTS = r"""\b(?:from|import|require)[ (]*["']"""
_OTHER_RUNNER = r"(@jest|jest|vitest|mocha|ava|tape?|uvu|jasmine|bun:test)"
_DIALECTS = {r"\.([cm]?ts|tsx)$": "TypeScript", r"\.jsx$": "JSX", r"\.cjs$": "CommonJS"}


def _dialect(path: str) -> str:
    return next((name for ending, name in _DIALECTS.items() if re.search(ending, path)), "")


def _obstacle(path: str, text: str) -> str:
    """Of a test file. Only what the file itself shows counts: an edit could mend what it imports."""
    code = re.sub(r"(?ms)^[ \t]*(//[^\n]*|/\*.*?(\*/|\Z))", "", text)
    if dialect := _dialect(path):
        return f"is {dialect}"
    if runner := re.search(rf"""{_IMPORTS}{_OTHER_RUNNER}["'/]""", code):
        return f"imports {runner[1]}"
    for name in sorted(set(re.findall(r"(?m)^(describe|it|test|suite)[.(]", code))):
        if not re.search(rf"""\b(import|function|const|let|var)\b[^;(="']{{0,300}}\b{name}\b""", code):
            return f"uses the global {name} of Jest, Vitest or Mocha"
    if re.search(r"(?m)^(const|let|var) [^=]{1,300}= *require\(", code):
        return "is CommonJS"
    imported = re.findall(rf"""{_IMPORTS}(\.[^"'\n]{{1,300}})""", code)
    return next((f"imports {each}, which is {_dialect(each)}" for each in imported if _dialect(each)), "")


def _why_untestable(project: Project) -> str:
    """Where any test may run, the runner's own results name the rest, and those can be set aside."""

    def is_among(path: str, entries: Sequence[str]) -> bool:
        return any(f"{path}/".startswith(f"{entry}/") for entry in entries)

    files, chosen = project.files, [entry.partition("::")[0] for entry in project.test_paths]
    code = [path for path in files if re.search(_SCRIPT, path) and not is_among(path, project.set_aside)]
    near = [path for path in code if not project.is_narrowed or is_among(path, chosen)]
    texts = {path: JAVASCRIPT.code_in(files[path]) for path in near}
    tests = [x for x in near if JAVASCRIPT.is_test_file(x) or x in chosen or "node:test" in texts[x]]
    obstacles = {path: _obstacle(path, texts[path]) for path in tests}
    if any(not obstacles[path] and re.search("node:test|assert", texts[path]) for path in tests):
        return ""
    causes = [f"{path[:200]} {why}" for path, why in obstacles.items() if why]
    if not causes and 2 * len(others := list(filter(_dialect, code))) > len(code) and not tests:
        causes = [f"{others[0][:200]} is {_dialect(others[0])}"]
    runs = "The sandbox runs only JavaScript ES modules, with tests that use node:test and node:assert."
    return f"{causes[0]}. {runs}" if causes else ""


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
    why_untestable=_why_untestable,
    test_import=r"""(?:from|import\()\s*["']node:test["']""",
)
