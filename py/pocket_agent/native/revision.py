"""A folder's files as they were at a git revision.

Git only lists and prints what it has stored. So no filter or hook is run, and the index is not written.
"""

import hashlib
import os
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pocket_agent.errors import InputError
from pocket_agent.native.git import git
from pocket_agent.native.loading import run_without_loop
from pocket_agent.projects.entries import Entry, File, Link, as_tree
from pocket_agent.projects.git_index import blob_hash
from pocket_agent.projects.importing import Imported, import_root
from pocket_agent.projects.skipping import is_clutter, printable
from pocket_agent.workspace.project import TASK_FILE
from pocket_agent.workspace.text import same_but_for_newlines

_LINK, _SUBMODULE = "120000", "160000"


def at_revision(now: Imported, revision: str, include: Collection[str] = ()) -> tuple[Imported, list[str]]:
    """The folder as it was when HEAD left the revision, and any changed paths that import leaves out."""
    folder = now.folder
    assert folder

    def find(kind: str) -> str:
        found = git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{{kind}}}")
        return found.decode().strip()

    try:
        if not (base := find("tree")):
            raise InputError("git knows no such revision. In a shallow clone, fetch it first.")
        # What that branch has gained since is no part of the change, and would seem to be undone by it.
        if (commit := find("commit")) and not (
            base := git(folder, "merge-base", commit, "HEAD").decode().strip()
        ):
            raise InputError("It shares no history with HEAD. In a shallow clone, fetch more.")
        return run_without_loop(_import(now, folder, base, include))
    except (InputError, OSError, ValueError, subprocess.SubprocessError) as error:
        cause = os.fsdecode(getattr(error, "stderr", None) or b"").strip() or str(error)
        raise InputError(f"{now.folder} could not be read at {printable(revision)}: {cause[:400]}") from None


async def _import(
    now: Imported, folder: Path, tree: str, include: Collection[str]
) -> tuple[Imported, list[str]]:
    files = now.project.files.real

    async def content(path: str, blob: str) -> bytes:
        if path in files and blob_hash(files[path]) == blob:
            return files[path]
        stored = git(folder, "cat-file", "blob", blob)
        return files[path] if path in files and _is_checkout_of(stored, files[path]) else stored

    stored, index = _listing(folder, "ls-tree", "-r", "--long", tree), _listing(folder, "ls-files", "--stage")
    entries: list[Entry] = []
    for path, (mode, _, blob, size) in stored.items():
        if mode == _LINK:
            entries.append(Link(path, os.fsdecode(git(folder, "cat-file", "blob", blob))))
        elif mode != _SUBMODULE:
            entries.append(File(path, int(size), partial(content, path, blob)))
    # What git does not follow was there before too: a submodule's files, or a generated _version.py.
    followed = {*stored, *index, *_listing(folder, "ls-files", "--others", "--exclude-standard")}
    ignored = await content(".gitignore", stored[".gitignore"][2]) if ".gitignore" in stored else None
    if ignored != files.get(".gitignore"):  # Or a change could slip in settings of its own.
        followed.add(TASK_FILE)
    for path in files.keys() - followed if stored else ():
        entries.append(File(path, len(files[path]), partial(content, path, blob_hash(files[path]))))
    then = await import_root(await as_tree(entries), name=now.project.name, include=include, published=True)

    def has_changed(path: str) -> bool:
        if path in stored and path in index and index[path][0] == _SUBMODULE:
            return stored[path][2] != index[path][1]
        with suppress(OSError, KeyError):
            place = folder / path
            data = os.fsencode(place.readlink()) if place.is_symlink() else place.read_bytes()
            return blob_hash(data) != stored[path][2]
        return os.path.lexists(folder / path) or path not in then.project.files.real

    unseen = (path for path in {*stored, *index} if path not in files and not is_clutter(path))
    return replace(now, project=then.project), sorted(filter(has_changed, unseen))


def _listing(folder: Path, command: str, *arguments: str) -> dict[str, list[str]]:
    """Each path, with the fields that git prints before it."""
    lines = os.fsdecode(git(folder, command, "-z", *arguments)).split("\0")[:-1]
    return {path: fields.split() for fields, _, path in (line.rpartition("\t") for line in lines)}


def _is_checkout_of(stored: bytes, data: bytes) -> bool:
    """A checkout may have other line endings, and has the content of a file that is kept in Git LFS."""
    pointer = (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:" + hashlib.sha256(data).hexdigest().encode()
    )
    return stored.startswith(pointer) or same_but_for_newlines(stored, data)
