"""The `pocket-agent` command."""

import contextlib
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pocket_agent.cli.eval import eval_command
from pocket_agent.cli.grade import grade_command
from pocket_agent.cli.mcp import mcp_command
from pocket_agent.cli.replay import replay_command
from pocket_agent.cli.run import run
from pocket_agent.cli.test import test
from pocket_agent.cli.verify import verify_command
from pocket_agent.errors import InputError, RunError
from pocket_agent.sitegen.publish import write_single_file, write_site
from pocket_agent.sitegen.serve import USUAL_PORT, open_server
from pocket_agent.workspace.text import reveal


class UnusableInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """Shows an expected failure as its message, without a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _as_plain_text():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _as_plain_text():
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise UnusableInput(str(error)) from error
            except RunError as error:
                raise click.ClickException(error.message) from error


@contextlib.contextmanager
def _as_plain_text() -> Iterator[None]:
    """An error quotes the arguments, which may be the names of a stranger's files."""
    try:
        yield
    except click.ClickException as error:
        error.message = reveal(error.message)  # type: ignore[misc]
        raise


@click.group(
    cls=Commands,
    commands=[test, run, verify_command, grade_command, replay_command, eval_command, mcp_command],
)
@click.version_option(package_name="pocket-agent")
def main() -> None:
    """A coding agent in a jar: it fixes failing tests inside a browser sandbox."""


@main.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help=f"Default: {USUAL_PORT}, or else a free port."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def serve(port: int | None, no_browser: bool) -> None:
    """Serve the page on 127.0.0.1, and open it."""
    with open_server(port) as server, contextlib.suppress(KeyboardInterrupt):
        click.echo(f"Pocket Coding Agent is at {server.url} (Ctrl+C stops it)")
        if not no_browser:
            # With some browsers, `open` returns only when the browser is closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()


@main.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
@click.option(
    "--single-file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the whole page as one HTML file, which works with no server and no network.",
)
def build(folder: Path | None, single_file: Path | None) -> None:
    """Write the complete static site into DIR, or into one file.

    DIR must be new, empty, or the result of an earlier build.
    """
    if not (folder or single_file):
        raise click.UsageError("Name a folder for the site, or give --single-file FILE.")
    if folder:
        write_site(folder)
        click.echo(f"Wrote the site to {reveal(str(folder))}. Any static host can serve it, under any path.")
    if single_file:
        write_single_file(single_file)
        click.echo(f"Wrote the page to {reveal(str(single_file))}. Open it in a browser: it needs no server.")
