"""Where packages come from: an index, and the Pyodide distribution."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pocket_agent.errors import InputError


@dataclass(frozen=True)
class Sources:
    index_url: str = ""
    """Empty for PyPI."""
    pyodide_url: str = ""
    """An address, `default` or `none`. Empty is `default` with PyPI, and `none` with any other index."""

    def __str__(self) -> str:
        return f"{self.index_url} {self.pyodide_url}"

    def checked(self) -> "Sources":
        pyodide_url = self.pyodide_url.strip().removesuffix("/pyodide-lock.json")
        if pyodide_url not in ("default", "none"):
            example = "https://example.com/pyodide, or default, or none"
            pyodide_url = _check_url(pyodide_url, "Pyodide distribution's URL", example)
        return Sources(_check_url(self.index_url, "index URL", "https://example.com/simple"), pyodide_url)

    def with_overrides(self, index_url: str = "", pyodide_url: str = "") -> "Sources":
        """What one install uses, given its own choices. `pyodide_url` is then never empty."""
        given = Sources(index_url or self.index_url, pyodide_url or self.pyodide_url).checked()
        return Sources(given.index_url, given.pyodide_url or ("none" if given.index_url else "default"))


def _check_url(text: str, setting: str, example: str) -> str:
    """The message does not quote the URL, which may hold a password."""
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if text.strip() and (not usable or re.search(r"[\s\\?#]", url) or not url.isprintable()):
        raise InputError(f"The {setting} is not a web address. Give one like {example}.")
    if url and "@" in parts.netloc:
        raise InputError(f"The {setting} holds a user name or password. Use an address that needs none.")
    return url
