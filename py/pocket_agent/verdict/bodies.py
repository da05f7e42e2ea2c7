"""A test fails on the original code if it only imports something new. So it meets empty functions too."""

from collections.abc import Sequence

from pocket_agent.languages import LANGUAGES
from pocket_agent.sandbox.ports import Sandbox, Segment
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import TextFile


async def without_bodies(
    sandbox: Sandbox, start: Project, files: Workspace, paths: Sequence[str]
) -> list[Workspace]:
    """The files with old functions as they were, and new ones emptied in each way.

    There are none unless a function or a parameter is new.
    """
    now, fillings = start.with_files(files), LANGUAGES[start.language].empty_bodies
    versions, has_new = [files] * len(fillings), False
    for path in paths:
        before = await sandbox.split_bodies(start, path) if path in start.files else []
        segments = await sandbox.split_bodies(now, path)
        old, names = {each.name: each.text for each in before}, [each.name for each in segments]
        new = {name for name in names if name and name not in old}
        has_new |= bool(new or _parameters(segments) - _parameters(before))
        # To make an object is not to use it, if it has other methods.
        makers = {name for name in new if name.endswith(("__init__", "constructor"))}
        # A name that is there twice, such as a property's, cannot be told from its twin.
        kept = {"", *(name for name in old if names.count(name) > 1), *(makers if new - makers else ())}
        for at, filling in enumerate(fillings):
            text = "".join(
                segment if name in kept else old.get(name, filling) for segment, name, _ in segments
            )
            versions[at] = versions[at].write(path, TextFile.decode(path, files[path]).rewrite(text))
    return list(dict.fromkeys(versions)) if has_new else []


def _parameters(segments: Sequence[Segment]) -> set[tuple[str, str]]:
    return {(segment.name, parameter) for segment in segments for parameter in segment.parameters}
