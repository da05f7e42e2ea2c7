"""PROJECT and its options, which several commands share, and the sandbox that the project runs in."""

import contextlib
import functools
import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import click

from pocket_agent.cli.files import real_path
from pocket_agent.cli.screen import Screen
from pocket_agent.errors import InputError
from pocket_agent.workspace.environment import parse_env
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import GAPS, Project, find_set_aside, find_tests

if TYPE_CHECKING:
    from pocket_agent.projects.importing import Imported
    from pocket_agent.sandbox.runner import SandboxRunner

LONGEST_TIMEOUT = 3600

include_option = click.option(
    "--include", multiple=True, metavar="PATH", help="Import this although it is secret or ignored."
)
index_option = click.option(
    "--index-url", default="", metavar="URL", help="The package index to install from. Default: PyPI."
)
pyodide_option = click.option(
    "--pyodide-url",
    default="",
    metavar="URL",
    help="The Pyodide distribution, for compiled packages: an address, `default` or `none`. "
    "With --index-url, it is used only if this is given.",
)
sandboxes_option = click.option(
    "--sandboxes", type=click.IntRange(1), metavar="N", help="Default: one per two cores, as memory allows."
)
scheduler_option = click.option(
    "--scheduler", default="", metavar="ADDRESS", help="Run the tests on this Dask cluster."
)

_PARAMETERS = (
    click.argument("source", metavar="PROJECT", required=False),
    click.option("--seed", type=int, metavar="N", help="Which bugs a demo has."),
    click.option("--tests", multiple=True, metavar="PATH", help="Run only these tests. Can be repeated."),
    click.option("--all-tests", is_flag=True, help="Also run the tests that pytest would not collect."),
    click.option(
        "--set-aside",
        multiple=True,
        metavar="TEST",
        help="Leave out this file, folder or test. Can be repeated.",
    ),
    click.option(
        "--accept",
        multiple=True,
        type=click.Choice(list(GAPS), case_sensitive=False),
        metavar="KIND",
        help=f"Accept this kind of gap in the evidence: {', '.join(GAPS)}. Can be repeated.",
    ),
    click.option(
        "--with",
        "requirements",
        multiple=True,
        metavar="REQUIREMENT",
        help="Install this too. Can be repeated.",
    ),
    click.option(
        "--with-test-requirements", is_flag=True, help="Install what the project declares for its tests too."
    ),
    click.option(
        "--env",
        multiple=True,
        metavar="NAME=VALUE",
        help="Set this for the tests. No secrets: traces hold it, and a model can print it. Can be repeated.",
    ),
    index_option,
    pyodide_option,
    click.option(
        "--timeout", type=float, metavar="SECONDS", help=f"For each test. Default: {Project.timeout:g}."
    ),
    include_option,
)


@dataclass(frozen=True)
class ProjectOptions:
    source: str | None
    seed: int | None
    tests: tuple[str, ...]
    all_tests: bool
    set_aside: tuple[str, ...]
    accept: tuple[str, ...]
    requirements: tuple[str, ...]
    with_test_requirements: bool
    env: tuple[str, ...]
    index_url: str
    pyodide_url: str
    timeout: float | None
    include: tuple[str, ...]

    def import_files(self, *, as_they_are: bool = False) -> "Imported":
        from pocket_agent.native.loading import load_files, load_task

        if self.source is None:
            raise InputError("Missing argument 'PROJECT'. Give a folder, a .zip, a .tar.gz or demo:python.")
        if self.seed is not None and not self.source.startswith("demo:"):
            raise InputError("--seed picks the bugs of a demo. Leave it out for a project of your own.")
        return (load_files if as_they_are else load_task)(self.source, seed=self.seed, include=self.include)

    def load(self, screen: Screen) -> "Imported":
        return self.applied_to(self.import_files(), screen)

    def applied_to(self, imported: "Imported", screen: Screen) -> "Imported":
        from pocket_agent.projects.skipping import describe_skipped

        if self.timeout is not None and (math.isnan(self.timeout) or not 0 < self.timeout <= LONGEST_TIMEOUT):
            raise InputError(f"--timeout must be more than 0 seconds, and at most {LONGEST_TIMEOUT}.")
        for line in describe_skipped(imported.skipped):
            screen.line(line, "dim")
        for given in self.include:
            if why := imported.why_not_included(given):
                screen.line(f"Warning: --include {given} has no effect: {why}", "bold yellow")
        if self.all_tests and imported.project.language != "python":
            raise InputError("--all-tests is for Python projects. Choose JavaScript's tests with --tests.")
        project = replace(
            imported.project,
            test_paths=tuple(_find(imported, given, "--tests", find_tests) for given in self.tests)
            or imported.project.test_paths,
            all_tests=self.all_tests or imported.project.all_tests,
            set_aside=imported.project.set_aside
            + tuple(_find(imported, given, "--set-aside", find_set_aside) for given in self.set_aside),
            timeout=self.timeout or imported.project.timeout,
            env={**imported.project.env, **parse_env(self.env)},
        )
        return replace(imported, project=project.accepting(self.accept))

    def added_to(self, project: Project) -> list[str]:
        """The requirements to install beside the project's runtime dependencies."""
        from pocket_agent.packages.declared import for_the_tests
        from pocket_agent.packages.installer import check_requirement

        if (self.requirements or self.with_test_requirements) and project.language != "python":
            option = "--with" if self.requirements else "--with-test-requirements"
            raise InputError(
                f"{option} installs Python packages. Leave it out for a {project.language} project."
            )
        added = [check_requirement(text) for text in self.requirements]
        return for_the_tests(added, project) if self.with_test_requirements else added


def project_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, as one first argument."""

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        command(ProjectOptions(*(values.pop(field.name) for field in fields(ProjectOptions))), **values)

    return functools.reduce(lambda inner, add: add(inner), reversed(_PARAMETERS), gathered)


@contextlib.asynccontextmanager
async def sandbox_for(
    project: Project, options: ProjectOptions, *, is_pinned: bool = False
) -> AsyncIterator[tuple[Project, "SandboxRunner"]]:
    """A sandbox that can run the project, and the project with what was installed for it."""
    from pocket_agent.cli.installing import install_for, restore_for
    from pocket_agent.native.sandbox import open_sandbox

    added = options.added_to(project)
    async with open_sandbox(options.index_url, options.pyodide_url) as runner:
        if is_pinned:
            await restore_for(project, runner.packages)
        yield project if is_pinned else await install_for(project, added, runner.packages), runner


def _find(imported: "Imported", given: str, option: str, find: Callable[[Workspace, str], str]) -> str:
    """From the project's root, or as the shell completes it: from the current folder."""
    path, separator, test = given.partition("::")
    try:
        return find(imported.project.files, given)
    except InputError as error:
        if imported.folder and (on_disk := real_path(path)).is_relative_to(imported.folder):
            return find(imported.project.files, f"{on_disk.relative_to(imported.folder)}{separator}{test}")
        raise InputError(f"{option} {error}") from None
