"""The sandbox has one Python, and a project may promise to run on older ones."""

import re
from collections import Counter
from collections.abc import Sequence

from pocket_agent.errors import SandboxError
from pocket_agent.sandbox.ports import Sandbox
from pocket_agent.workspace.edits import Edit, renames
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import plain_text

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_OLDEST = re.compile(
    r"""(?m)(?:^[ \t]*["']?(?:requires-python|python)|\bpython_requires)["']?[ \t]*=\s*["']?"""
    r"(?:[^\"'\n]*?(?:>=?|~=?|==|\^))? *3\.(\d{1,2})"
)


async def too_new(sandbox: Sandbox, opened: Project, edits: Sequence[Edit]) -> tuple[str, ...]:
    """What the edits add that the oldest Python which the project allows cannot run."""
    declared = (_OLDEST.search(plain_text(name, opened.files.get(name))) for name in _MANIFESTS)
    minor = next((int(found[1]) for found in declared if found), None)
    if minor is None or opened.language != "python":
        return ()
    now, moved, messages = opened.with_files(opened.files.apply(*edits, undo=True)), renames(edits), []
    for edit in (edit for edit in edits if edit.after and edit.path.endswith(".py")):
        try:
            found, was = (
                await sandbox.check_python_version(now, edit.path, minor),
                moved.get(edit.path, edit.path),
            )
            old = (
                await sandbox.check_python_version(opened, was, minor)
                if found and was in opened.files
                else []
            )
        except SandboxError as error:
            return (f"The changes could not be checked against Python 3.{minor}. {error.message}",)
        gained = Counter(why for _, why in found) - Counter(why for _, why in old)
        known, lines = (
            set(plain_text(was, opened.files.get(was)).split("\n")),
            plain_text(edit.path, edit.after).split("\n"),
        )
        for line, why in sorted(
            found, key=lambda each: ("".join(lines[each[0] - 1 : each[0]]) in known, each)
        ):
            if gained.pop(why, 0) > 0:
                messages.append(f"{edit.path}, line {line}, does not run on Python 3.{minor}: {why[:200]}")
    return tuple(messages)
