"""Tests that a person has written, and that their project's settings leave out."""

import re

from pocket_agent.languages import LANGUAGES
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import plain_text


def unrun_tests(tests: TestRun, project: Project, original: Workspace) -> list[str]:
    """Only files that have changed here count: what a project left out when opened is its own affair."""
    language = LANGUAGES[project.language]
    ran = {result.name.partition("::")[0] for result in tests.results}

    def holds_tests(path: str, data: bytes) -> bool:
        patterns = language.test_definition, language.test_import
        return path.endswith(language.source_endings) and any(
            re.search(p, plain_text(data)) for p in patterns
        )

    changes = project.files.changes_since(original)
    return [e.path for e in changes if e.after and e.path not in ran and holds_tests(e.path, e.after)]
