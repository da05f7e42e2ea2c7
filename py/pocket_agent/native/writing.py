"""Changes written back to the folder that a project came from: all of them, or none."""

import os
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from pocket_agent.errors import InputError
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.skipping import Reason, printable, reason_by_name
from pocket_agent.workspace.edits import Edit, renames
from pocket_agent.workspace.files import Workspace, draft_name

_USE_A_PATCH = "Take the changes as a patch instead."


def write_changes(imported: Imported, after: Workspace) -> list[str]:
    """Make the folder hold `after`, and return the paths that changed."""
    if imported.folder is None:
        raise InputError(f"Only a project from a folder can be written back. {_USE_A_PATCH}")
    root = imported.folder
    edits = after.changes_since(imported.project.files)
    try:
        _check(root, edits)
        with ExitStack() as drafts, ExitStack() as undo:
            # All that needs disk space comes first. What is left is renames, each atomic and reversible.
            moved = renames(edits)
            staged = [_stage(root, edit, moved.get(edit.path), drafts) for edit in edits]
            _check(root, edits)
            for edit, (new, old) in zip(edits, staged, strict=True):
                _put(new, root / edit.path)
                undo.callback(_put, old, root / edit.path)
            undo.pop_all()
    except OSError as error:
        where = printable(str(error.filename2 or error.filename or root))
        raise InputError(f"Nothing was written: {where}: {error.strerror}. {_USE_A_PATCH}") from error
    for edit in edits:  # Python would import an emptied folder as a package.
        for folder in Path(edit.path).parents[:-1] if edit.after is None else ():
            _remove_if_empty(root / folder)
    return [edit.path for edit in edits]


def _check(root: Path, edits: list[Edit]) -> None:
    obstacles = [f"{printable(edit.path)} {why}" for edit in edits if (why := _obstacle(root, edit))]
    if obstacles:
        raise InputError(f"Nothing was written: {'; '.join(obstacles)}. {_USE_A_PATCH}")


def _obstacle(root: Path, edit: Edit) -> str | None:
    target = root / edit.path
    if Path(os.path.realpath(target)) != target:
        return "is a link, or lies behind one"
    if any(reason_by_name(f"{part}/") is Reason.VERSION_CONTROL for part in edit.path.split("/")):
        return f"would be {Reason.VERSION_CONTROL}"
    try:
        status = target.lstat()
    except FileNotFoundError:
        return None if edit.before is None else "was removed after it was imported"
    except NotADirectoryError:
        return "has a file in the place of its folder"
    if edit.before is None:
        return "is new in the project, but already exists on disk"
    is_same = stat.S_ISREG(status.st_mode) and status.st_size == len(edit.before)
    return None if is_same and target.read_bytes() == edit.before else "changed after it was imported"


def _stage(
    root: Path, edit: Edit, moved_from: str | None, drafts: ExitStack
) -> tuple[Path | None, Path | None]:
    """The new content and the old, each in a file beside the target."""
    target = root / edit.path
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir()
            drafts.callback(_remove_if_empty, folder)
    like = None if edit.before is None and not moved_from else (root / (moved_from or edit.path)).stat()
    return _draft(target, edit.after, like, drafts), _draft(target, edit.before, like, drafts)


def _draft(target: Path, data: bytes | None, like: os.stat_result | None, drafts: ExitStack) -> Path | None:
    if data is None:
        return None
    draft = target.with_name(draft_name())
    with draft.open("xb") as file:
        drafts.callback(draft.unlink, missing_ok=True)
        if like:
            # Windows has no chown, and only root may give a file away.
            with suppress(AttributeError, OSError):
                os.chown(draft, like.st_uid, like.st_gid)
            draft.chmod(stat.S_IMODE(like.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return draft


def _put(draft: Path | None, target: Path) -> None:
    if draft:
        draft.replace(target)
    else:
        target.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
