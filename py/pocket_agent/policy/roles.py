"""A file's part in a project's tests: a test, their data, their settings, or none."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath

from pocket_agent.core.log import Log
from pocket_agent.languages import LANGUAGES
from pocket_agent.languages.language import Language
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.patterns import Patterns, matches
from pocket_agent.workspace.text import plain_text

_TEST_FOLDER = r"(.*/)?(([^/]*[-_])?tests?([-_][^/]*)?|specs?)/"
_STARTS_AFRESH = r"(?:[ \t]*(?:#.*)?\n)*(?:[^\s#]|\s*(?:#.*)?\Z)"


def holds_no_tests(log: Log, path: str) -> bool:
    """Whether this is a plain source file, or a test file that does all its work as it loads."""
    language, data = LANGUAGES[log.start.project.language], log.start.project.files.get(path)
    text = plain_text(data)
    defines_tests = re.search(language.test_definition, text) or re.search(language.test_import, text)
    return data is not None and not (defines_tests or language.inline_tests(text, True))


def folders_of_tests(log: Log) -> tuple[str, ...]:
    """Helpers lie beside the tests, even in a folder like `unit_testcases`, which `FileRole` misses."""
    is_test_file = LANGUAGES[log.start.project.language].is_test_file
    folders = {path[: path.rfind("/") + 1] for path in log.files if is_test_file(path)}
    return tuple(each for each in folders if re.search(r"(?i)(?<![a-z])test(s|ing|cases?|suites?)?/$", each))


class FileRole:
    """Judged from the user's own files, which no tool call can influence, and by every symlink to it."""

    def __init__(self, log: Log, path: str, *, by_other_names: bool = True) -> None:
        real, *linked = log.files.links.names(path)
        if not by_other_names:
            linked = []
        elif linked:
            path = real
        self._others = [FileRole(log, name, by_other_names=False) for name in linked]
        by_hand = {edit.path: edit.after for edit in log.hand_edits if edit.after is not None}
        original = log.start.project.files
        self._path = path
        self._lowered = path.lower()  # The patch may be applied on a disk that ignores case.
        self._language = LANGUAGES[log.start.project.language]
        self._files = Workspace(by_hand).overlaid(original) if by_hand else original
        self.given = by_hand.get(real, original.get(real))
        """As the user last left it. None for a file of the agent's."""
        self._current, self._now = log.files, log.files.get(path)
        self._text = plain_text(self._files.get(path, self._now))
        self._is_source = path.endswith(self._language.source_endings)
        self._names = {result.name for run in (log.first_tests, log.tests) if run for result in run.results}
        self._collected = {name.partition("::")[0] for name in self._names}
        self._is_unrun = bool(log.first_tests and path in log.first_tests.unrun)

    def as_settings(self, edit: Edit | None) -> str:
        """Why the edit would change how tests run, or nothing."""
        language = self._language
        if matches(language.test_settings, self._lowered) or language.is_plugin(self._files, self._path):
            return "test settings may not change"
        if self._shadows_runner():
            return "a new module by this name would change how tests run"
        if edit and self._changes_settings(edit):
            return "its test settings may not change"
        if edit and self._adds_hook(edit):
            return "a new hook would change how tests run"
        return self._by_another_name(lambda other: other.as_settings(edit))

    def as_tests(self, edit: Edit | None) -> str:
        """Why the edit would change tests or their data, or nothing."""
        if not self._is_document():
            if self._is_test():
                return "tests may not change"
            if self._is_test_data():
                return "test data may not change"
        if edit and self._examples_run() and _differs(self._examples, edit):
            return "the examples in it are tests, and may not change"
        return self._by_another_name(lambda other: other.as_tests(edit))

    def belongs_to_tests(self) -> bool:
        """Whether it is no part of the code under test."""
        if any(other.belongs_to_tests() for other in self._others):
            return True
        if self.given is None and self._is_source and not re.match(_TEST_FOLDER, self._path):
            return self._is_test() and not self._is_imported_by_code()
        return self._is_document() or self._is_test() or self._is_test_data()

    def can_grow(self) -> bool:
        """Whether tests can be added to it. Data cannot grow without changing what a test checks."""
        return self.given is not None and (self._is_source or self._is_document())

    def beyond_adding(self, after: bytes | None) -> str:
        """How this does more than add tests to the given ones, or nothing."""
        if after is None or self.given is None:
            return "the tests that were there must stay"
        old, new = plain_text(self.given), plain_text(after)
        if self._is_document() or not self.belongs_to_tests():
            return (
                "" if self._keeps_examples(old, new) else "you can add examples, but not change the old ones"
            )
        added, earlier = new[len(old) :], plain_text(self._now)[len(old) :]
        # What goes on in the last line, or is indented below it, would become part of the last test.
        starts_afresh = re.match(_STARTS_AFRESH if old[-1:] in "\n" else rf"\Z|\n{_STARTS_AFRESH}", added)
        if not (after.startswith(self.given) and starts_afresh):
            return "the given text must stay. Add your imports and tests after it, starting unindented"
        clashes = sorted(self._language.overrides(old, added) - self._language.overrides(old, earlier))
        return f"{clashes[0][:80]} could change the given tests. Use another name or file" if clashes else ""

    def follows_a_rename(self, edit: Edit) -> bool:
        """Whether it changes nothing but names that the code under test defines, as a fixture may have to."""
        old, new = (re.split(r"([\w.]+)", plain_text(data)) for data in (edit.before, edit.after))
        if not (self._is_source and edit.before and edit.after and len(old) == len(new)):
            return False
        sources = _code_under_test(self._language, self._files)
        code = "\n".join(plain_text(self._files[path]) for path in sources)
        defined = {*re.findall(r"(?:def|class) (\w+)", code), *re.findall(r"\w+", " ".join(sources))}
        return all(
            was == now
            or (defined.intersection(was.split(".")) and not re.search("pytest|collect_ignore", was + now))
            for was, now in zip(old, new, strict=True)
        )

    def _by_another_name(self, judge: Callable[["FileRole"], str]) -> str:
        whys = (f"{why}, and it is also {other._path}" for other in self._others if (why := judge(other)))
        return next(whys, "")

    def _keeps_examples(self, old: str, new: str) -> bool:
        given, examples = self._examples(old), self._examples(new)
        if self._is_document():  # New ones may go anywhere, since the final check also runs it as given.
            later = iter(examples.get("", []))
            return all(example in later for example in given.get("", []))
        return all(examples.get(place, [])[: len(each)] == each for place, each in given.items())

    def _is_imported_by_code(self) -> bool:
        importing = rf"(?m)^(?:from|import|export) .*\b{re.escape(PurePosixPath(self._path).stem)}\b".encode()
        sources = _code_under_test(self._language, self._current)
        return any(re.search(importing, self._current[path]) for path in sources)

    def _is_document(self) -> bool:
        """Prose with examples in it, which are run as tests."""
        is_prose = self._lowered.endswith((".txt", ".rst", ".md")) or self._path in self._collected
        return is_prose and not self._is_source and self._examples_run() and bool(self._examples(self._text))

    def _examples(self, text: str) -> dict[str, list[str]]:
        return self._language.inline_tests(text, self._is_source)

    def _examples_run(self) -> bool:
        collected = self._path in self._collected and self._examples(self._text)
        return bool(collected) or self._language.runs_inline_tests_of(self._files, self._path)

    def _is_test(self) -> bool:
        language, path, text = self._language, self._path, self._text
        if self._is_unrun or language.is_test_file(self._lowered):
            return True
        if language.is_test_by_setting(self._files, path):
            return True
        if self._is_source and (re.search(language.test_import, text) or self._defines_imported_test()):
            return True
        if path not in self._collected:
            return False
        # Source that was collected for its doctests either has some, or is named for failing to load.
        may_be_source = language.collects_source and (self._examples(text) or path in self._names)
        return bool(re.search(language.test_definition, text)) or not may_be_source

    def _is_test_data(self) -> bool:
        if matches(self._language.test_data, self._lowered):
            return True
        folders = (re.match(_TEST_FOLDER, test) for test in self._collected)
        if any(folder and self._path.startswith(folder.group()) for folder in folders):
            return True
        is_settings = self._lowered.endswith(tuple(self._language.guarded_parts))
        if self._is_source or is_settings or self._path not in self._files:
            return False
        tested = _code_under_test(self._language, self._files)
        return any(self._is_data_of(test, tested) for test in self._collected.difference(tested))

    def _shadows_runner(self) -> bool:
        root = "src/" if self._lowered.startswith("src/") else ""
        top = self._lowered.removeprefix(root).partition("/")[0]
        if top.removesuffix(".py") not in self._language.runner_modules or self._path in self._files:
            return False
        return not any(known.startswith(f"{root}{top}/") for known in self._files)

    def _changes_settings(self, edit: Edit) -> bool:
        pick = self._language.guarded_parts.get(self._lowered.rpartition("/")[2])
        return bool(pick and _differs(pick, edit))

    def _adds_hook(self, edit: Edit) -> bool:
        """A project that is itself a plugin can still fix the hooks that it has."""
        if not self._is_source:
            return False
        hooks = self._language.runner_hooks
        added = set(re.findall(hooks, plain_text(edit.after))) - set(re.findall(hooks, self._text))
        return bool(added)

    def _defines_imported_test(self) -> bool:
        """A test file can import or inherit a test that is written here."""
        defined = set(re.findall(r"def (test\w*)\(", self._text))
        tests = (
            (name.partition("::")[0], name.partition("[")[0].rpartition("::")[2]) for name in self._names
        )
        borrowers = {(path, test) for path, test in tests if test in defined and path != self._path}
        return any(f"def {test}(" not in plain_text(self._files.get(path)) for path, test in borrowers)

    def _is_data_of(self, test: str, tested: list[str]) -> bool:
        """A test in `tests/` may check a changelog or a template, so only files in its folder count."""
        folder = test[: test.rfind("/") + 1]
        if not self._path.startswith(folder):
            return False
        # A folder of documents is no folder of tests, though their examples run.
        is_code = test.endswith(self._language.source_endings) or not self._examples(
            plain_text(self._files.get(test))
        )
        if folder and is_code and not any(path.startswith(folder) for path in tested):
            return True
        return self._is_named_in(test) and not any(map(self._is_named_in, tested))

    def _is_named_in(self, path: str) -> bool:
        name = re.escape(self._path.rpartition("/")[2])
        return bool(re.search(f"[\"'`/]{name}[\"'`]".encode(), self._files.get(path, b"")))


@lru_cache(maxsize=2)
def _code_under_test(language: Language, files: Workspace) -> list[str]:
    filled = (path for path in files if path.endswith(language.source_endings) and files[path].strip())
    support = Patterns(language.test_data + language.test_settings)

    def is_for_tests(name: str) -> bool:
        return language.is_test_file(name) or matches(support, name)

    return [path for path in filled if not any(map(is_for_tests, files.links.names(path)))]


def _differs(pick: Callable[[str], object], edit: Edit) -> bool:
    try:
        return pick(plain_text(edit.before)) != pick(plain_text(edit.after))
    except (ValueError, AttributeError, RecursionError):
        return True
