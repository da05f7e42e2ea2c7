"""Installing a project's packages, as the commands report it."""

from collections.abc import Sequence
from dataclasses import replace

from pocket_agent.cli.screen import Screen
from pocket_agent.errors import InputError
from pocket_agent.packages.declared import install_declared
from pocket_agent.packages.installer import Packages, check_requirement
from pocket_agent.workspace.project import Project


def check_added(project: Project, requirements: Sequence[str]) -> list[str]:
    if requirements and project.language != "python":
        raise InputError(f"--with installs Python packages. Leave it out for a {project.language} project.")
    return [check_requirement(text) for text in requirements]


async def install_for(project: Project, added: Sequence[str], packages: Packages) -> Project:
    """The project with its pins."""
    screen = Screen(stderr=True)
    installed = await install_declared(project, added, packages, lambda step: screen.line(step, "dim"))
    if pins := installed.installation.pins:
        screen.line(f"Installed {', '.join(pins)}", "dim")
    for warning in installed.warnings:
        screen.line(f"Warning: {warning}", "yellow")
    for each in installed.left_out:
        screen.line(f"Not installed: {each.name} ({each.reason}). Add --with '{each.requirement}'.", "yellow")
    return replace(project, dependencies=pins)


async def restore_for(project: Project, packages: Packages) -> None:
    """A trace's own pins, and nothing else."""
    screen = Screen(stderr=True)
    await packages.restore(project.dependencies, lambda step: screen.line(step, "dim"))
    for caveat in await packages.caveats(project.dependencies):
        screen.line(f"Warning: {caveat}", "yellow")
