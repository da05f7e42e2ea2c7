"""The places where a Python project lists what it needs. They are read as text, and never run."""

import configparser
import email
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from packaging.utils import canonicalize_name

from pocket_agent.packages.poetry import standard_requirement
from pocket_agent.projects.skipping import printable
from pocket_agent.sandbox.guest.project.local_packages import (
    REQUIREMENTS_FILE,
    included_by,
    link_in,
    requirement_lines,
)
from pocket_agent.sandbox.guest.project.setup_arguments import from_pyproject, from_setup_cfg, from_setup_py
from pocket_agent.workspace.text import display_text, split_lines


class Purpose(IntEnum):
    """What a list is for. A package in several lists counts for the first of these."""

    RUNTIME = 0
    TEST = 1
    DEVELOPMENT = 2
    OPTIONAL = 3


@dataclass(frozen=True)
class Line:
    text: str
    source: str
    purpose: Purpose
    extra: str = ""


class Manifests:
    """Every requirement that the files declare, as written, and what could not be read."""

    def __init__(self, files: Mapping[str, bytes], folder: str = ".") -> None:
        """`folder` is that of one of the project's own packages."""
        self.folder, self._prefix = folder, "" if folder == "." else f"{folder}/"
        files = {x.removeprefix(self._prefix): files[x] for x in files if x.startswith(self._prefix)}
        self.lines: list[Line] = []
        self.warnings: list[str] = []
        self.project_name = ""
        self._files = files
        self._followed: set[tuple[str, Purpose]] = set()
        for path, read in (("pyproject.toml", self._pyproject), ("setup.cfg", self._setup_cfg)):
            if path in files:
                with self._reading(path):
                    read(self._text(path))
        # An sdist's metadata repeats the above, so it only fills in for a setup.py or dynamic fields.
        if "PKG-INFO" in files and not self._has(Purpose.RUNTIME):
            self._metadata()
        if "setup.py" in files:
            with self._reading("setup.py"):
                self._setup_py(self._text("setup.py"))
        for path in sorted(filter(REQUIREMENTS_FILE.fullmatch, files), key=len):
            label = re.sub(r"requirements|\.txt$", "", path.lower()).strip("/-_.")
            is_main = label in ("", "base", "common", "main", "prod", "production")
            with self._reading(path):
                self._requirements_file(path, Purpose.RUNTIME if is_main else _purpose(label))

    def describe(self, line: Line) -> str:
        return printable(self._prefix) + line.source

    def warn(self, source: str, problem: str) -> None:
        warning = printable(re.sub(r"://[^/\s]*@", "://", f"{self._prefix}{source}: {problem}"))
        self.warnings.append(warning if len(warning) <= 300 else f"{warning[:300]}...")

    @contextmanager
    def _reading(self, source: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, SyntaxError, configparser.Error, RecursionError) as error:
            self.warn(source, f"could not be read: {error}")
        except (TypeError, AttributeError, KeyError):
            self.warn(source, "could not be read: a value has the wrong type")

    def _text(self, path: str) -> str:
        return "\n".join(split_lines(display_text(path, self._files[path]))) + "\n"

    def _has(self, purpose: Purpose) -> bool:
        return any(line.purpose is purpose for line in self.lines)

    def _add(self, texts: object, source: str, purpose: Purpose, extra: str = "") -> None:
        if not isinstance(texts, list):
            self.warn(source, "is not a list of requirements")
            return
        for text in texts:
            if not isinstance(text, str):
                self.warn(source, f"{text} is not a requirement")
            elif text := re.sub(r"(^|\s)#.*", "", text).strip():
                self.lines.append(Line(text, printable(source), purpose, canonicalize_name(extra)))

    def _take(self, path: str, arguments: Mapping[str, Any]) -> None:
        self.project_name = self.project_name or canonicalize_name(arguments.get("name") or "")
        self._list(arguments.get("install_requires"), path, Purpose.RUNTIME)
        self._list(arguments.get("tests_require"), path, Purpose.TEST)
        for key, texts in (arguments.get("extras_require") or {}).items():
            extra, _, marker = key.partition(":")
            source, purpose = (
                (f"{path}, extra {extra}", _purpose(extra)) if extra else (path, Purpose.RUNTIME)
            )
            self._list(texts, source, purpose, extra, marker)

    def _list(self, texts: Any, source: str, purpose: Purpose, extra: str = "", marker: str = "") -> None:
        if isinstance(texts, str) and not source.startswith("pyproject.toml"):
            listed = texts.removeprefix("file:").split(",") if texts.startswith("file:") else []
            for path in listed:
                self._follow("setup.cfg", path, purpose)
            texts = [] if listed else texts.split("\n")
        if texts:
            self._add([f"{x}; {marker}" for x in texts if x] if marker else texts, source, purpose, extra)

    def _pyproject(self, text: str) -> None:
        document = tomllib.loads(text)
        tool = document.get("tool", {})
        self._take("pyproject.toml", from_pyproject(document))
        groups = {canonicalize_name(name): v for name, v in document.get("dependency-groups", {}).items()}
        for name in groups:
            self._group(groups, [name], _purpose(name))
        older = tool.get("uv", {}).get("dev-dependencies", [])
        self._add(older, "pyproject.toml, uv's dev-dependencies", Purpose.DEVELOPMENT)
        for name, texts in tool.get("pdm", {}).get("dev-dependencies", {}).items():
            self._add(texts, f"pyproject.toml, PDM group {name}", _purpose(name))
        listed = tool.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file", [])
        for path in [listed] if isinstance(listed, str) else listed:
            self._follow("pyproject.toml", path, Purpose.RUNTIME)
        self._poetry(tool.get("poetry", {}))

    def _group(self, groups: dict[Any, Any], chain: list[str], purpose: Purpose) -> None:
        source = f"pyproject.toml, group {chain[-1]}"
        if (source, purpose) in self._followed:
            return
        self._followed.add((source, purpose))
        items = groups[chain[-1]]
        for item in items if isinstance(items, list) else [items]:
            if not (isinstance(item, dict) and "include-group" in item):
                self._add([item], source, purpose)
            elif (included := canonicalize_name(item["include-group"])) not in groups:
                self.warn(source, f"includes the group {included}, which does not exist")
            elif included in chain:
                self.warn(source, f"includes the group {included}, which forms a cycle")
            else:
                self._group(groups, [*chain, included], purpose)

    def _poetry(self, poetry: dict[str, Any]) -> None:
        tables = [("main", poetry.get("dependencies", {})), ("dev", poetry.get("dev-dependencies", {}))]
        tables += [(name, group.get("dependencies", {})) for name, group in poetry.get("group", {}).items()]
        for group, table in tables:
            source = f"pyproject.toml, Poetry group {group}"
            for name, declared in table.items():
                if name == "python":
                    continue
                for choice in declared if isinstance(declared, list) else [declared]:
                    purpose = Purpose.RUNTIME if group == "main" else _purpose(group)
                    with self._reading(f"{source}, {name}"):
                        if isinstance(choice, dict) and choice.get("optional"):
                            extras = [x for x, names in poetry.get("extras", {}).items() if name in names]
                            purpose = min(map(_purpose, extras), default=Purpose.OPTIONAL)
                        self._add([standard_requirement(name, choice)], source, purpose)

    def _setup_cfg(self, text: str) -> None:
        self._take("setup.cfg", from_setup_cfg(text))

    def _metadata(self) -> None:
        headers = email.message_from_string(self._text("PKG-INFO").partition("\n\n")[0])
        self.project_name = self.project_name or canonicalize_name(str(headers.get("Name", "")))
        texts = [" ".join(str(text).split()) for text in headers.get_all("Requires-Dist", [])]
        for text in texts:
            extras = re.findall(r"""\bextra *== *["']([\w.-]+)""", text)
            for extra in extras:
                self._add([text], f"PKG-INFO, extra {extra}", _purpose(extra), extra)
            if not extras:
                self._add([text], "PKG-INFO", Purpose.RUNTIME)
        for path in self._files:
            if not texts and re.fullmatch(r"([^/]+/)?[^/]+\.egg-info/requires\.txt", path):
                self._egg_info(path)

    def _egg_info(self, path: str) -> None:
        """Where older sdists have their requirements, in sections named `[extra:marker]`."""
        extra = marker = ""
        for line in map(str.strip, self._text(path).split("\n")):
            if line.startswith("["):
                extra, _, marker = line.strip("[]").partition(":")
            elif line:
                purpose = _purpose(extra) if extra else Purpose.RUNTIME
                self._list([line], path, purpose, extra, marker)

    def _setup_py(self, text: str) -> None:
        arguments = from_setup_py(text)
        if self._has(Purpose.RUNTIME):
            arguments["install_requires"] = []
        self._take("setup.py", arguments)
        for key in ("install_requires", "tests_require", "extras_require"):
            is_computed = key in text and arguments.get(key) is None
            if is_computed and "PKG-INFO" not in self._files and "requirements" not in text:
                self.warn("setup.py", f"computes {key}, and is never run. Add those packages yourself")

    def _follow(self, origin: str, reference: str, purpose: Purpose) -> None:
        relative = reference.strip().strip("\"'").replace("\\", "/")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), relative))
        if path in self._files:
            self._requirements_file(path, purpose)
        else:
            self.warn(origin, f"refers to {reference.strip()}, which is not in the project")

    def _requirements_file(self, path: str, purpose: Purpose) -> None:
        if (path, purpose) in self._followed:
            return
        self._followed.add((path, purpose))
        for line in requirement_lines(self._text(path)):
            if included := included_by(line):
                self._follow(path, included, purpose)
            elif line.startswith("-") and not link_in(line):
                self.warn(path, f"{line} was left out: only packages from the index can be installed")
            else:
                self._add([line], path, purpose)


def _purpose(label: str) -> Purpose:
    words = set(re.split(r"[^a-z]+", label.lower()))
    if words & {"test", "tests", "testing", "pytest", "unittest"}:
        return Purpose.TEST
    return (
        Purpose.DEVELOPMENT if words & {"dev", "devel", "develop", "development", "ci"} else Purpose.OPTIONAL
    )
