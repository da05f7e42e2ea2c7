"""Takes the files that the policy hides out of a run that is exported, and puts them back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolResult
from pocket_agent.json_text import transform
from pocket_agent.policy.redaction import (
    mask_secrets,
    may_quote,
    secrets_in,
    secrets_in_names,
    withheld,
    words_only_in,
)
from pocket_agent.workspace.edits import Edit, digest
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import TestRun


def exported(log: Log, since: int = 0) -> Sequence[ev.Event]:
    """Without what the hidden files hold, what could quote them, or their hashes, which confirm a guess."""
    if not any(rule.decision == "deny" for rule in log.policy.rules):
        return log.events[since:]
    start, files = log.start, _every_file(log)
    if not (hidden := [path for path in files if log.policy.hides(path)]):
        return log.events[since:]
    first_policy, runs = start.policy.within(start.project), log.test_runs
    late = [path for path in hidden if not first_policy.hides(path)]
    once_shown = [*secrets_in(files, late), *sorted(words_only_in(files, late), key=len, reverse=True)]
    words = secrets_in_names(files, hidden, runs)
    names = {result.name for run in runs for result in run.results} if words else set()

    def hide(value: object) -> object:
        match value:
            case TestRun() if may_quote(value, hidden):
                return withheld(value, files)
            case ToolResult(content=content, data=data) if once_shown:
                return replace(
                    value, content=mask_secrets(content, once_shown), data=mask_secrets(data, once_shown)
                )
            case ev.MessageSent("opening" | "instructions", text) if once_shown:
                return replace(value, text=mask_secrets(text, once_shown))
            case str() if value in names:  # Numbered, so that tests stay apart.
                path, colons, test = value.partition("::")
                for number, word in sorted(enumerate(words, 1), key=lambda each: -len(each[1])):
                    test = test.replace(word, f"hidden{number}")
                return path + colons + test
        return value

    left_out = tuple(dict.fromkeys((*start.project.left_out, *hidden)))
    return _with_contents(transform(log.events[since:], hide), dict.fromkeys(hidden, b""), left_out)


def restored(log: Log, files: Mapping[str, bytes]) -> Log:
    """A trace may be a stranger's, so it is given only files that its own policy goes on hiding."""
    left_out = log.start.project.left_out
    found = {path: files[path] for path in left_out if path in files and log.policy.hides(path)}
    if not found:
        return log
    events = _with_contents(log.events, found, tuple(path for path in left_out if path not in found))
    return Log(events, log.custom_tools.values())


def _every_file(log: Log) -> Workspace:
    """Those that have been deleted or emptied too."""
    edits = [edit for event in log.events if isinstance(event, ev.FilesChanged) for edit in event.edits]
    versions = log.start.opened, log.start.project.files, log.files
    items = [(edit.path, edit.after) for edit in edits]
    items += [item for files in versions if files for item in files.real.items()]
    return Workspace({path: data for path, data in items if data})


def _with_contents(
    events: Sequence[ev.Event], contents: Mapping[str, bytes], left_out: tuple[str, ...]
) -> list[ev.Event]:
    """Each of these files has this content, in every version."""

    def filled(files: Workspace) -> Workspace:
        return files.overlaid(Workspace({path: data for path, data in contents.items() if path in files}))

    def put(value: object) -> object:
        match value:
            case ev.RunStarted(project, opened=opened):
                project = replace(project, files=filled(project.files), left_out=left_out)
                return replace(value, project=project, opened=opened and filled(opened))
            case Edit(path, before, after) if path in contents:
                return Edit(path, *(None if side is None else contents[path] for side in (before, after)))
            case ev.FileHashes(path, before, after) if path in contents:
                return ev.FileHashes(path, *(side and digest(contents[path]) for side in (before, after)))
        return value

    return transform(list(events), put)
