"""What a person's own change does to a demo's hidden tests."""

from dataclasses import replace

from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

_CODE = ("src/", "tests/")

DROPPED = "The demo's hidden tests are off, because its code or tests were changed by hand."


def changed_by_hand(project: Project, files: Workspace, original: Workspace) -> Project:
    """Hidden tests describe the demo's own code and tests, so they go only when one of those changes."""
    outdated = any(files.get(path) != project.files.get(path) for path in original if path.startswith(_CODE))
    return replace(project, files=files, hidden_tests=Workspace() if outdated else project.hidden_tests)
