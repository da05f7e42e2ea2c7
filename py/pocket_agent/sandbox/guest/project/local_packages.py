"""Finds the packages that a project takes from a folder: workspace members and path dependencies.

The sandbox puts them on the path, and the installer keeps their names from the index. Both use this one
module, so it imports only the standard library, and reads files through the functions that it is given.
"""

import contextlib
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

REQUIREMENTS_FILE = re.compile(r"(tests?/|testing/)?([^/]*requirements[^/]*|requirements/[^/]+)\.txt", re.I)

_LINK = re.compile(
    r"(?P<editable>(?:-e|--editable)[\s=]*+)?"
    r"(?:(?P<name>\w[\w.-]*+)\s*+(?P<extras>\[[^]]*\])?\s*+@\s*+)?(?P<target>[^;]+)(?P<marker>;.*)?"
)
_FILE_URL = re.compile(r"(file:/*)?(\$\{(PROJECT_ROOT|PWD)\}|\{root(:\w+)?\})/?|file:(//(localhost)?)?")


@dataclass(frozen=True)
class Link:
    """A requirement that is a path."""

    path: str
    name: str = ""
    extras: str = ""
    marker: str = ""


@dataclass(frozen=True)
class Local:
    link: Link
    owner: str
    """The folder of the package that refers to it."""
    source: str
    folder: str
    """From the project's root, which is `.`. It need not exist, or be inside."""
    is_member: bool = False

    @property
    def is_outside(self) -> bool:
        return bool(re.match(r"\.\.(/|$)|[/~$]|[A-Za-z]:", self.folder))


def link_in(requirement: str) -> Link | None:
    """Knows the spellings of pip, PDM and Hatch: `-e ./lib[fast]`, `lib @ file:///${PROJECT_ROOT}/lib`."""
    if not (found := _LINK.fullmatch(requirement.strip())):
        return None
    target, _, fragment = found["target"].strip().strip("\"'").replace("\\", "/").partition("#")
    if start := _FILE_URL.match(target):
        target = unquote(target[start.end() :])
    elif re.match(r"-|[\w+.-]{2,}:", target) or not (found["editable"] or re.match(r"\.|[^<>=]*/", target)):
        return None
    path, bracket, extras = target.partition("[")
    egg = re.search(r"egg=([\w.-]+)(\[.*?\])?", fragment)
    name = found["name"] or (egg[1] if egg else "")
    extras = found["extras"] or (egg and egg[2]) or bracket + extras
    return Link(path or ".", name, extras, found["marker"] or "")


class LocalPackages:
    def __init__(self, read: Callable[[str], str], names_in: Callable[[str], Collection[str]]) -> None:
        """`read` gives a file's text, and `names_in` what a folder holds. Both are empty if it is absent."""
        self._read, self._names_in = read, names_in
        self.found: list[Local] = []
        self.folders = ["."]
        """Those that are in the project."""
        for folder in self.folders:
            for local in self._referred_to_by(folder):
                self.found.append(local)
                if not local.is_outside and local.folder not in self.folders and names_in(local.folder):
                    self.folders.append(local.folder)

    def _referred_to_by(self, owner: str) -> Iterator[Local]:
        def local(link: Link, source: str, is_member: bool = False) -> Local:
            return Local(link, owner, source, _join(owner, link.path), is_member)

        # What cannot be read is reported by those who read the rest of it.
        with contextlib.suppress(ValueError, RecursionError):
            settings = tomllib.loads(self._read(source := _join(owner, "pyproject.toml")))
            yield from (local(Link(path), source, True) for path in self._members(owner, settings))
            yield from (local(link, source) for link in _links_in_pyproject(settings))
        for source in (_join(owner, "setup.cfg"), _join(owner, "setup.py")):
            for text in re.findall(
                r"""\b[\w.-]{1,99}(?:\[[\w, -]*\])? ?@ ?file:[^\s"']*""", self._read(source)
            ):
                if link := link_in(text):
                    yield local(link, source)
        yield from (local(link, source) for link, source in self._links_in_requirements(owner))

    def _members(self, owner: str, settings: object) -> Iterator[str]:
        for workspace in _at(settings, "tool.uv.workspace", "tool.hatch.envs.*.workspace"):
            excluded = [posixpath.normpath(each) for each in _texts(workspace, "exclude.*")]
            for pattern in _texts(workspace, "members.*", "members.*.path"):
                if not re.search(r"[*?[]", pattern):
                    yield pattern
                    continue
                for path in self._glob(owner, posixpath.normpath(pattern).split("/")):
                    is_package = "pyproject.toml" in self._names_in(_join(owner, path))
                    if is_package and not any(fnmatchcase(path, each) for each in excluded):
                        yield path

    def _glob(self, owner: str, parts: list[str]) -> list[str]:
        paths = ["."]
        for part in parts:
            deeper: list[str] = []
            for path in paths:
                names = [name for name in self._names_in(_join(owner, path)) if fnmatchcase(name, part)]
                # A `**` adds to the list that is being walked.
                (paths if part == "**" else deeper).extend(_join(path, name) for name in sorted(names))
            paths = list(dict.fromkeys(paths if part == "**" else deeper))
        return paths

    def _links_in_requirements(self, owner: str) -> Iterator[tuple[Link, str]]:
        places = (".", "test", "tests", "testing", "requirements", "tests/requirements")
        near = (_join(place, name) for place in places for name in self._names_in(_join(owner, place)))
        sources = [_join(owner, path) for path in sorted(filter(REQUIREMENTS_FILE.fullmatch, near))]
        for source in sources:
            for line in requirement_lines(self._read(source)):
                if included := included_by(line):
                    path = _join(posixpath.dirname(source), included)
                    if path not in sources and not path.startswith(("../", "/")):
                        sources.append(path)
                elif link := link_in(line):
                    yield link, source


def requirement_lines(text: str) -> Iterator[str]:
    """Of a requirements file, without comments or a requirement's own options."""
    uncommented = re.sub(r"(?m)(^|[ \t])#.*", "", "\n".join(text.splitlines()))
    for line in re.sub(r"\\[ \t]*\n", " ", uncommented).split("\n"):
        yield re.split(r"\s--[a-z]", line.strip())[0]


def included_by(line: str) -> str:
    found = re.match(r"(?:-r|--requirement)[\s=]*(.+)", line)
    return found[1].strip("\"'").replace("\\", "/") if found else ""


def _links_in_pyproject(settings: object) -> Iterator[Link]:
    lists = _texts(
        settings,
        "project.dependencies.*",
        "project.optional-dependencies.*.*",
        "dependency-groups.*.*",
        "tool.uv.dev-dependencies.*",
        "tool.pdm.dev-dependencies.*.*",
        "tool.hatch.envs.*.dependencies.*",
        "tool.hatch.envs.*.extra-dependencies.*",
    )
    yield from filter(None, map(link_in, lists))
    poetry = (f"tool.poetry.{each}dependencies" for each in ("", "dev-", "group.*."))
    for table in _at(settings, "tool.uv.sources", *poetry):
        for name, declared in table.items() if isinstance(table, dict) else ():
            yield from (Link(path, name) for path in _texts(declared, "path", "*.path", "file"))
            if True in _at(declared, "workspace", "*.workspace"):
                yield Link("", name)


def _at(value: object, *keys: str) -> list[Any]:
    """The values at these dotted keys, where `*` is every item of a table or a list."""
    found = []
    for key in keys:
        level: list[Any] = [value]
        for part in key.split("."):
            tables = (dict(enumerate(x)) if isinstance(x, list) else x for x in level)
            level = [x[name] for x in tables if isinstance(x, dict) for name in x if part in (name, "*")]
        found += level
    return found


def _texts(value: object, *keys: str) -> list[str]:
    return [each for each in _at(value, *keys) if isinstance(each, str)]


def _join(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path if re.match(r"[~$]|[A-Za-z]:", path) else posixpath.join(folder, path))
