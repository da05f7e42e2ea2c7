"""What is installed by default: a project's runtime dependencies, and whatever the caller adds."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.errors import InputError
from pocket_agent.packages.fetch import OnStep
from pocket_agent.packages.installer import (
    Installation,
    Packages,
    check_requirement,
    name_in,
    pytest_clash,
)
from pocket_agent.packages.requirements import Declared, read_requirements
from pocket_agent.workspace.project import Project


@dataclass(frozen=True)
class Installed:
    installation: Installation
    warnings: tuple[str, ...] = ()
    left_out: tuple[Declared, ...] = ()
    """Packages that the tests seem to need. They are installed only on request."""


def declared_as(kind: str, project: Project) -> tuple[str, ...]:
    """The `runtime` or `test` requirements that the tests need."""
    found = read_requirements(project.files).declared if project.language == "python" else ()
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
    found, overridden = read_requirements(project.files), set(map(name_in, wanted))
    declared = [each for each in found.declared if each.name not in overridden]
    runtime = [each.requirement for each in declared if each.ticked and each.kind == "runtime"]
    done = await packages.install([*wanted, *runtime], found.own, on_step, index_url, pyodide_url)
    clashes = filter(None, (pytest_clash(each.requirement) for each in declared))
    settled = set(map(name_in, done.pins))
    left_out = (each for each in declared if each.ticked and each.kind == "test" and each.name not in settled)
    return Installed(done, (*found.warnings, *clashes, *done.warnings), tuple(left_out))
