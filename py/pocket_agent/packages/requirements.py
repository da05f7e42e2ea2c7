"""The packages that a project declares, and which of them its tests need in the browser."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from pocket_agent.packages.local import OwnPackages
from pocket_agent.packages.manifests import Line, Manifests, Purpose
from pocket_agent.packages.needs import Needs, module_names
from pocket_agent.sandbox.guest.project.local_packages import link_in
from pocket_agent.workspace.files import Workspace

# The sandbox's Python, wherever this code runs. A test compares it with the real one.
BROWSER_PYTHON = {
    "implementation_name": "cpython",
    "implementation_version": "3.14.2",
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_release": "5.0.3",
    "platform_system": "Emscripten",
    "platform_version": "#1",
    "python_full_version": "3.14.2",
    "python_version": "3.14",
    "sys_platform": "emscripten",
}
_WELL_KNOWN = """
    aiohttp arrow attr attrs boto3 bs4 click cryptography cv2 dateutil django dotenv fastapi flask freezegun
    httpx hypothesis jinja2 jsonschema jwt lxml marshmallow matplotlib mock networkx numpy openpyxl pandas pil
    psutil psycopg2 pydantic pymongo pytz redis regex requests rich scipy simplejson six sklearn sqlalchemy
    sympy tabulate toml tomli torch tqdm typer typing_extensions ujson unidecode urllib3 werkzeug yaml
"""
"""The names that popular packages are imported by."""


@dataclass(frozen=True)
class Declared:
    name: str
    requirement: str
    """What to ask an installer for: the name, extras and versions, with no marker."""
    source: str
    kind: Literal["runtime", "test"]
    ticked: bool
    """Whether to install it unless the person says otherwise."""
    reason: str


@dataclass(frozen=True)
class Requirements:
    declared: tuple[Declared, ...] = ()
    """One for each package, the runtime ones first."""
    warnings: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    """The names of the project itself, its workspace's members and its path dependencies."""
    absent: tuple[str, ...] = ()
    """Those of `own` whose folders are not in the project."""


def read_requirements(files: Workspace) -> Requirements:
    """Never fails: what cannot be used becomes a warning."""
    own = OwnPackages(files)
    root = own.root
    packages: dict[str, tuple[Line, Requirement]] = {}
    for line, requirement in sorted(_applicable(own), key=lambda found: found[0].purpose):
        first_line, first = packages.setdefault(requirement.name, (line, requirement))
        if line.purpose is Purpose.OPTIONAL:
            continue
        first.extras |= requirement.extras
        if _clash(first, requirement):
            root.warn(line.source, f"{requirement} was left out: {first_line.source} asks for {first}")
        else:
            first.specifier &= requirement.specifier
    needs = Needs(files if packages else Workspace())
    declared = []
    for name, (line, requirement) in packages.items():
        kind: Literal["runtime", "test"] = "runtime" if line.purpose is Purpose.RUNTIME else "test"
        declared.append(Declared(name, str(requirement), line.source, kind, *needs.judge(name, line.purpose)))
    warnings = (warning for each in (root, *own.by_name.values()) if each for warning in each.warnings)
    absent = tuple(name for name, package in own.by_name.items() if not package)
    return Requirements(tuple(declared), tuple(dict.fromkeys(warnings)), tuple(sorted(own.by_name)), absent)


def is_a_package(files: Workspace, module: str, *, is_missing: bool) -> bool:
    """Whether a module is someone else's: the project declares it, or lacks it and it is well known."""
    declared = (name for each in read_requirements(files).declared for name in module_names(each.name))
    return module.lower() in {*declared, *(_WELL_KNOWN.split() if is_missing else ())}


def _applicable(own: OwnPackages) -> Iterator[tuple[Line, Requirement]]:
    """The lines that hold in the browser. One that names a package of the project stands for what that needs.

    A member's tests run with the project's, so all of its lines count.
    """
    lines = [(owner, line) for owner in dict.fromkeys([own.root, *own.members]) for line in owner.lines]
    expanded: set[tuple[Manifests, str, Purpose]] = set()
    for owner, line in lines:
        link = link_in(line.text)
        try:
            requirement = _parse(f"local{link.extras}{link.marker}" if link else line.text, line.extra)
        except ValueError as error:
            owner.warn(line.source, f"{line.text} was left out: {error}")
            continue
        if not requirement:
            continue
        if not link and requirement.name not in own.by_name:
            yield replace(line, source=owner.describe(line)), requirement
        elif package := own.at(owner, link) if link else own.by_name[requirement.name]:
            for extra in ("", *sorted(map(canonicalize_name, requirement.extras))):
                if (package, extra, line.purpose) not in expanded:
                    expanded.add((package, extra, line.purpose))
                    needed = (
                        x
                        for x in package.lines
                        if x.extra == extra and (extra or x.purpose is Purpose.RUNTIME)
                    )
                    lines += [(package, replace(each, purpose=line.purpose)) for each in needed]


def _parse(text: str, extra: str) -> Requirement | None:
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError, SyntaxError):
        raise ValueError("it is not a package's name and versions, like attrs>=23") from None
    try:
        if requirement.marker and not requirement.marker.evaluate(BROWSER_PYTHON | {"extra": extra}):
            return None
    except (ValueError, KeyError):
        raise ValueError("its marker cannot be evaluated") from None
    if requirement.url or requirement.name.endswith((".whl", ".zip", ".tar.gz")):
        raise ValueError("it does not come from a package index")
    requirement.name, requirement.marker = canonicalize_name(requirement.name), None
    return requirement


def _clash(first: Requirement, second: Requirement) -> bool:
    """Whether one pins a version that the other rules out."""
    return any(
        not other.specifier.contains(pin.version, prereleases=True)
        for one, other in ((first, second), (second, first))
        for pin in one.specifier
        if pin.operator == "==" and "*" not in pin.version
    )
