"""What import leaves out, and why."""

import re
from collections.abc import Iterable, Set

from pocket_agent.workspace.patterns import original_of
from pocket_agent.workspace.skipped import CLUTTER
from pocket_agent.workspace.skipped import Reason as Reason
from pocket_agent.workspace.skipped import Skipped as Skipped
from pocket_agent.workspace.text import display_text, listed

PEEK_BYTES = 200
"""Enough of a file to know a trace by."""


_BY_NAME = {
    Reason.LITTER: r"__macosx/|\.ds_store|\._.*|icon\r|thumbs\.db|desktop\.ini|.*:zone\.identifier",
    Reason.DRAFT: r"\.pocket-agent-[0-9a-f]{16}",
    Reason.VERSION_CONTROL: r"\.git/?|\.(hg|svn|bzr|jj)/",
    Reason.PACKAGES: r"(node_modules|bower_components|site-packages|__pypackages__|\.eggs|\.yarn)/",
    Reason.ENVIRONMENT: r"\.(venv|tox|nox|pixi|direnv)/",
    Reason.CACHE: r"(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.ipynb_checkpoints)/"
    r"|.*\.py[co]|\.coverage",
    Reason.SECRET: r"(?!.*\.(example|sample|template|dist)(\.env)?$)"
    r"(\.env\d*([._-].*[^/])?|.*\.env|\.(envrc|flaskenv)|\.dev\.vars|[._]netrc|\.(pypirc|npmrc|pgpass|htpasswd)"
    r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|token\.(json|pickle)"
    r"|.*\.(key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfvars(\.json)?)"
    r"|\.?(secrets?|credentials|client_secret.*)\.(json|toml|ya?ml|ini)|\.secrets/?"
    r"|\.(ssh|aws|gnupg|kube)/)",
}
_NAMES = re.compile("|".join(f"(?P<{reason.name}>{names})" for reason, names in _BY_NAME.items()))

_BY_MARKER = {
    "pyvenv.cfg": Reason.ENVIRONMENT,
    "conda-meta": Reason.ENVIRONMENT,
    "CACHEDIR.TAG": Reason.CACHE,
}
ENVIRONMENT_FOLDERS = frozenset({"bin", "include", "lib", "lib64", "share", "Include", "Lib", "Scripts"})

# Code that only names the header is no key. A key follows it, perhaps inside a string literal.
_KEY_HEADER = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = rb"""(?:[\s"'+,#]|\\[rn]){0,200}b?["']?(?:[A-Za-z0-9+/]{32}|Proc-Type:|Version:|Comment:)"""


def reason_by_name(name: str) -> Reason | None:
    """`name` is the last part of a path, with a slash after it for a folder."""
    if (found := _NAMES.fullmatch(name.lower())) and found.lastgroup:
        return Reason[found.lastgroup]
    found = _NAMES.fullmatch(original_of(name).lower())
    return Reason.SECRET if found and found.lastgroup == Reason.SECRET.name else None


def is_clutter(path: str) -> bool:
    """A cache or the operating system's litter, which nobody means as a part of a change."""
    names = (name for part in path.split("/") for name in (part, f"{part}/"))
    return any(reason_by_name(name) in CLUTTER for name in names)


def reason_by_listing(name: str, children: Set[str]) -> Reason | None:
    """A folder that is known by what it holds, whatever it is called."""
    # Composer's and Go's. A Python project's vendor folder is code that its tests import.
    if name == "vendor" and children & {"autoload.php", "modules.txt"}:
        return Reason.PACKAGES
    return next((reason for marker, reason in _BY_MARKER.items() if marker in children), None)


def reason_by_content(data: bytes) -> Reason | None:
    if is_trace(data):
        return Reason.TRACE
    return Reason.PRIVATE_KEY if _holds_private_key(data) else None


def is_trace(data: bytes) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"format":\s*"pocket-agent-trace"', data[:PEEK_BYTES]))


def _holds_private_key(data: bytes) -> bool:
    if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
        data = display_text("", data).encode()
    if data.startswith(b"PuTTY-User-Key-File-"):
        return True
    return b"PRIVATE KEY" in data and bool(
        re.match(rb"\s*" + _KEY_HEADER, data) or re.search(_KEY_HEADER + _KEY_BODY, data)
    )


def printable(path: str) -> str:
    """A name from outside, with nothing in it that a terminal would obey."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in path[:1000])
    return shown if len(path) <= 1000 else f"{shown[:100]}..."


def describe_skipped(skipped: Iterable[Skipped]) -> list[str]:
    """One line for each reason, the ones that a person may want to act on first."""
    paths: dict[Reason, list[str]] = {reason: [] for reason in Reason}
    for item in skipped:
        paths[item.reason].append(item.path)
    return [f"{listed(found, 5)}: {reason}" for reason, found in paths.items() if found]
