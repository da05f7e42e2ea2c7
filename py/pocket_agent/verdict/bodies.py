"""A test fails on the original code if it only imports something new. So it meets empty functions too."""

import re
from collections.abc import Sequence

from pocket_agent.languages import LANGUAGES
from pocket_agent.languages.language import Language
from pocket_agent.sandbox.ports import Sandbox
from pocket_agent.verdict.blocks import blocks_of
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import TextFile


async def without_bodies(
    sandbox: Sandbox, start: Project, files: Workspace, paths: Sequence[str]
) -> list[Workspace]:
    """The files with old functions as they were, and new ones emptied in each way.

    There are none unless a function or a parameter is new.
    """
    now, language = start.with_files(files), LANGUAGES[start.language]
    fillings = language.empty_bodies
    versions, has_new = [files] * len(fillings), False
    for path in paths:
        old = dict(await sandbox.split_bodies(start, path)) if path in start.files else {}
        pieces = await sandbox.split_bodies(now, path)
        names = [name for name, _ in pieces]
        new = {name for name in names if name and name not in old}
        gained = _parameters(language, files[path]) - _parameters(language, start.files.get(path))
        has_new |= bool(new or gained)
        # To make an object is not to use it, if it has other methods.
        makers = {name for name in new if name.endswith(("__init__", "constructor"))}
        # A name that is there twice, such as a property's, cannot be told from its twin.
        kept = {"", *(name for name in old if names.count(name) > 1), *(makers if new - makers else ())}
        for at, filling in enumerate(fillings):
            text = "".join(piece if name in kept else old.get(name, filling) for name, piece in pieces)
            versions[at] = versions[at].write(path, TextFile.decode(path, files[path]).rewrite(text))
    return list(dict.fromkeys(versions)) if has_new else []


def _parameters(language: Language, data: bytes | None) -> set[tuple[str, str]]:
    functions = (each for each in blocks_of(language, data) if each.is_function)
    heads = ((each.name, each.head.text.partition(")")[0]) for each in functions)
    return {(name, found) for name, head in heads for found in re.findall(r"[(,*{] ([^\W\d]\w*)", head)}
