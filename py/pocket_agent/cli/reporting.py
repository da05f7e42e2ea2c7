"""How a command ends: with an exit status, and with --json one object, whatever happened."""

import json
from dataclasses import asdict
from typing import Any, NoReturn

import click

from pocket_agent.core.events import ErrorInfo
from pocket_agent.errors import InputError, RunError
from pocket_agent.json_text import JsonObject
from pocket_agent.verdict.report import Outcome
from pocket_agent.workspace.text import reveal

_STATUS = {"verified": 0, "failed": 1, "unproven": 3}

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else, to standard output."
)


def conclude(
    report: JsonObject, *, as_json: bool, outcome: Outcome, error: ErrorInfo | None = None
) -> NoReturn:
    """`error` is a failure of the command itself, which has not been shown yet."""
    if error:
        click.echo(f"Error: {reveal(error.message)}", err=True)
        report = report | {"error": asdict(error)}
    if as_json:
        click.echo(json.dumps(report))
    is_unusable = (report.get("error") or {}).get("kind") == "input"
    raise click.exceptions.Exit(2 if is_unusable else _STATUS["failed" if error else outcome])


def describe_failure(error: InputError | RunError | KeyboardInterrupt) -> ErrorInfo:
    if isinstance(error, InputError):
        return ErrorInfo("input", str(error))
    if isinstance(error, RunError):
        return ErrorInfo(error.kind, error.message)
    return ErrorInfo("stopped", "Stopped before the end.")


class Reporting(click.Command):
    """`blank` is the command's report when it got nowhere, so that a reader always finds the same keys."""

    def __init__(self, *args: Any, blank: JsonObject, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._blank = blank

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if not as_json:
                raise
            conclude(
                self._blank, as_json=True, outcome="failed", error=ErrorInfo("input", error.format_message())
            )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, RunError, KeyboardInterrupt) as error:
            failure = describe_failure(error)
        conclude(self._blank, as_json=ctx.params["as_json"], outcome="failed", error=failure)
