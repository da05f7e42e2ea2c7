"""Reads setup.py, setup.cfg and pyproject.toml, each into the arguments that `setup()` would get.

The sandbox and the host share this module, so it imports only the standard library.
"""

import ast
import configparser
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

_MAX_CHARACTERS = 200_000
_MAX_DEPTH = 30
_TOKEN = re.compile(
    r"""(?s)#[^\n]*|\\\n|([uUrR]?('''|\"""|['"])(?:\\.|.)*?(?:\2|\Z)|[\w.]+(?: ?[(\[])?|[\S\n])"""
)
_TEXT = re.compile("[uUrR]?['\"]")


def from_pyproject(document: Mapping[str, Any]) -> dict[str, Any]:
    project = document.get("project", {})
    return {
        "name": project.get("name") or document.get("tool", {}).get("poetry", {}).get("name", ""),
        "install_requires": project.get("dependencies", []),
        "extras_require": project.get("optional-dependencies", {}),
    }


def from_setup_cfg(text: str) -> dict[str, Any]:
    """A value may be a directive, such as `file: VERSION`."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.optionxform = str  # type: ignore[method-assign,assignment]
    # configparser takes quadratic time over a run of spaces.
    settings.read_string(re.sub(r"(?<=\S)[^\S\n]+", " ", text), "setup.cfg")
    sections = {name: dict(section) for name, section in settings.items()}
    options = sections.get("metadata", {}) | sections.get("options", {})
    arguments: dict[str, Any] = {key.lower().replace("-", "_"): value for key, value in options.items()}
    for key in ("package_dir", "project_urls"):
        pairs = (line.partition("=") for line in lines(arguments.get(key, "")))
        arguments[key] = {name.strip(): value.strip() for name, _, value in pairs}
    for key in ("entry_points", "extras_require"):
        arguments[key] = sections.get(f"options.{key}", {})
    extras = arguments["extras_require"]
    for table, keys in (
        (arguments, arguments.keys() & {"install_requires", "tests_require"}),
        (extras, extras),
    ):
        # On one line, setuptools parts requirements with the semicolon that also starts a marker.
        table |= {key: table[key].replace(";", "\n") for key in keys if not re.search("[\n'\"]", table[key])}
    return arguments


def from_setup_py(text: str) -> dict[str, Any]:
    """What only running the file could tell is None. Raises ValueError.

    Python's own parser is not used: a long chain such as `1+1+...` overflows the browser's stack in it, which
    ends the page's interpreter. Here a part is a token, or an opening bracket with the items up to its end.
    """
    if len(text) > _MAX_CHARACTERS:
        raise ValueError("it is too large")
    statements: list[list[Any]] = [[]]
    unclosed, calls, room = [statements], [], 2 * _MAX_CHARACTERS
    for token in (token for token, _ in _TOKEN.findall(text) if token):
        items = unclosed[-1]
        if token[-1] in "([{":
            unclosed.append([[]])
            items[-1].append((token.replace(" ", ""), unclosed[-1]))
            calls += [unclosed[-1]] if re.fullmatch(r"(.*\.)?setup ?\(", token) else []
            if len(unclosed) > _MAX_DEPTH:
                raise ValueError("it is too deeply nested")
        elif token in ")]}" and items is not statements:
            unclosed.pop()
        elif token == ("\n" if items is statements else ","):
            items.append([])
        elif token != "\n":
            items[-1].append(token)
    # The first value of a name counts: later ones are mostly for one platform.
    constants = {x[0]: x[x.index("=") + 1 :] for x in statements[::-1] if "=" in x[1:4] and type(x[0]) is str}

    def value(parts: list[Any], depth: int) -> Any:
        nonlocal room
        room -= 1 + sum(len(x) if isinstance(x, str) else len(x[1]) + sum(map(len, x[1])) for x in parts)
        if room < 0:
            raise ValueError("it is too large")
        match parts if depth < _MAX_DEPTH else None:
            case [_, *_] if all(isinstance(each, str) and _TEXT.match(each) for each in parts):
                with warnings.catch_warnings(action="ignore"):
                    return "".join(map(ast.literal_eval, parts))
            case [str(word)]:
                return word if word[0].isdigit() else value(constants.get(word, []), depth + 1)
            case [("(", [[_, *_] as inside])]:
                return value(inside, depth + 1)
            case [("[" | "(", items)]:
                found = [value(item, depth + 1) for item in items if item]
                return found if all(isinstance(each, str) for each in found) else None
            case [("{" | "dict(", items)]:
                return table(items, depth + 1)
            case [first, "+", *rest]:
                left, right = value([first], depth + 1), value(rest, depth + 1)
                return left + right if type(left) is type(right) and type(left) in (list, str) else None
        return None

    def table(items: Iterable[list[Any]], depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for item in items:
            match item:
                case [str(name), "=", *rest]:
                    found[name] = value(rest, depth)
                case [key, ":", *rest] if isinstance(name := value([key], depth), str):
                    found[name] = value(rest, depth)
                case ["*", "*", *rest] if isinstance(more := value(rest, depth), dict):
                    found |= more
        return found

    return table((item for call in calls for item in call), 0)


def lines(value: str | Iterable[str] | None) -> list[str]:
    """setuptools takes a text of several lines wherever it takes a list."""
    stripped = (line.strip() for line in (value.splitlines() if isinstance(value, str) else value or ()))
    return [line for line in stripped if line and not line.startswith("#")]
