"""What Hand in saves: the changes to the exercise, who made them, and the runs."""

import contextlib
from collections.abc import Iterator, Sequence

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.projects.hand_in import MAX_RUN_BYTES, SUFFIX, HandIn, dump_hand_in, fingerprints
from pocket_agent.solver.model import SolverModel
from pocket_agent.traces.file import dump_trace
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.sharing import without_secrets
from pocket_agent.web.state.run.learner import Learner
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.saved.records import list_saved
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import listed, plural

STUDENT = "student"
"""In the browser's storage."""
_BY_HAND = "by hand"


async def hand_in(page: PageState, name: str) -> None:
    if not (name := " ".join(name.split())):
        raise InputError("Type your name, so that your teacher knows whose work this is.")
    async with page.action("project"):
        log, downloads, exercise = page.log, Downloads(page), page.project.name
        original, (files, _) = page.shown_original, await without_secrets(page)
        edits = log.files.changes_since(original)
        withheld = [edit.path for edit in edits if edit.after is not None and edit.path not in files]
        edits = [edit for edit in edits if edit.path not in withheld]
        runs, traces = await _runs(page), list[str]()
        for run in runs:
            if sum(map(len, (*traces, trace := dump_trace(downloads.to_export(run))))) <= MAX_RUN_BYTES:
                traces.insert(0, trace)
        steps = [edit for change in page.project.undo(log) for edit in change.edits]
        changes, opened = {edit.path: edit.after for edit in edits}, original.only(files.__contains__)
        document = HandIn(name, exercise, fingerprints(opened), changes, _made_by(edits, steps, runs), traces)
        saved_as = downloads.save(f"{name[:40]}-{exercise}", SUFFIX, dump_hand_in(document))
        page.browser.storage.set(STUDENT, name)
        holds = f"your changes to {listed(list(changes))}" if changes else "no changes"
        text = f"Send {saved_as} to your teacher. It is from {name}, with {holds}"
        text += f" and {plural(len(traces), 'run')}." if traces else "."
        text += f" It leaves out {listed(withheld)}, which may be secret." if withheld else ""
        text += f" There was no room for {plural(len(runs) - len(traces), 'run')}." * (
            len(runs) > len(traces)
        )
        page.notices.show(
            text, Offer("Change the name", "hand_in", "anew"), visible_while=page.while_unchanged()
        )


async def _runs(page: PageState) -> list[Log]:
    """The newest first. One that cannot be read must not keep anyone from handing in."""
    await all_saved(page.notices)
    logs = [page.log]
    with contextlib.suppress(InputError):
        for run in (run for each in await list_saved(page.browser) for run in each.runs):
            if run.project == page.saving.id and run.id != page.session.saving.id:
                with contextlib.suppress(InputError):
                    logs.append((await RunAutosave.restore(run.id, page.browser, page.notices)).log)
    return [log for log in logs if log.agent]


def _made_by(changes: Sequence[Edit], steps: Sequence[Edit], runs: Sequence[Log]) -> list[str]:
    """Follows each changed file back through the steps of Undo, until it is as it was handed out."""
    authors = {(edit.path, edit.after): who for log in runs for edit, who in _by_agents(log)}
    given, found = {edit.path: edit.before for edit in changes}, list[str]()
    for edit in reversed((*changes, *steps)):
        if edit.path in given:
            found += authors.get((edit.path, edit.after), [_BY_HAND])
            if edit.before == given[edit.path]:
                del given[edit.path]
    return list(dict.fromkeys(reversed(found)))


def _by_agents(log: Log) -> Iterator[tuple[Edit, list[str]]]:
    agent, is_amended = "", False
    for event in log.events:
        match event:
            case ev.AgentStarted(model):
                agent = {Learner.name: _BY_HAND, SolverModel.name: "the Solver"}.get(
                    model, f"a model: {model}"
                )
            case ev.Decided():
                is_amended = event.amended
            case ev.FilesChanged(edits, "edit" | "new_test"):
                yield from ((edit, [_BY_HAND] * is_amended + [agent]) for edit in edits)
