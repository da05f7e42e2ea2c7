"""How a job talks to the runner."""

import hashlib
from collections.abc import Callable
from json import JSONEncoder

GUEST = "_pocket_guest"
ROOT = "/project"
PACKAGES = "/lib/dependencies/site-packages"
SHARED_LIBRARIES = ".shared-libraries"
"""The folder in `PACKAGES` for libraries that compiled modules link to."""
MAX_NAME = 500

# Bound now, because tests patch `json`.
_encode = JSONEncoder().encode


class Channel:
    def __init__(self, post: Callable[[str], None]) -> None:
        self._post = post
        self._held: list[str] = []

    def send(self, kind: str, **fields: object) -> None:
        self.hold(kind, **fields)
        self.flush()

    def hold(self, kind: str, **fields: object) -> None:
        """To go with the next event, which follows at once. A message costs a twentieth of a quick test."""
        self._held.append(_encode({"kind": kind, **fields}))

    def flush(self) -> None:
        held, self._held = self._held, []
        if held:
            self._post("\n".join(held))

    def note(self, message: str) -> None:
        self.send("note", message=message)

    def output(self, text: str) -> None:
        for start in range(0, len(text), 2000):
            self.send("output", message=text[start : start + 2000])


def short_name(node_id: str) -> str:
    """A test's id holds its parameters, which can be megabytes long."""
    name = node_id.encode(errors="backslashreplace")
    if len(name) <= MAX_NAME:
        return name.decode()
    return f"{name[:MAX_NAME].decode(errors='ignore')}...{hashlib.sha256(name).hexdigest()[:8]}"
