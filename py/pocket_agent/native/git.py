"""What git says of a folder. Its repository may begin further up, and has more rules than .gitignore."""

import os
import subprocess
from pathlib import Path

from pocket_agent.errors import InputError
from pocket_agent.projects.git_index import GitIndex
from pocket_agent.projects.skipping import printable

# A repository's own settings can name a program that watches its files. With that off, nothing of a
# stranger's is run, so it does not matter who owns the folder.
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*")


def ask_git(folder: Path, *, prefix_only: bool = False) -> GitIndex | None:
    """None if the folder is in no repository."""
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    if not top:
        return None
    try:
        index = GitIndex(prefix=_ask(folder, "rev-parse", "--show-prefix").rstrip("\n"))
        if prefix_only:  # The rest walks the whole folder.
            return index
        for path in _ask(folder, "ls-files", "-z").split("\0"):
            index.add(path)
        if index.prefix and _ask(folder, "check-ignore", "."):
            return index  # The repository disowns the whole folder, so its rules are not about it.
        ignored = _ask(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        index.ignored.update(ignored.split("\0"))
    except (OSError, subprocess.SubprocessError) as error:
        if not any(os.path.lexists(up / ".gitignore") for up in folder.parents if up.is_relative_to(top)):
            return None  # The rules are all inside the folder, and import reads those itself.
        cause = os.fsdecode(getattr(error, "stderr", None) or b"").strip() or str(error)
        raise InputError(
            f"{printable(str(folder))} is in a repository, and git could not say which files that ignores "
            f"({printable(cause[:300])}). Mend that, or open a copy of the folder."
        ) from None
    return index


def _ask(folder: Path, *arguments: str) -> str:
    return os.fsdecode(git(folder, *arguments))


def git(folder: Path, *arguments: str) -> bytes:
    done = subprocess.run([*_GIT, *arguments], cwd=folder, input=b"", capture_output=True, timeout=60)
    if done.returncode != 1:  # That is a plain no.
        done.check_returncode()
    return done.stdout
