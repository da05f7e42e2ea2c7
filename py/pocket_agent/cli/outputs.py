"""What a run leaves behind: its trace, its patch, and the changed folder."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pocket_agent.cli.files import check_outputs, is_stream, real_path, replace_file, rescue, write_output
from pocket_agent.cli.screen import Screen
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.native.writing import write_changes
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.patch import make_patch
from pocket_agent.projects.skipping import PEEK_BYTES, is_trace
from pocket_agent.traces.pieces import Recorder

_BEFORE_A_WAIT = ev.AgentStarted, ev.ModelReplied, ev.ReviewAsked, ev.ToolReturned, ev.RunEnded


@dataclass
class RunOutputs:
    imported: Imported
    trace: Path | None
    patch: Path | None
    write: bool
    _recorder: Recorder = field(default_factory=Recorder)
    _interim: Path | None = None
    """Holds the patch during a run that was given no file for it."""

    def check(self, source: str | None, policy: Path | None, resumed: Path | None) -> None:
        """Before the run, so that no work is done whose result has nowhere to go."""
        folder = self.imported.folder
        if self.write and folder is None:
            raise InputError("--write needs a project that is a folder. Take the changes with --patch.")
        inputs = {"the project": Path(source) if source and not folder else None, "the policy": policy}
        for path in filter(None, (self.trace, self.patch)):
            if folder and (name := _file_at_risk(folder, path)):
                inputs[f"the project's {name}"] = path
        check_outputs({"--trace": self.trace, "--patch": self.patch}, inputs)
        check_outputs({"--patch": self.patch}, {"the trace": resumed})

    def saver(self, log: Log, screen: Screen) -> Callable[[ev.Event], None]:
        """Saves wherever the run is about to wait, so that a process that is killed loses nothing."""
        saved = None

        def save(event: ev.Event) -> None:
            nonlocal saved
            if not isinstance(event, _BEFORE_A_WAIT):
                return
            try:
                if log.files is not saved:
                    saved = log.files
                    self._save_patch(log, screen)
                if self.trace and not is_stream(self.trace):
                    replace_file(self.trace, self._recorder.dump(log.events).encode())
            except OSError as error:
                screen.line(f"The run so far could not be saved: {error.strerror}.", "yellow")

        return save

    def _save_patch(self, log: Log, screen: Screen) -> None:
        if self.patch and not is_stream(self.patch):
            replace_file(self.patch, self._patch(log))
        elif self._interim or (log.files != self.imported.project.files and not log.project.demo):
            if not self._interim:
                with tempfile.NamedTemporaryFile(
                    prefix="pocket-agent-", suffix=".patch", delete=False
                ) as file:
                    self._interim = Path(file.name)
                screen.line(f"    Until the run ends, its edits are saved in {self._interim}", "dim")
            replace_file(self._interim, self._patch(log))

    def keep(self, log: Log, *, interrupted: bool) -> tuple[list[str], list[str]]:
        """What was done and what failed, as sentences. One failure does not hold up the rest."""
        done, failed = [], []
        steps: list[Callable[[], str]] = [
            lambda: self._keep_trace(log),
            lambda: self._keep_patch(log),
            lambda: self._keep_changes(log, interrupted),
        ]
        for step in steps:
            try:
                done.append(step())
            except InputError as error:
                failed.append(str(error))
        if self._interim:
            self._interim.unlink(missing_ok=True)
        return list(filter(None, done)), failed

    def _keep_trace(self, log: Log) -> str:
        if not self.trace:
            return ""
        write_output(self.trace, self._recorder.dump(log.events).encode())
        return f"Wrote the trace to {self.trace}"

    def _keep_patch(self, log: Log) -> str:
        if not self.patch:
            return ""
        write_output(self.patch, patch := self._patch(log))
        return f"Wrote {'the patch' if patch else 'an empty patch'} to {self.patch}"

    def _keep_changes(self, log: Log, interrupted: bool) -> str:
        if log.files == self.imported.project.files:
            return ""
        if not self.write:
            return (
                ""
                if self.patch or log.project.demo
                else f"Your files are unchanged. {self._fallback_patch(log)}"
            )
        if interrupted:
            return f"The run was stopped, so your files are unchanged. {self._fallback_patch(log)}"
        try:
            return f"Changed in {self.imported.folder}: {', '.join(write_changes(self.imported, log.files))}"
        except InputError as error:
            raise InputError(f"{error} {self._fallback_patch(log)}") from None

    def _fallback_patch(self, log: Log) -> str:
        if self.patch:
            return f"The patch is in {self.patch}"
        return f"The edits are kept as a patch. {rescue(self._patch(log), '.patch')}"

    def _patch(self, log: Log) -> bytes:
        return make_patch(self.imported.project.files, log.files)


def _file_at_risk(folder: Path, output: Path) -> str:
    """Any file in the folder counts, whether it was imported or not, unless an earlier run wrote it."""
    target = real_path(output)
    if not (target.is_relative_to(folder) and os.access(target, os.F_OK) and target.is_file()):
        return ""
    with contextlib.suppress(OSError), target.open("rb") as file:
        start = file.read(PEEK_BYTES)
        if not start or start.startswith(b"diff --git ") or is_trace(start):
            return ""
    return target.relative_to(folder).as_posix()
