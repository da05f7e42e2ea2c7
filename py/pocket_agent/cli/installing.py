"""Installing a project's packages, as the commands report it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pocket_agent.cli.project_options import ProjectOptions
from pocket_agent.cli.screen import Screen
from pocket_agent.cli.views import describe_missing
from pocket_agent.core.log import Log
from pocket_agent.errors import RunError
from pocket_agent.packages.declared import install_declared, lacking
from pocket_agent.packages.installer import Packages, name_in
from pocket_agent.packages.requirements import Declared
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed


async def install_for(project: Project, added: Sequence[str], packages: Packages) -> Project:
    """The project with its pins."""
    screen = Screen(stderr=True)
    installed = await install_declared(project, added, packages, lambda step: screen.line(step, "dim"))
    if pins := installed.installation.pins:
        screen.line(f"Installed {', '.join(pins)}", "dim")
    for warning in installed.warnings:
        screen.line(f"Warning: {warning}", "yellow")
    for each in installed.left_out:
        remedy = f"Add --with '{each.requirement}', or --with-test-requirements for all such packages."
        screen.line(f"Not installed: {each.name} ({each.reason}). {remedy}", "yellow")
    return replace(project, dependencies=pins)


async def check_installed(options: ProjectOptions, log: Log) -> None:
    """Before any token is spent. No edit can install a package, but a task may be to do without one."""
    if log.steps or not log.first_tests:
        return
    found = dict(lacking(log.project, log.first_tests))
    named = {word.lower() for word in re.findall(r"[\w-]+", log.start.task)}
    if not (found := {name: each for name, each in found.items() if name.lower() not in named}):
        if modules := log.first_tests.missing_modules:
            Screen(stderr=True).line(f"Note: {describe_missing(modules)}", "yellow")
        return
    asked = set(map(name_in, options.added_to(log.project)))

    def remedy(name: str, each: Declared | None) -> str:
        if not each:
            return f"Add the package that provides {name}, with --with NAME."
        if name in asked or (each.ticked and each.kind == "runtime"):
            return f"See above why {name} was not installed, or leave those tests out with --set-aside."
        return "Add --with-test-requirements." if each.ticked else f"Add --with '{each.requirement}'."

    remedies = " ".join(dict.fromkeys(remedy(*each) for each in found.items()))
    raise RunError(
        "input", f"Tests fail for lack of {listed([*found])}, so the model was not called. {remedies}"
    )


async def restore_for(project: Project, packages: Packages) -> None:
    """A trace's own pins, and nothing else."""
    screen = Screen(stderr=True)
    await packages.restore(project.dependencies, lambda step: screen.line(step, "dim"))
    for caveat in await packages.caveats(project.dependencies):
        screen.line(f"Warning: {caveat}", "yellow")
