"""What the project's packaging files say about it, as far as that can be read without running them."""

import configparser
import contextlib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from .setup_arguments import from_pyproject, from_setup_cfg, from_setup_py, lines

_SCRIPT_GROUPS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}
_SETUP_FIELDS = {
    "description": "Summary",
    "url": "Home-page",
    "author": "Author",
    "author_email": "Author-email",
    "maintainer": "Maintainer",
    "maintainer_email": "Maintainer-email",
    "license": "License",
    "python_requires": "Requires-Python",
}


@dataclass
class Description:
    root: Path
    name: str = ""
    version: str = ""
    version_file: str = ""
    version_attribute: str = ""
    """Such as `shop.__version__`."""
    source_folders: list[str] = field(default_factory=list)
    package_folders: dict[str, str] = field(default_factory=dict)
    """Packages that are placed one by one, such as `shop` in `lib/`."""
    entry_points: dict[str, list[str]] = field(default_factory=dict)
    """Each group's lines, as `name = target`."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """The rest of the core metadata. A field can occur many times."""

    def add(self, name: str, *values: str) -> None:
        """The first file to give a field decides it."""
        if any(values):
            self.fields.setdefault(name, [value for value in values if value])

    def place(self, package_dir: Mapping[str, str]) -> None:
        self.source_folders.append(package_dir.get("", ""))
        self.package_folders |= {name: str(folder) for name, folder in package_dir.items() if name and folder}


def describe_project(root: Path) -> Description:
    project = Description(root)
    for read in (_read_pyproject, _read_setup_py, _read_setup_cfg):
        # Where it matters, pytest reports a damaged settings file itself.
        with contextlib.suppress(
            OSError, ValueError, TypeError, AttributeError, SyntaxError, configparser.Error
        ):
            read(project)
    return project


def read_text(path: Path) -> str:
    """UTF-8, or what a byte order mark says: Windows may save a requirements file as UTF-16."""
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def _read_pyproject(project: Description) -> None:
    settings = tomllib.loads(read_text(project.root / "pyproject.toml"))

    def get(keys: str, default: Any) -> Any:
        value: Any = settings
        for key in keys.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, type(default)) else default

    _take_setup_arguments(project, from_pyproject(settings))
    project.version = get("project.version", "") or get("tool.poetry.version", "")
    project.version_file = (
        get("tool.hatch.version.path", "")
        or get("tool.pdm.version.path", "")
        or get("tool.setuptools.dynamic.version.file", "")
        or next(iter(get("tool.setuptools.dynamic.version.file", [])), "")
    )
    project.version_attribute = get("tool.setuptools.dynamic.version.attr", "")
    if module := get("tool.flit.module.name", ""):
        project.version_attribute = f"{module}.__version__"

    groups = get("tool.poetry.plugins", {}) | get("project.entry-points", {})
    for key, group in _SCRIPT_GROUPS.items():
        groups[group] = get(f"tool.poetry.{key}", {}) | get(f"project.{key}", {})
    for group, entries in groups.items():
        if entries and isinstance(entries, dict):
            project.entry_points[group] = [f"{name} = {target}" for name, target in entries.items()]

    project.place(get("tool.setuptools.package-dir", {}))
    project.source_folders += [
        *get("tool.setuptools.packages.find.where", []),
        *(package.get("from", "") for package in get("tool.poetry.packages", [])),
        *(str(Path(package).parent) for package in get("tool.hatch.build.targets.wheel.packages", [])),
        *get("tool.hatch.build.targets.wheel.sources", []),
        get("tool.pdm.build.package-dir", ""),
        get("tool.uv.build-backend.module-root", ""),
    ]

    project.add("Summary", get("project.description", ""), get("tool.poetry.description", ""))
    project.add("License", get("project.license.text", ""), get("tool.poetry.license", ""))
    project.add("License-Expression", get("project.license", ""))
    project.add("Requires-Python", get("project.requires-python", ""))
    project.add("Keywords", ",".join(get("project.keywords", [])))
    project.add("Classifier", *get("project.classifiers", []))
    project.add("Project-URL", *(f"{label}, {url}" for label, url in get("project.urls", {}).items()))
    for role in ("Author", "Maintainer"):
        people = [(each.get("name", ""), each.get("email")) for each in get(f"project.{role.lower()}s", [])]
        project.add(role, ", ".join(name for name, email in people if not email))
        addresses = (f"{name} <{email}>" if name else email for name, email in people if email)
        project.add(f"{role}-email", ", ".join(addresses))


def _read_setup_py(project: Description) -> None:
    source = decode_source((project.root / "setup.py").read_bytes())
    arguments = {key: value for key, value in from_setup_py(source).items() if value}
    if isinstance(text := arguments.get("entry_points"), str):
        arguments["entry_points"] = dict(re.findall(r"(?ms)^\s*\[([\w.-]+)\](.*?)(?=^\s*\[|\Z)", text))
    # The protection of tests knows a plugin's declaration by this spelling.
    if "pytest11" not in source and isinstance(groups := arguments.get("entry_points"), dict):
        groups.pop("pytest11", None)
    _take_setup_arguments(project, arguments)


def _read_setup_cfg(project: Description) -> None:
    arguments = from_setup_cfg(read_text(project.root / "setup.cfg"))
    directive, _, source = arguments.get("version", "").partition(":")
    if directive == "file":
        project.version_file = source.strip()
    elif directive == "attr":
        project.version_attribute = source.strip()
    plain = {key: value for key, value in arguments.items() if not str(value).startswith(("file:", "attr:"))}
    _take_setup_arguments(project, plain)


def _take_setup_arguments(project: Description, arguments: Mapping[str, Any]) -> None:
    project.name = project.name or str(arguments.get("name", ""))
    project.version = project.version or str(arguments.get("version", ""))
    project.place(arguments.get("package_dir") or {})
    for group, entries in arguments.get("entry_points", {}).items():
        project.entry_points.setdefault(group, lines(entries))
    extras = arguments.get("extras_require", {})
    optional = (_for_extra(each, extra) for extra in extras for each in lines(extras[extra]))
    project.add("Requires-Dist", *lines(arguments.get("install_requires")), *optional)
    project.add("Provides-Extra", *extras)
    for key, name in _SETUP_FIELDS.items():
        project.add(name, arguments.get(key, ""))
    project.add("Keywords", ",".join(lines(arguments.get("keywords", ""))))
    project.add("Classifier", *lines(arguments.get("classifiers", "")))
    urls = arguments.get("project_urls", {})
    project.add("Project-URL", *(f"{label}, {url}" for label, url in urls.items()))


def _for_extra(requirement: str, extra: str) -> str:
    package, _, marker = requirement.partition(";")
    condition = f"({marker.strip()}) and " if marker else ""
    return f'{package.strip()}; {condition}extra == "{extra}"'
