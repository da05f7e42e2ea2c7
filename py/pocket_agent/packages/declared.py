"""What is installed by default: a project's runtime dependencies, and whatever the caller adds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pocket_agent.errors import InputError
from pocket_agent.packages.fetch import OnStep
from pocket_agent.packages.installer import (
    Installation,
    Packages,
    check_requirement,
    name_in,
    pytest_clash,
)
from pocket_agent.packages.needs import module_names
from pocket_agent.packages.requirements import Declared, Requirements, is_a_package, read_requirements
from pocket_agent.workspace.environment import DJANGO, pytest_settings
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun

_DJANGO_PLUGIN = Declared(
    "pytest-django", "pytest-django", "Django's settings", "test", True, "pytest needs this plugin for Django"
)
_WITHOUT_A_PLUGIN = re.compile(
    r"fixture '\w+' not found|async def functions are not natively supported|Error importing plugin"
    r"|AppRegistryNotReady|ImproperlyConfigured"
)


@dataclass(frozen=True)
class Installed:
    installation: Installation
    warnings: tuple[str, ...] = ()
    left_out: tuple[Declared, ...] = ()
    """Packages that the tests seem to need. They are installed only on request."""


def requirements_of(project: Project) -> Requirements:
    """A project that is tested with `manage.py test` has had no reason to declare pytest's plugin."""
    if project.language != "python":
        return Requirements()
    found = read_requirements(files := project.files)
    names = {*(each.name for each in found.declared), *found.own}
    is_django = project.test_env.get(DJANGO) or DJANGO in pytest_settings(files)
    starts_it = b"django.setup(" in b"".join(files[path] for path in files if path.endswith("conftest.py"))
    if is_django and not starts_it and _DJANGO_PLUGIN.name not in names:
        return replace(found, declared=(*found.declared, _DJANGO_PLUGIN))
    return found


def lacking(project: Project, tests: TestRun) -> Iterator[tuple[str, Declared | None]]:
    """The packages for lack of which tests are red, each with its declaration if it has one."""
    messages = "\n".join(result.message for result in tests.results if result.red)
    modules = set(re.findall(r"No module named '(\w+)'", messages))
    needs_plugin = _WITHOUT_A_PLUGIN.search(messages)
    if not (modules or needs_plugin):
        return
    installed = set(map(name_in, project.dependencies))
    for each in requirements_of(project).declared:
        own = {module for module in modules if module.lower() in module_names(each.name)}
        modules -= own
        if each.name not in installed and (own or (needs_plugin and each.ticked and "plugin" in each.reason)):
            yield each.name, each
    yield from (
        (name, None) for name in sorted(modules) if is_a_package(project.files, name, is_missing=True)
    )


def declared_as(kind: str, project: Project) -> tuple[str, ...]:
    """The `runtime` or `test` requirements that the tests need."""
    found = requirements_of(project).declared
    return tuple(each.requirement for each in found if each.ticked and each.kind == kind)


def for_the_tests(added: Sequence[str], *versions: Project) -> list[str]:
    """With the test packages of these versions, for a verdict with nobody there to ask. The later wins."""
    wanted = (*(each for version in versions for each in declared_as("test", version)), *added)
    asked = {name_in(check_requirement(each)) for each in versions[0].requirements}
    return [*{name_in(each): each for each in wanted if each in added or name_in(each) not in asked}.values()]


async def install_declared(
    project: Project,
    added: Sequence[str],
    packages: Packages,
    on_step: OnStep | None = None,
    *,
    index_url: str = "",
    pyodide_url: str = "",
) -> Installed:
    """A package that `added` names replaces the one that the project declares, or is pinned to."""
    if project.language != "python":
        if added:
            raise InputError(
                f"Only Python packages can be installed, and this is a {project.language} project."
            )
        return Installed(Installation())
    wanted = list(map(check_requirement, added))
    for more in map(check_requirement, project.requirements), project.dependencies:
        wanted += [each for each in more if name_in(each) not in map(name_in, wanted)]
    found, overridden = requirements_of(project), set(map(name_in, wanted))
    declared = [each for each in found.declared if each.name not in overridden]
    runtime = [each.requirement for each in declared if each.ticked and each.kind == "runtime"]
    done = await packages.install([*wanted, *runtime], found.own, on_step, index_url, pyodide_url)
    clashes = filter(None, (pytest_clash(each.requirement) for each in declared))
    settled = set(map(name_in, done.pins))
    left_out = (each for each in declared if each.ticked and each.kind == "test" and each.name not in settled)
    return Installed(done, (*found.warnings, *clashes, *done.warnings), tuple(left_out))
