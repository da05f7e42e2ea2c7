"""Reads what a project tells pytest, without running any of it."""

import configparser
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatch
from functools import partial

from pocket_agent.workspace.text import plain_text

_SETTINGS_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_PLUGIN_LIST = r"(?m)^[ \t]*pytest_plugins[^=\n]*=\s*([\[(][^\])]*|.*)"


def pytest_tables(text: str) -> object:
    table = tomllib.loads(text)
    plugins = table.get("project", {}).get("entry-points", {}).get("pytest11")
    poetry_plugins = table.get("tool", {}).get("poetry", {}).get("plugins", {}).get("pytest11")
    return table.get("tool", {}).get("pytest"), plugins, poetry_plugins


def pytest_sections(text: str) -> str:
    """Lines and headers are told apart as pytest's own INI reader does it."""
    kept, inside = [], False
    for line in text.splitlines():
        if header := re.fullmatch(r"\[(.*)\]", re.split("[#;]", line)[0].rstrip()):
            inside = "pytest" in header[1]
        if inside and line.strip():
            kept.append(line.rstrip())
    return "\n".join(kept)


def plugin_declaration(text: str) -> str:
    """setuptools takes one in many forms, so a file that has one counts whole, but for its versions."""
    return re.sub(r"\d+(\.\d+)+", "", text) if "pytest11" in text else ""


def setup_cfg_parts(text: str) -> tuple[str, str]:
    return pytest_sections(text), plugin_declaration(text)


def is_plugin(files: Mapping[str, bytes], path: str) -> bool:
    """Whether `-p` or `pytest_plugins` names this module, or a `conftest.py` takes all its fixtures."""
    modules = re.findall(r"(?<!\S)-p\s*([\w.]+)", _setting(files, "addopts"))
    for name, data in files.items():
        if name.endswith(".py") and b"pytest_plugins" in data:
            lists = re.findall(_PLUGIN_LIST, re.sub("#.*", "", plain_text(name, data)))
            modules += re.findall(r"[\w.]+", " ".join(lists))
        # It may take every name from the code under test too, but that does not use pytest.
        if name.endswith("conftest.py") and b"pytest" in files.get(path, b""):
            package = name.removesuffix("conftest.py").replace("/", ".")
            imports = re.findall(r"from (\.?)(\w[\w.]*) import \*", plain_text(name, data))
            modules += [package + module if dot else module for dot, module in imports]
    return not _import_names(files, path).isdisjoint(modules)


def test_modules(files: Mapping[str, bytes]) -> Callable[[str], bool]:
    # `*.py` goes with `testpaths`, and would take in all the source.
    return partial(_fits, patterns=set(_setting(files, "python_files").split()) - {"*.py"})


def runs_doctests_of(files: Mapping[str, bytes], path: str) -> bool:
    """By its name, or because some code hands the project's files to `doctest` itself."""
    patterns = ["test*.txt", *re.findall(r"--doctest-glob[=\s]+(\S+)", _setting(files, "addopts"))]
    callers = (data for name, data in files.items() if name.endswith(".py") and b"import doctest" in data)
    return _fits(path, patterns) or (b">>>" in files.get(path, b"") and any(callers))


def _fits(path: str, patterns: Iterable[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatch(f"/{path}", f"*/{each}") if "/" in each else fnmatch(name, each) for each in patterns)


def _import_names(files: Mapping[str, bytes], path: str) -> set[str]:
    """`pythonpath`, and pytest itself, can put any folder that is not a package on `sys.path`."""
    if not path.endswith(".py"):
        return set()
    parts = path.removesuffix("/__init__.py").removesuffix(".py").split("/")
    starts = (at for at in range(len(parts)) if "/".join(parts[:at]) + "/__init__.py" not in files)
    return {".".join(parts[at:]) for at in starts}


def _setting(files: Mapping[str, bytes], name: str) -> str:
    """Its words in all the settings files together, without their quotes."""
    values = (table.get(name, "") for table in _tables(files))
    words = (" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values)
    return re.sub("[\"']", "", " ".join(words))


def _tables(files: Mapping[str, bytes]) -> Iterator[Mapping[str, object]]:
    for path in (path for path in files if path.endswith(_SETTINGS_FILES)):
        try:
            if path.endswith(".toml"):
                document = tomllib.loads(plain_text(path, files[path]))
                table = document.get("tool", document).get("pytest", {})
                yield dict(table.get("ini_options", table))
            else:
                parser = configparser.RawConfigParser(strict=False)
                parser.read_string(pytest_sections(plain_text(path, files[path])))
                yield from (parser[name] for name in parser if name in ("pytest", "tool:pytest"))
        except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
            continue  # pytest cannot read it either, and says so.
