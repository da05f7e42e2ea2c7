"""Applies someone's patch to files in memory. Git does the work, in a temporary folder."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath

from pocket_agent.errors import InputError, ToolError
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.limits import MAX_FILE_BYTES, MB, SizeLimit
from pocket_agent.projects.skipping import is_clutter, printable
from pocket_agent.workspace.files import Workspace, overlap
from pocket_agent.workspace.text import decode_text, is_binary, listed, with_lf

_WITHOUT_A_AND_B = rb'(?m)^diff --git (\S+) \1\r?$|^--- /dev/null.*\n\+\+\+ (?!"?b/)'
_MAX_COMMITS = 500
_MOVED = r"(?m)^rename from (.*?)\r?$"
_ONLY_NAMED = r"(?m)^(?:Only in (.{,1000}?): |Binary files .{,1000}? and )(.*?)(?: differ)?\r?$"
"""How `diff -r` tells of a change that it does not print. Git passes over such a line."""


class DoesNotApply(InputError):
    pass


@dataclass(frozen=True)
class Changed:
    files: Workspace
    left_out: tuple[str, ...] = ()
    """Paths that were changed too, though these files do not show it."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Reading:
    """One way to read a patch."""

    patch: bytes
    options: tuple[str, ...]
    names: list[str]
    folder: str
    """Where the project is among those names."""
    as_lf: bool
    """The patch has lost the CRLF that its files have."""

    @property
    def paths(self) -> list[str]:
        return [name.removeprefix(self.folder) for name in self.names if name.startswith(self.folder)]


def apply_patch(imported: Imported, patch: bytes) -> Changed:
    """Raises `InputError`, with git's reason, unless all of it applies."""
    if patch.startswith((b"\xff\xfe", b"\xfe\xff")):  # As PowerShell saves a command's output.
        patch = decode_text(patch, "The patch").encode()
    patch = patch.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n") + b"\n"
    if not patch.strip():
        raise InputError("The patch is empty.")
    if any(int(size) > MAX_FILE_BYTES for size in re.findall(rb"(?m)^literal (\d{1,20})", patch)):
        raise InputError(f"The patch holds a file of over {MAX_FILE_BYTES // MB} MB, which is the limit.")
    reasons: dict[bool, str] = {}
    for reading in _readings(imported, patch):
        # Misread, a patch that adds a file would apply anywhere. So a reading that finds its files wins.
        finds_files = any(path in imported.project.files for path in reading.paths)
        try:
            if finds_files or True not in reasons:
                return _apply(imported, reading)
        except DoesNotApply as error:
            reasons.setdefault(finds_files, str(error))
    if not reasons:
        raise InputError("It is not a patch that git can read. Write one with `git diff --binary`.")
    raise DoesNotApply(f"The patch does not apply to {imported.project.name}: {reasons[max(reasons)]}")


def _readings(imported: Imported, patch: bytes) -> Iterator[_Reading]:
    """The strictest first. Line endings get changed on the way, and a model miscounts a hunk's lines."""
    strips = ("-p0", "-p1") if re.search(_WITHOUT_A_AND_B, patch) else ("-p1", "-p0")
    for recount, text, strip in product(((), ("--recount",)), dict.fromkeys((patch, with_lf(patch))), strips):
        if names := _names_in(text, strip, *recount):
            endings = (False,) if b"\r\n" in text else (False, True)
            for folder, as_lf in product(_folders(imported, names), endings):
                yield _Reading(text, (strip, *recount), names, folder, as_lf)


def _names_in(patch: bytes, *options: str) -> list[str]:
    """A renamed file is listed by its new name, so its old one is read from the reverse."""
    try:
        with tempfile.TemporaryDirectory() as empty:
            lists = [_git_apply(empty, patch, "--numstat", "-z", *options, *way) for way in ((), ("-R",))]
    except DoesNotApply:
        return []
    return sorted({line.split("\t", 2)[2] for line in "".join(lists).split("\0")[:-1]})


def _folders(imported: Imported, names: list[str]) -> list[str]:
    """The paths may start at the top of the repository, at the project, or at any folder above it."""
    files, prefix = imported.project.files, imported.git_prefix
    folders = [prefix, ""] if prefix and any(name.startswith(prefix) for name in names) else [""]
    if not any(name.removeprefix(folder) in files for name in names for folder in folders):
        cuts = ((name, slash.end()) for name in names for slash in re.finditer("/", name[:1000]))
        above = {name[:at] for name, at in cuts if name[at:] in files}
        folders += sorted((each for each in above if not re.search(r"^/|\.\.|[\\:]", each)), key=len)[:3]
    return folders


def _apply(imported: Imported, reading: _Reading) -> Changed:
    files, folder = imported.project.files, reading.folder
    unseen = [*files.links, *(each.path for each in imported.skipped)]
    new_paths = (path for path in reading.paths if path not in files.real)
    clutter = {path for path in reading.paths if is_clutter(path)} - {*imported.included}
    left_out = {path for path in new_paths if path in clutter or any(overlap(path, u) for u in unseen)}
    outside = [name for name in reading.names if not name.startswith(folder)]
    excluded = [re.sub(r"[][*?\\]", r"\\\g<0>", name) for name in (*outside, *map(folder.__add__, left_out))]
    result, paths, limit = dict(files.real), set(reading.paths) - left_out, SizeLimit()
    old = {path: result.pop(path) for path in paths if path in result}
    crlf = {path for path, data in old.items() if reading.as_lf and b"\r\n" in data and not is_binary(data)}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, folder)
        for path, data in old.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(with_lf(data) if path in crlf else data)
        for commit in _commits(reading.patch):
            _git_apply(scratch, commit, *reading.options, *(f"--exclude={each}" for each in excluded))
        for path in paths:
            if (file := root / path).is_file() and file.resolve() == root.resolve() / path:
                limit.add(printable(path), file.stat().st_size)
                result[path] = file.read_bytes().replace(b"\n", b"\r\n" if path in crlf else b"\n")
            elif os.path.lexists(file) and not any(each.startswith(f"{path}/") for each in paths):
                left_out.add(path)  # A link or a submodule.
    is_guessed = folder not in ("", imported.git_prefix)
    if is_guessed and not left_out and result == files.real:
        raise DoesNotApply("It changes none of the project's files.")
    # Git excludes a rename by its new name, so a file that was moved out of the project is still here.
    moved = {name.removeprefix(folder) for name in re.findall(_MOVED, os.fsdecode(reading.patch))}
    left_out |= {path for path in moved & old.keys() if outside and result.get(path) == old[path]}
    left_out |= {str(PurePosixPath(*each)) for each in re.findall(_ONLY_NAMED, os.fsdecode(reading.patch))}
    notes = {
        f"The patch has the project in {folder}": is_guessed,
        f"Not judged, since it is outside the project: {listed(outside)}.": outside,
        "The patch miscounts its lines, so it needs `git apply --recount`.": "--recount" in reading.options,
    }
    try:
        changed = Workspace(result, links=files.links)
    except ToolError:
        raise InputError("The patch makes a file whose name is not portable. Rename it.") from None
    meant = sorted(path for path in left_out if path in imported.included or not is_clutter(path))
    return Changed(changed, tuple(meant), tuple(note for note, holds in notes.items() if holds))


def _commits(patch: bytes) -> list[bytes]:
    """Given a whole series at once, git keeps a file that one commit edits and the next deletes."""
    parts = re.split(rb"(?m)^(?:From|commit) [0-9a-f]{40}", patch)
    if len(parts := [part for part in parts if re.search(rb"(?m)^(diff --git|@@) ", part)]) > _MAX_COMMITS:
        raise InputError(
            f"The patch has over {_MAX_COMMITS} commits. Write it as one, with `git diff --binary`."
        )
    return parts or [patch]


def _git_apply(folder: str, patch: bytes, *options: str) -> str:
    """With no repository and no settings, so that the result is the same for everyone."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= dict.fromkeys(("GIT_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull)
    command = ["git", "apply", "--whitespace=nowarn", *options]
    try:
        done = subprocess.run(
            command, input=patch, cwd=folder, env=variables, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"A patch is applied with git, which could not be run: {error!s:.200}") from None
    if done.returncode:
        lines = [printable(line.removeprefix("error: ")) for line in os.fsdecode(done.stderr).splitlines()]
        advice = " Write it with `git diff --binary`." * (b"binary patch" in done.stderr)
        raise DoesNotApply(f"{'; '.join(lines[:4])}.{advice}")
    return os.fsdecode(done.stdout)
