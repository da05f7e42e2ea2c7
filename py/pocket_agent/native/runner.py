"""The runner that a program or a command is given."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from pocket_agent.errors import InputError, SandboxError
from pocket_agent.packages.declared import install_declared
from pocket_agent.packages.installer import Packages, check_requirement, name_in
from pocket_agent.sandbox.frame import Frame
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import reveal


class NativeRunner(SandboxRunner):
    multitasking = True
    """A command is too short-lived to find out by running its tests twice."""

    def __init__(self, frame: Frame, packages: Packages) -> None:
        super().__init__(frame, packages.restore)
        self.packages = packages

    async def install(
        self,
        project: Project,
        requirements: Sequence[str] = (),
        *,
        index_url: str = "",
        pyodide_url: str = "",
    ) -> Project:
        """The project, pinned to these packages and to its own runtime dependencies.

        A requirement that cannot be met is raised. Trouble with what the project declares is a warning.
        """
        if isinstance(requirements, str):
            raise InputError(f"requirements is a list. Write [{requirements!r}].")
        installed = await install_declared(
            project, requirements, self.packages, index_url=index_url, pyodide_url=pyodide_url
        )
        done = installed.installation
        asked = {name_in(check_requirement(each)) for each in (*requirements, *project.requirements)}
        missing = asked - {"pytest", *map(name_in, done.pins)}
        if missing and not done.complete:
            message = f"{', '.join(sorted(missing))} could not be installed. {' '.join(done.warnings)}"
            raise SandboxError(message) if done.interrupted else InputError(message)
        for warning in installed.warnings:
            warnings.warn(reveal(warning), stacklevel=2)
        return replace(project, dependencies=done.pins)
