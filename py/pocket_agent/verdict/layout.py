"""Each file's part in a project's tests. Its name is a first guess, and what uses it has the last word."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from typing import Literal, get_args

from pocket_agent.languages import LANGUAGES
from pocket_agent.languages.language import Language
from pocket_agent.verdict.blocks import Block, blocks_of
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.environment import changes_env
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.project import TASK_FILE, LanguageName
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import plain_text

Role = Literal["settings", "tests", "unclear", "document", "source"]
"""`tests` takes in their helpers and data. Only tests use an `unclear` file, but it may be what they test.

A `document` is prose with examples that are run. Source can hold tests too: see `Layout.checks_in`.
"""

_TEST_FOLDER = r"(.*/)?(([^/]*[-_])?(?i:tests?|testcases)([-_][^/]*)?|specs?)/"
_DOCUMENT = (
    r"docs?/(?!.*requirements).*\.(md|markdown|rst|adoc|txt|html|css|png|jpe?g|gif|svg|pdf)"
    r"|(.*/)?(readme|licen[cs]e|copying|notice|authors|contribut(ors|ing)|changes|changelog|history|news)"
    r"(\.(md|markdown|rst|adoc|txt))?"
)
_IMPORT = (
    r"(?m)^[ \t]*(?:from ([\w.]+) import (\([^)]*|.*)|import ([\w., ]+)(?:[#;].*)?$)"
    r"""|(?:from|import)[ (]*["'](.+?)["']"""
)


@lru_cache(maxsize=8)
def layout_of(files: Workspace, language: LanguageName, tests: TestRun | None) -> "Layout":
    return Layout(files, language, tests or TestRun(()))


class Layout:
    """Of one version of the files, and a test run on it."""

    def __init__(self, files: Workspace, language: LanguageName, tests: TestRun) -> None:
        self.files, self.language, self._tests = files, LANGUAGES[language], tests
        names = [result.name for result in tests.results]
        self._collected = {name.partition("::")[0] for name in names}
        self._with_tests = {name.partition("::")[0] for name in (*names, *tests.set_aside) if "::" in name}
        self._test_names = {re.split("::| > ", name.partition("[")[0])[-1] for name in names}
        folders = (re.match(_TEST_FOLDER, path) for path in self._collected)
        self._test_folders = tuple({folder[0] for folder in folders if folder})
        self._readers = {file.path: file.by for file in tests.opened}
        self._role, self._guess = cache(self._role), cache(self._guess)  # type: ignore[method-assign]
        self._only_imports = cache(self._only_imports)  # type: ignore[method-assign]

    def role(self, path: str) -> Role:
        """By whichever of its names says most, if links give it several."""
        return min(map(self._role, self.files.links.names(path)), key=get_args(Role).index)

    def is_code(self, path: str) -> bool:
        return path.endswith(self.language.source_endings)

    def is_prose(self, path: str) -> bool:
        """It is for people to read, and is no template or other data."""
        if self.role(path) == "document":
            return True
        if path in self._readers and not path.lower().startswith("readme"):
            return False
        if re.fullmatch(_DOCUMENT, path.lower()):
            return True
        is_markup = path.lower().endswith((".md", ".markdown", ".rst", ".adoc"))
        return is_markup and not (self._is_in_package(path) or self._namers(*path.split("/")[-2:]))

    def blocks(self, path: str) -> list[Block]:
        return blocks_of(self.language, self.files.get(path)) if self.is_code(path) else []

    def checks_in(self, path: str) -> list[Block]:
        """Of a source file, the tests that it holds, with the values that only they use."""
        if not re.search(rb"\btest|\bit\(", self.files.get(path, b"")):
            return []
        is_run, blocks = path in self._collected or self._guess(path), self.blocks(path)
        named = (each for each in blocks if each.name in self._test_names or is_run)
        tests = [each for each in named if each.is_test and (each.asserts or "throw" in each.words)]
        owners = {name for test in tests for name in test.owner}
        tests += [each for each in blocks if each not in tests and owners & {each.name, *each.owner}]
        theirs = set[str]().union(*(each.words for each in tests))
        others = set[str]().union(*(each.words for each in blocks if each.name and each not in tests))
        tables = [each for each in blocks if not each.name and each.head.binds & theirs - others]
        return [each for each in blocks if each in tests or (each in tables and _is_table(each))]

    def examples(self, path: str, data: bytes | None) -> dict[str, list[str]]:
        """The doctests in this version of the file, if they are run."""
        found = (
            self.language.inline_tests(plain_text(path, data), self.is_code(path))
            if b">>>" in (data or b"")
            else {}
        )
        are_run = found and (path in self._collected or self.language.runs_inline_tests_of(self.files, path))
        return found if are_run else {}

    def holds_no_tests(self, path: str) -> bool:
        """It is plain source, or a test file that does all its work as it loads."""
        text = plain_text(path, self.files.get(path))
        return path in self.files and not (
            self._defines_tests(path) or self.language.inline_tests(text, True)
        )

    def steering(self, edit: Edit) -> str:
        """How the edit would change the way that tests run, other than through fixtures. Empty if not."""
        language, name = self.language, edit.path.lower().rpartition("/")[2]
        if self.role(edit.path) == "settings" and not (self.is_code(edit.path) and "customize" not in name):
            return "changes test settings"
        if self._shadows_runner(edit.path):
            return "stands in for a module that runs the tests"
        if (pick := language.guarded_parts.get(name)) and _differs(pick, edit):
            return "changes test settings"
        if changes_env(self.files, edit):
            return "changes the tests' environment variables"
        if self.is_code(edit.path) and _hooks(language, edit.after) - _hooks(language, edit.before):
            return "adds a hook to the test runner"
        return ""

    def _role(self, path: str) -> Role:
        # The patch may be applied on a disk that ignores case.
        language, lowered = self.language, path.lower()
        if (
            lowered == TASK_FILE
            or matches(language.test_settings, lowered)
            or language.is_plugin(self.files, path)
        ):
            return "settings"
        if self.is_code(path):
            return self._role_of_code(path)
        is_prose = lowered.endswith((".txt", ".rst", ".md")) or path in self._collected
        return (
            "document" if is_prose and self.examples(path, self.files.get(path)) else self._role_of_data(path)
        )

    def _guess(self, path: str) -> bool:
        """Whether its name or its place is one for tests."""
        language, lowered = self.language, path.lower()
        if (
            language.is_test_file(lowered)
            or matches(language.test_data, lowered)
            or path in self._tests.unrun
        ):
            return True
        return self._is_in_test_folder(path) or self._named_by_settings(path)

    def _role_of_code(self, path: str) -> Role:
        users = self._users(path)
        is_for_source = any(not self._is_for_tests(user) for user in users)
        if path.startswith(self._test_folders) or path not in self.files:
            return "tests" if self._guess(path) else "source"
        if not self._is_for_tests(path):
            return "unclear" if users and not is_for_source and self._only_helps(path, users) else "source"
        if self._defines_tests(path) or path in self._with_tests:
            return self._role_of_test_file(path)
        if is_for_source:
            return "source"
        if not users or self._is_in_test_folder(path) or self._only_helps(path, users):
            return "tests"
        return "source" if self._is_in_package(path) or self._is_all_they_test(path, users) else "unclear"

    def _role_of_test_file(self, path: str) -> Role:
        """A kata keeps its solution beside its tests, and has no other code to test."""
        suites = {name for each in self.blocks(path) if each.is_test for name in each.owner}
        functions = (each for each in self.blocks(path) if each.name not in {"", *suites} and not each.owner)
        has_code = any(not (each.is_test or each.asserts) for each in functions)
        if has_code and not self._imports_source(path) and not self._is_in_test_folder(path):
            words = set(re.findall(r"[\w-]+", plain_text(path, self.files[path])))
            has_fixtures = any(matches(self.language.test_settings, each) for each in self._code)
            could_reach_source = words & self._source_by_name.keys() or (has_fixtures and self._source)
            return "unclear" if could_reach_source else "source"
        return "tests"

    def _role_of_data(self, path: str) -> Role:
        folder, _, name = path.rpartition("/")
        users = {*self._readers.get(path, ()), *self._importers(path)}
        if self._is_in_test_folder(path):
            return "tests"
        if re.search(self.language.code_file, path):  # A dialect that cannot run here, such as TypeScript.
            return "tests" if self._guess(path) else "source"
        if name.lower() in self.language.guarded_parts or not all(map(self._may_serve_tests, users)):
            return "source"
        namers = self._namers(name)
        if not all(map(self._may_serve_tests, namers)):
            return "source"
        if not all(map(self._is_for_tests, (*users, *namers))):
            return "unclear"
        if self._guess(path) or (path in self.files and self._lies_with_tests(path, namers)):
            return "tests"
        # A loop over a folder stops at the first file that fails.
        alike = re.compile(rf"{re.escape(folder)}/[^/]*\.{re.escape(name.rpartition('.')[2])}")
        siblings = (by for other, by in self._readers.items() if alike.fullmatch(other))
        is_used = users or namers or any(all(map(self._is_for_tests, by)) for by in siblings)
        return "unclear" if is_used else "source"

    def _namers(self, *names: str) -> list[str]:
        """The code that has one of these in quotes, or as a part of a path."""
        quoted = re.compile(f"[\"'`/](?:{'|'.join(map(re.escape, names))})[\"'`/]".encode())
        return [each for each in self._code if quoted.search(self.files[each])]

    def _lies_with_tests(self, path: str, namers: list[str]) -> bool:
        """It is below a test that names it, or in a folder whose only code is tests."""
        for test in filter(self.is_code, self._collected):
            folder = test[: test.rfind("/") + 1]
            has_source = not folder or any(each.startswith(folder) for each in self._source)
            if path.startswith(folder) and (test in namers or not has_source):
                return True
        return False

    def _only_helps(self, path: str, users: set[str]) -> bool:
        """It makes the assertions of the tests that use it, or is only their table of cases."""
        if self._is_all_they_test(path, users):
            return False
        functions = [each for each in self.blocks(path) if each.is_function and not _is_table(each)]
        if not functions:
            return not self._is_in_package(path)
        calls = [each for user in users for block in self.blocks(user) for each in block.statements]
        is_sole_check = not any(each.asserts for each in calls if not each.imports)

        def only_asserts(function: Block) -> bool:
            call = re.compile(rf"(?:^|=> (?:{{ )?)(?:await )?(?:\w+ \. )*{re.escape(function.name)} \(")
            body = function.statements[1:] or function.statements
            if not any(each.asserts or (is_sole_check and each.raises) for each in body):
                return False
            gives_a_value = any(re.search(r"\breturn [^}]", each.text) for each in function.statements)
            return (is_sole_check or not gives_a_value) and any(call.search(each.text) for each in calls)

        called = [each for each in functions if any(each.name in call.tokens for call in calls)]
        checks = list(filter(only_asserts, called))
        return bool(checks) and (len(checks) == len(called) or not self._is_in_package(path))

    def _is_all_they_test(self, path: str, users: set[str]) -> bool:
        """A test has to test something. A fixture serves all the tests."""
        if any(matches(self.language.test_settings, each) for each in users):
            users = {each for each in (*users, *self._collected) if self._defines_tests(each)}
        return not self._imports_source(path) and not all(self._imports_source(each, path) for each in users)

    def _imports_source(self, user: str, but: str = "") -> bool:
        return any(each != but and not self._only_imports(each) for each in self._reach(user, self._imported))

    def _imported(self, user: str) -> set[str]:
        names = self._imports.get(user, ())
        return {path for name in names for path in self._source_by_name.get(name, ())} - {user}

    def _users(self, path: str) -> set[str]:
        """Those that import it, also through a module that exports it again, or through a helper."""
        users = {each for each in self._reach(path, self._importers) if not self._only_imports(each)}
        for user in [each for each in users if not self._is_for_tests(each)]:
            theirs = self._importers_if_all_tests(user)
            if not (theirs and self._only_helps(user, theirs)):
                break
            users = users - {user} | theirs
        return users

    def _reach(self, path: str, step: Callable[[str], set[str]]) -> set[str]:
        found, left = {path}, [path]
        while left:
            new = step(left.pop()) - found
            found |= new
            left += filter(self._only_imports, new)
        return found - {path}

    def _only_imports(self, path: str) -> bool:
        exports = re.compile(r"__all__ |export [{*]")
        return all(each.head.imports or exports.match(each.head.text) for each in self.blocks(path))

    def _importers(self, path: str) -> set[str]:
        """By the words of their imports. The folder must be among those too, if it could be a package."""
        folder, name = _module(path)
        inside = f"{folder}/__init__.py" in self.files or matches(self.language.test_data, path)
        users = self._users_of.get(name, set()) - {path}
        parent = folder.rpartition("/")[2]
        return {
            each for each in users if not inside or each.startswith(folder) or parent in self._imports[each]
        }

    def _importers_if_all_tests(self, path: str) -> set[str]:
        users = self._importers(path)
        return users if all(map(self._is_for_tests, users)) else set()

    def _is_for_tests(self, path: str) -> bool:
        """At first sight."""
        is_run = path in self._collected and not self.language.collects_source
        has_import = path in self.files and re.search(
            self.language.test_import, plain_text(path, self.files[path])
        )
        return bool(self._guess(path) or is_run or has_import or matches(self.language.test_settings, path))

    def _may_serve_tests(self, path: str) -> bool:
        """A loose module that only tests import, beside the code that they test, could load their data."""
        if self._is_for_tests(path):
            return True
        users = self._importers_if_all_tests(path)
        if not users or self._is_in_package(path):
            return False
        return not self._imports_source(path) and not self._is_all_they_test(path, users)

    def _is_in_test_folder(self, path: str) -> bool:
        folders = path.lower().split("/")[:-1]
        return path.startswith(self._test_folders) or not {"test", "tests", "__tests__"}.isdisjoint(folders)

    def _is_in_package(self, path: str) -> bool:
        return path.startswith(self._packages)

    def _defines_tests(self, path: str) -> bool:
        pattern = f"{self.language.test_definition}|{self.language.test_import}"
        return bool(re.search(pattern, plain_text(path, self.files.get(path))))

    def _shadows_runner(self, path: str) -> bool:
        root = "src/" if path.lower().startswith("src/") else ""
        top = path.lower().removeprefix(root).partition("/")[0]
        if top.removesuffix(".py") not in self.language.runner_modules or path in self.files:
            return False
        return not any(known.startswith(f"{root}{top}/") for known in self.files)

    @cached_property
    def _named_by_settings(self) -> Callable[[str], bool]:
        return self.language.tests_by_setting(self.files)

    @cached_property
    def _code(self) -> list[str]:
        return [path for path in self.files if self.is_code(path)]

    @cached_property
    def _source(self) -> list[str]:
        """At first sight."""
        return [path for path in self._code if self.files[path].strip() and not self._is_for_tests(path)]

    @cached_property
    def _packages(self) -> tuple[str, ...]:
        """Top folders that hold source, and not only tables. An empty `__init__.py` marks one."""
        marks = [path for path in self._code if path.endswith("/__init__.py") and not self._guess(path)]
        marks += (path for path in self._source if path.startswith(("src/", "lib/")))

        def has_code(top: str) -> bool:
            return any(each.name for path in self._code if path.startswith(top) for each in self.blocks(path))

        return tuple(filter(has_code, {f"{path.partition('/')[0]}/" for path in marks}))

    @cached_property
    def _imports(self) -> dict[str, set[str]]:
        found = ((path, re.findall(_IMPORT, plain_text(path, self.files[path]))) for path in self._code)
        return {path: set(re.findall(r"[\w-]+", " ".join(map(" ".join, each)))) for path, each in found}

    @cached_property
    def _users_of(self) -> dict[str, set[str]]:
        return _index((word, path) for path, words in self._imports.items() for word in words)

    @cached_property
    def _source_by_name(self) -> dict[str, set[str]]:
        return _index((_module(path)[1], path) for path in self._source)


def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for key, value in pairs:
        found[key].add(value)
    return found


def _module(path: str) -> tuple[str, str]:
    """Its folder, and the name that it is imported by."""
    folder, _, name = path.removesuffix("/__init__.py").rpartition("/")
    return folder, name.partition(".")[0]


def _is_table(block: Block) -> bool:
    """It assigns a literal, or takes nothing and returns a list of values. `(a) => ...` is neither."""
    text = " ".join(each.text for each in block.statements)
    assigns = r'(?:export )?(?:const )?[\w$]+ (?::.*?)?= (?!\((?! \) => \[).*=>)[-\d"\[({]'
    return bool(re.match(rf"{assigns}|def \w+ \( \)[^:]*: return [\[({{]", text))


@lru_cache(maxsize=16)  # Each phase of a tool call asks about the same edit.
def _hooks(language: Language, data: bytes | None) -> set[str]:
    return set(re.findall(language.runner_hooks, language.code_in(data)))


def _differs(pick: Callable[[str], object], edit: Edit) -> bool:
    try:
        return pick(plain_text(edit.path, edit.before)) != pick(plain_text(edit.path, edit.after))
    except (ValueError, AttributeError, RecursionError):
        return True
