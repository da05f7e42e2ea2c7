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
_SECONDS = 60


def ask_git(folder: Path) -> GitIndex | None:
    """None if the folder is in no repository."""
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    try:
        if not top or (prefix := _ask(folder, "rev-parse", "--show-prefix")) is None:
            return None
        tracked = _ask(folder, "ls-files", "-z") or ""
        ignored = _ask(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    except (OSError, subprocess.TimeoutExpired) as error:
        if top == folder:
            return None  # Its .gitignore files and its index are all inside, and import reads those itself.
        raise InputError(
            f"{printable(str(folder))} is part of a repository, and git could not be asked which files that "
            f"ignores ({error}). Install git, or open a copy of the folder."
        ) from None
    index = GitIndex(prefix=prefix.rstrip("\n"), ignored=set((ignored or "").split("\0")))
    if "./" in index.ignored:  # The repository disowns the whole folder, so its rules are not about it.
        index.ignored.clear()
    for path in tracked.split("\0"):
        index.add(path)
    return index


def _ask(folder: Path, *arguments: str) -> str | None:
    done = subprocess.run(
        [*_GIT, *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
    )
    return None if done.returncode else os.fsdecode(done.stdout)
