"""Tests that a person has written, in a place where they may not be run."""

import re

from pocket_agent.languages import LANGUAGES
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed, plain_text


def misplaced_tests(tests: TestRun, project: Project, original: Workspace) -> list[str]:
    """Advice. Only changed files count: a project may leave out its own tests on purpose."""
    language = LANGUAGES[project.language]
    names = (*tests.unrun, *tests.set_aside, *(result.name for result in tests.results))
    found = {name.partition("::")[0] for name in names}

    def gained_tests(edit: Edit) -> bool:
        pattern = f"{language.test_definition}|{language.test_import}"
        had, has = (re.search(pattern, plain_text(edit.path, data)) for data in (edit.before, edit.after))
        return bool(has and not had)

    changes = (e for e in project.files.changes_since(original) if e.path.endswith(language.source_endings))
    paths = [edit.path for edit in changes if edit.path not in found and gained_tests(edit)]
    left_out = [path for path in paths if language.is_test_file(path)]
    in_source = [path for path in paths if path not in left_out]
    advice = []
    if left_out:
        advice.append(
            f"No test ran from {listed(left_out)}. It is outside the test paths: see File, Project, "
            "and the project's own settings."
        )
    if in_source:
        advice.append(
            f"Move the tests in {listed(in_source)} to a file named like {language.usual_test_name}. "
            "There they are sure to run, and an agent may not change a file that holds a running test."
        )
    return advice
