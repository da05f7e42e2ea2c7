"""How large a project may be, and how long importing it may block the page's only thread."""

import asyncio
import time

from pocket_agent.errors import InputError

MB = 1024 * 1024
MAX_FILES = 5_000
MAX_PROJECT_BYTES = 50 * MB
MAX_FILE_BYTES = 5 * MB
LARGE_FILE_BYTES = MB // 10
"""A file past this is peeked at before it counts, since it may be a trace."""

# These count what is skipped too, since an archive must be gone through to find the project in it.
MAX_ENTRIES = 200_000
MAX_ARCHIVE_BYTES = 250 * MB
MAX_TAR_BYTES = 500 * MB
MAX_PATH_LENGTH = 1_000

LEAVE_OUT = "Remove what the tests do not need, or list it in .gitignore."


class SizeLimit:
    """Counts files, and refuses the first one that is past a limit."""

    def __init__(self) -> None:
        self._files = 0
        self._bytes = 0

    def add(self, path: str, size: int) -> None:
        self._files += 1
        self._bytes += size
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is too large ({size:,} bytes): the limit is {MAX_FILE_BYTES // MB} MB a file. "
                + LEAVE_OUT
            )
        if self._files > MAX_FILES:
            raise InputError(
                f"The project has too many files: the limit of {MAX_FILES:,} was passed at {path}. "
                + LEAVE_OUT
            )
        if self._bytes > MAX_PROJECT_BYTES:
            raise InputError(
                f"The project is too large: the limit of {MAX_PROJECT_BYTES // MB} MB unpacked "
                f"was passed at {path}. {LEAVE_OUT}"
            )


def check_entry_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(
            f"There are over {MAX_ENTRIES:,} files and folders to look through, and a project may have "
            f"{MAX_FILES:,} files. Open the project alone, without its installed packages."
        )


class Pacer:
    """Lets the page paint and take input about once a frame."""

    def __init__(self) -> None:
        self._since = time.monotonic()

    async def pause(self) -> None:
        if time.monotonic() - self._since > 0.015:
            await asyncio.sleep(0)
            self._since = time.monotonic()
