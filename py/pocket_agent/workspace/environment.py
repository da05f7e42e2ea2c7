"""The environment variables of a project's code: those that a user gives, and those that its files name."""

import configparser
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from pocket_agent.errors import InputError
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import plain_text

DJANGO = "DJANGO_SETTINGS_MODULE"
PYTEST_SECTION = re.compile(r"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)")

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_VALUE = r"[^\0-\10\n-\37\177\ud800-\udfff]*"
_TOX_FILES = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
_CONFIGURING = ("conftest.py", "tests/__init__.py")
_MANAGE = r"(?!docs?/|example|demo|sample)(?:([\w-]+)/)?manage\.py"
_SETS_DJANGO = rf"""(?m)^[^#\n]*{DJANGO}["'][\s,=\]]+["']([\w.]+)["']"""
_READ = (*_TOX_FILES, *_CONFIGURING, "pytest.ini", "pytest.toml", "manage.py")


class Found(NamedTuple):
    value: str
    path: str


def checked_env(env: object) -> dict[str, str]:
    """No error quotes a value, which may be a secret."""
    if not isinstance(env, Mapping):
        raise InputError("env maps names to values. Write {'NAME': 'value'}.")
    for name, value in env.items():
        if not (isinstance(name, str) and re.fullmatch(_NAME, name)):
            raise InputError(
                f"{name!r:.40} cannot name an environment variable. Use letters, digits and _, as in DB_2."
            )
        if not (isinstance(value, str) and re.fullmatch(_VALUE, value)):
            raise InputError(f"The value of the environment variable {name:.40} must be one line of text.")
    return dict(env)


def parse_env(entries: Iterable[str]) -> dict[str, str]:
    parts = [entry.partition("=") for entry in entries]
    for number in (at for at, (_, equals, _) in enumerate(parts, 1) if not equals):
        raise InputError(f"Environment variable number {number} has no =. Write NAME=VALUE.")
    return checked_env({name: value for name, _, value in parts})


def found_env(files: Mapping[str, bytes]) -> dict[str, Found]:
    """What tox or manage.py would set, less what the project has set up for pytest in its own way."""
    texts = {path: plain_text(path, files[path]) for path in files if path.endswith(_READ)}
    settings = pytest_settings(files)
    own = [settings, *(text for path, text in texts.items() if path.endswith(_CONFIGURING))]
    has_own_django = re.search(rf"{DJANGO}|--ds\b|settings\.configure\(", "\n".join(own))
    found = {
        name: Found(value, path)
        for path in reversed(_TOX_FILES)
        for name, value in _set_by_tox(path, texts.get(path, ""))
        if not (re.search(rf"\b{name}[\"']?\s*=", settings) or (name == DJANGO and has_own_django))
    }
    for path in sorted(texts, key=lambda path: (len(path), path)):
        place = not (has_own_django or DJANGO in found) and re.fullmatch(_MANAGE, path)
        if place and (named := re.search(_SETS_DJANGO, texts[path])):
            found[DJANGO] = Found(named[1], path)
            if place[1] and "pythonpath" not in settings:  # As Python does for a script's folder.
                found["PYTEST_ADDOPTS"] = Found(f"-o pythonpath={place[1]}", path)
    return found


def changes_env(files: Workspace, edit: Edit) -> bool:
    if not (paths := [path for path in (edit.path, *files.links.names(edit.path)) if path.endswith(_READ)]):
        return False
    before = {path: files[path] for path in files if path.endswith(_READ)}
    return found_env(before) != found_env(before | dict.fromkeys(paths, edit.after or b""))


def pytest_settings(files: Mapping[str, bytes]) -> str:
    """The text of pytest's sections, in the settings files at the root."""
    texts = (plain_text(path, files[path]) for path in files if "/" not in path and path.endswith(_READ))
    return "\n".join(PYTEST_SECTION.findall("\n[\n".join(texts)))


def _set_by_tox(path: str, text: str) -> Iterator[tuple[str, str]]:
    """The plain values that hold for all of tox's environments. Python and pytest keep their own settings."""
    lines: list[str] = []
    with suppress(ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        if "setenv" in text or "set_env" in text:
            if path.endswith(".toml"):
                table = tomllib.loads(text)
                table = table if path == "tox.toml" else table.get("tool", {}).get("tox", {})
                pairs = table.get("env_run_base", {}).get("set_env", {}).items()
                lines, text = [f"{k}={v}" for k, v in pairs], table.get("legacy_tox_ini", "")
            (parser := configparser.RawConfigParser(strict=False)).read_string(text)
            for key in "setenv", "set_env":
                lines += parser.get("testenv", key, fallback="").split("\n")
    for line in lines:
        name, equals, value = (part.strip() for part in line.partition(" #")[0].partition("="))
        value = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", value)
        is_plain = re.fullmatch(_VALUE, value) and not re.search(r"[{\\]", value)
        if equals and is_plain and re.fullmatch(f"(?!PYTEST_|PYTHON){_NAME}", name):
            yield name, value
