"""Writes what `importlib.metadata` knows of the project."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .description import Description, read_text

METADATA = "/lib/project-metadata"
_VERSION_MODULES = ("__init__", "__about__", "_version", "__version__", "version")


def write_metadata(project: Description, folders: Sequence[Path]) -> None:
    module = re.sub(r"\W+", "_", project.name).lower()
    info = Path(METADATA, f"{module}-0.dist-info")
    if info.exists():  # Two of the project's packages have one name.
        return
    info.mkdir(parents=True)
    if (built := Path(project.root, "PKG-INFO")).is_file():
        (info / "METADATA").write_bytes(built.read_bytes())
    else:
        version = project.version or _dynamic_version(project, module, folders)
        fields = {"Metadata-Version": ["2.4"], "Name": [project.name], "Version": [version], **project.fields}
        _write(info / "METADATA", [f"{name}: {value}" for name in fields for value in fields[name]])

    # An odd group or entry must not come out as the heading `[pytest11]`, which the agent may not add.
    lines = []
    for group, entries in project.entry_points.items():
        if re.fullmatch(r"[\w.-]+", str(group)):
            lines += [f"[{group}]", *(entry for entry in entries if "=" in entry)]
    _write(info / "entry_points.txt", lines)


def _write(path: Path, lines: Sequence[str]) -> None:
    path.write_text("".join(" ".join(line.split()) + "\n" for line in lines), "utf-8", "replace")


def _dynamic_version(project: Description, module: str, folders: Sequence[Path]) -> str:
    """Where the settings do not lead straight to it, a version is nearly always in one of a few files."""
    package, _, variable = project.version_attribute.rpartition(".")
    files = [Path(project.root, str(project.version_file))]
    for place in _places(project, package or module, folders):
        files += [*(place / f"{stem}.py" for stem in _VERSION_MODULES), Path(f"{place}.py")]
    names = (re.escape(variable or "__version__"), "(?i:_*version_*)")
    patterns = (*(rf"""(?m)^{name}\b.*=\s*["']v?(\d[^"']*)["']""" for name in names), r"\A\s*v?(\d\S*)\s*\Z")
    for text in map(read_text, filter(Path.is_file, files)):
        for pattern in patterns:
            if found := re.search(pattern, text):
                return found[1]
    return "0.0.0"


def _places(project: Description, module: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Where this module could be, without the `.py`."""
    for package, folder in project.package_folders.items():
        if f"{module}.".startswith(f"{package}."):
            yield Path(project.root, folder, *module.removeprefix(package).split("."))
    yield from (Path(folder, *module.split(".")) for folder in folders)
