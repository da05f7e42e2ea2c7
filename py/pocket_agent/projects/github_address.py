"""Addresses of GitHub repositories, as people paste them. No error quotes one, since it may hold a token."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from pocket_agent.errors import InputError

_EXAMPLE = "Paste one like github.com/owner/repository, or a link to a branch or a folder in it."
_ADDRESS = re.compile(
    r"(?:(?:[a-z+]+://)?(?:[^/@]*@)?(?P<host>[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?::\d+(?=/[^/]+/.))?[:/])?"
    r"/*(?P<owner>[a-z0-9][a-z0-9_-]*)/+(?P<name>(?!\.\.?(?:/|$))[a-z0-9._-]+?)(?:\.git)?(?P<rest>/.*)?",
    re.IGNORECASE | re.ASCII,
)
_RAW_HOST = "raw.githubusercontent.com"
_REF_PAGE = re.compile(
    r"/(?:tree|blob|blame|raw|edit|commits?|releases/tag)(/.+)|/archive(/.+)\.(?:zip|tar\.gz)"
)
_COMMIT = re.compile(r"HEAD|[0-9a-fA-F]{40}")
_MAX_REF_PARTS = 4
"""Each one may cost a call, of the 60 an hour that GitHub allows."""


@dataclass(frozen=True)
class GitHubAddress:
    owner: str
    name: str
    rest: tuple[str, ...] = ("HEAD",)
    """A branch, a tag or a commit, and then a path. The address does not say where the one ends."""

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def candidates(self) -> list[tuple[str, str]]:
        """Each ref and path that `rest` may stand for, the likeliest first."""
        count = 1 if _COMMIT.fullmatch(self.rest[0]) else min(len(self.rest), _MAX_REF_PARTS)
        return [("/".join(self.rest[:end]), "/".join(self.rest[end:])) for end in range(1, count + 1)]


def parse_address(text: str) -> GitHubAddress:
    text = re.sub(r"^\s*(git|gh repo) clone\s", "", re.sub("[\u200b\ufeff]", "", text))
    text = re.split(r"[?#]", text.strip().strip("\"'`<>“”"))[0]
    if not (found := _ADDRESS.fullmatch(text)):
        raise InputError(f"That is not the address of a repository. {_EXAMPLE}")
    host, rest = (found["host"] or "github.com").lower(), re.sub("/+", "/", found["rest"] or "").rstrip("/")
    if host not in ("github.com", "www.github.com", _RAW_HOST):
        raise InputError(
            "That is not the address of a repository on github.com. From anywhere else, download a zip "
            "and use Open project."
        )
    if host != _RAW_HOST:
        if rest.startswith(("/pull/", "/compare/")):
            raise InputError("That is a pull request or a comparison. Paste the address of its branch.")
        page = _REF_PAGE.fullmatch(rest)
        rest = page[1] or page[2] if page else ""  # Any other page, such as its issues, is the repository's.
    parts = tuple(filter(None, re.sub(r"^/refs/(heads|tags)/", "", unquote(rest)).split("/")))
    if {".", ".."} & {*parts} or not "".join(parts).isprintable():
        raise InputError(f"The address holds “..”, “.” or a control character. {_EXAMPLE}")
    return GitHubAddress(found["owner"], found["name"], parts or ("HEAD",))
