"""Writing the site into a folder or one file, without harm to anything that a build did not put there."""

import contextlib
import json
from pathlib import Path

from pocket_agent.errors import InputError
from pocket_agent.sitegen.compression import compress
from pocket_agent.sitegen.single_file import MARK, SINGLE_FILE, single_file
from pocket_agent.sitegen.site import RECORD, site_files


def write_site(folder: Path, *, compressed: bool = True) -> None:
    """Replace the files of an earlier build. What a person added since, such as CNAME, stays."""
    try:
        earlier = _earlier_files(folder)
        files = _hosted_files() if compressed else site_files()
        _check_conflicts(folder, earlier, set(files))
        for name in earlier - set(files):
            _remove(folder, name)
        # The record goes first, so that a build which is interrupted can be run again.
        _write(folder / RECORD, json.dumps({"files": sorted(files)}, indent=2).encode())
        for name, content in files.items():
            _write(folder / name, content)
    except OSError as error:
        raise InputError(f"Cannot write the site to {folder}: {error}. Choose another folder.") from error


def write_single_file(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as {path / SINGLE_FILE}.")
        if path.is_file() and (earlier := path.read_bytes()) and MARK not in earlier:
            raise InputError(f"{path} is a file that `pocket-agent build` did not write. Name a new file.")
        _write(path, _hosted_files()[SINGLE_FILE])
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Choose another place.") from error


def _hosted_files() -> dict[str, bytes]:
    """The single file is offered for download, and is no part of a visit or of the offline copy."""
    files = compress(site_files())
    return files | {SINGLE_FILE: single_file(files)}


def _earlier_files(folder: Path) -> set[str]:
    if not folder.exists():
        return set()
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder.")
    if not any(folder.iterdir()):
        return set()
    with contextlib.suppress(FileNotFoundError, ValueError):
        match json.loads((folder / RECORD).read_bytes()):
            case {"files": list(names)} if all(isinstance(name, str) for name in names):
                return set(names)
    raise InputError(
        f"{folder} holds files that `pocket-agent build` did not write. Name a new or empty folder."
    )


def _check_conflicts(folder: Path, earlier: set[str], coming: set[str]) -> None:
    for name in sorted(earlier | coming | {RECORD}):
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} leads out of {folder}. Name a new or empty folder.")
        if name in coming - earlier and path.exists():
            raise InputError(
                f"{path} is not from an earlier build, and the site needs its name. Move it away."
            )


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
