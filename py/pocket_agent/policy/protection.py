"""The default deny that stops a model from turning the bar green by changing the tests."""

import re
from collections.abc import Callable

from pocket_agent.core.log import Log
from pocket_agent.languages import LANGUAGES
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.patterns import matches
from pocket_agent.workspace.text import plain_text

_TEST_FOLDER = r"(.*/)?(([^/]*[-_])?tests?([-_][^/]*)?|specs?)/"


def protection(log: Log, path: str, edit: Edit | None) -> str:
    """Why this file may not change, or nothing. Some reasons show only once the edit is known."""
    file = _File(log, path)
    if file.is_test():
        return "tests may not change"
    if file.is_test_support():
        return "test data and test settings may not change"
    if file.shadows_runner():
        return "a new module by this name would change how tests run"
    if edit and file.changes_settings(edit):
        return "its test settings may not change"
    if edit and file.changes_examples(edit):
        return "the examples in it are tests, and may not change"
    if edit and file.adds_hook(edit):
        return "a new hook would change how tests run"
    return "test data may not change" if file.is_test_data() else ""


def holds_no_tests(log: Log, path: str) -> bool:
    """Whether this is one of the project's plain source files."""
    language, data = LANGUAGES[log.start.project.language], log.start.project.files.get(path)
    if data is None or language.is_test_file(path):
        return False
    text = plain_text(data)
    return not (re.search(language.test_definition, text) or language.inline_tests(text))


def _given_files(log: Log) -> Workspace:
    added = {edit.path: edit.after for edit in log.hand_edits if edit.after is not None}
    return Workspace(added).overlaid(log.start.project.files) if added else log.start.project.files


class _File:
    """A path's part in the tests. It is judged by the files that the person gave, which no call can sway."""

    def __init__(self, log: Log, path: str) -> None:
        self._path = path
        self._lowered = path.lower()  # The patch may be applied on a disk that ignores case.
        self._language = LANGUAGES[log.start.project.language]
        self._files = _given_files(log)
        self._text = plain_text(self._files.get(path))
        self._is_source = path.endswith(self._language.source_endings)
        self._names = {result.name for run in (log.first_tests, log.tests) if run for result in run.results}
        self._collected = {name.partition("::")[0] for name in self._names}

    def is_test(self) -> bool:
        language, path, text = self._language, self._path, self._text
        if language.is_test_file(self._lowered) or language.is_test_by_setting(self._files, path):
            return True
        if self._is_source and (re.search(language.test_import, text) or self._lends_a_test()):
            return True
        if path not in self._collected:
            return False
        # Source that was collected for its doctests either has some, or is named for failing to load.
        may_be_source = language.collects_source and (language.inline_tests(text) or path in self._names)
        return bool(re.search(language.test_definition, text)) or not may_be_source

    def is_test_support(self) -> bool:
        language = self._language
        return matches(language.test_support, self._lowered) or language.is_plugin(self._files, self._path)

    def is_test_data(self) -> bool:
        folders = (re.match(_TEST_FOLDER, test) for test in self._collected)
        if any(folder and self._path.startswith(folder.group()) for folder in folders):
            return True
        is_settings = self._lowered.endswith(tuple(self._language.guarded_parts))
        if self._is_source or is_settings or self._path not in self._files:
            return False
        tested = self._code_under_test()
        return any(self._is_data_of(test, tested) for test in self._collected.difference(tested))

    def shadows_runner(self) -> bool:
        root = "src/" if self._lowered.startswith("src/") else ""
        top = self._lowered.removeprefix(root).partition("/")[0]
        if top.removesuffix(".py") not in self._language.runner_modules or self._path in self._files:
            return False
        return not any(known.startswith(f"{root}{top}/") for known in self._files)

    def changes_settings(self, edit: Edit) -> bool:
        pick = self._language.guarded_parts.get(self._lowered.rpartition("/")[2])
        return bool(pick and _differs(pick, edit))

    def changes_examples(self, edit: Edit) -> bool:
        language, path = self._language, self._path
        collected = path in self._collected and language.inline_tests(self._text)
        are_run = collected or language.runs_inline_tests_of(self._files, path)
        return bool(are_run) and _differs(language.inline_tests, edit)

    def adds_hook(self, edit: Edit) -> bool:
        """A project that is itself a plugin can still mend the hooks that it has."""
        if not self._is_source:
            return False
        hooks = self._language.runner_hooks
        added = set(re.findall(hooks, plain_text(edit.after))) - set(re.findall(hooks, self._text))
        return bool(added)

    def _lends_a_test(self) -> bool:
        """A test file can import or inherit a test that is written here."""
        defined = set(re.findall(r"def (test\w*)\(", self._text))
        tests = (
            (name.partition("::")[0], name.partition("[")[0].rpartition("::")[2]) for name in self._names
        )
        borrowers = {(path, test) for path, test in tests if test in defined and path != self._path}
        return any(f"def {test}(" not in plain_text(self._files.get(path)) for path, test in borrowers)

    def _is_data_of(self, test: str, tested: list[str]) -> bool:
        """A test in `tests/` may check a changelog or a template, so only one beside or above it counts."""
        folder = test[: test.rfind("/") + 1]
        if not self._path.startswith(folder):
            return False
        if folder and not any(path.startswith(folder) for path in tested):
            return True
        return self._is_named_in(test) and not any(map(self._is_named_in, tested))

    def _is_named_in(self, path: str) -> bool:
        name = re.escape(self._path.rpartition("/")[2])
        return bool(re.search(f"[\"'`/]{name}[\"'`]".encode(), self._files.get(path, b"")))

    def _code_under_test(self) -> list[str]:
        language = self._language
        sources = (path for path in self._files if path.endswith(language.source_endings))
        filled = (path for path in sources if self._files[path].strip())
        return [p for p in filled if not (language.is_test_file(p) or matches(language.test_support, p))]


def _differs(pick: Callable[[str], object], edit: Edit) -> bool:
    try:
        return pick(plain_text(edit.before)) != pick(plain_text(edit.after))
    except (ValueError, AttributeError, RecursionError):
        return True
