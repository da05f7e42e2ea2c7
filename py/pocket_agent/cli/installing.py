"""What the commands install unasked: a project's runtime dependencies, and whatever `--with` names."""

from collections.abc import Sequence
from dataclasses import replace

from pocket_agent.cli.screen import Screen
from pocket_agent.errors import InputError
from pocket_agent.packages.installer import Packages, check_requirement, name_in, pytest_clash
from pocket_agent.packages.requirements import read_requirements
from pocket_agent.workspace.project import Project


def check_added(project: Project, requirements: Sequence[str]) -> list[str]:
    if requirements and project.language != "python":
        raise InputError(f"--with installs Python packages. Leave it out for a {project.language} project.")
    return [check_requirement(text) for text in requirements]


async def install_for(project: Project, added: Sequence[str], packages: Packages) -> Project:
    """The project with its pins. A package that `added` names replaces the one that the project declares."""
    if project.language != "python":
        return project
    screen, found = Screen(stderr=True), read_requirements(project.files)
    overruled = set(map(name_in, added))
    declared = [each for each in found.declared if each.name not in overruled]
    runtime = [each.requirement for each in declared if each.ticked and each.kind == "runtime"]
    done = await packages.install([*added, *runtime], found.project, lambda step: screen.line(step, "dim"))
    if done.pins:
        screen.line(f"Installed {', '.join(done.pins)}", "dim")
    clashes = filter(None, (pytest_clash(each.requirement) for each in declared))
    for warning in (*found.warnings, *clashes, *done.warnings):
        screen.line(f"Warning: {warning}", "yellow")
    settled = set(map(name_in, done.pins))
    for each in declared:
        if each.ticked and each.kind == "test" and each.name not in settled:
            screen.line(
                f"Not installed: {each.name} ({each.reason}). Add --with '{each.requirement}'.", "yellow"
            )
    return replace(project, dependencies=done.pins)


async def restore_for(project: Project, packages: Packages) -> None:
    """A trace's own pins, and nothing else."""
    screen = Screen(stderr=True)
    await packages.restore(project.dependencies, lambda step: screen.line(step, "dim"))
