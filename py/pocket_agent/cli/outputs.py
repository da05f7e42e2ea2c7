"""What a run leaves behind: its trace, its patch, and the changed folder.

One rule holds throughout: the last copy of someone's edits is never replaced by less.
"""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from pocket_agent.cli.files import OutputFile, check_outputs, files_at_risk, is_stream
from pocket_agent.cli.screen import Screen
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.native.writing import write_changes
from pocket_agent.projects.importing import Imported
from pocket_agent.projects.patch import IN_A_SUBFOLDER, make_patch
from pocket_agent.projects.skipping import is_trace
from pocket_agent.traces.hiding import exported
from pocket_agent.traces.pieces import Recorder
from pocket_agent.verdict.protection import given_layout
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.text import listed

_BEFORE_A_WAIT = ev.AgentStarted, ev.ModelReplied, ev.ReviewAsked, ev.ToolReturned, ev.RunEnded


class RunOutputs:
    def __init__(
        self,
        imported: Imported,
        screen: Screen,
        trace: Path | None,
        patch: Path | None,
        import_again: Callable[[], Imported] | None = None,
    ) -> None:
        """`import_again` is given for `--write`, which must know what the folder holds by the end."""
        self._imported, self._screen, self._import_again = imported, screen, import_again
        self._trace, self._patch = (
            OutputFile(path, screen.line) if path else None for path in (trace, patch)
        )
        self._spare: OutputFile | None = None
        """A temporary file for the edits, if no other has them."""
        self._recorder, self._is_written = Recorder(), False

    def check(self, source: str | None, policy: Path | None, resumed: Path | None) -> None:
        """Before the run, so that no work is done whose result has nowhere to go."""
        folder = self._imported.folder
        trace, patch = (file.path if file else None for file in (self._trace, self._patch))
        if self._import_again and folder is None:
            raise InputError("--write needs a project that is a folder. Take the changes with --patch.")
        at_risk = files_at_risk(folder or Path(source), (trace, patch), _is_earlier_output) if source else {}
        check_outputs({"--trace": trace, "--patch": patch}, {"the policy": policy, **at_risk})
        check_outputs({"--patch": patch}, {"the trace": resumed})

    def saver(self, log: Log) -> Callable[[ev.Event], None]:
        """Saves wherever the run is about to wait, so that a process that is killed loses nothing."""
        saved = None

        def save(event: ev.Event) -> None:
            nonlocal saved
            if not isinstance(event, _BEFORE_A_WAIT):
                return
            try:
                if log.files is not saved:
                    self._save_patch(log)
                    saved = log.files
                if self._trace and not is_stream(self._trace.path) and self._replaces_trace(log):
                    self._trace.save(self._trace_of(log))
            except OSError as error:
                self._screen.line(f"The run so far could not be saved: {error.strerror}.", "yellow")

        return save

    def keep(self, log: Log) -> tuple[list[str], list[str]]:
        """What was done and what failed, as sentences. One failure does not hold up the rest."""
        done, failed = [], []
        for step in self._keep_trace, self._keep_changes, self._keep_patch:
            try:
                done += step(log)
            except InputError as error:
                failed.append(str(error))
        return done, failed

    def how_to_apply(self, patch: Path | str) -> str:
        folder, prefix = self._imported.folder, self._imported.git_prefix.removesuffix("/")
        command = shlex.join(["git", "apply", *([f"--directory={prefix}"] if prefix else []), str(patch)])
        if folder:
            return f"To apply it, run this in {folder}: {command}"
        return f"To apply it, run `{command}` in the project's folder. {IN_A_SUBFOLDER}"

    def _save_patch(self, log: Log) -> None:
        if self._patch and not is_stream(self._patch.path):
            if self._replaces_patch(log):
                self._patch.save(self._patch_of(log))
        elif self._spare or (self._has_edits(log) and not log.project.demo):
            if not self._spare:
                where = self._spare_file().path
                self._screen.line(f"    Until the run ends, its edits are saved in {where}", "dim")
            self._spare_file().save(self._patch_of(log))

    def _replaces_trace(self, log: Log) -> bool:
        return bool(self._trace and (log.steps or not self._trace.is_earlier))

    def _replaces_patch(self, log: Log) -> bool:
        """That nothing has to change is a result too, once the run has finished."""
        return bool(self._patch and (self._has_edits(log) or log.is_finished or not self._patch.is_earlier))

    def _keep_trace(self, log: Log) -> list[str]:
        if not self._trace:
            return []
        if not self._replaces_trace(log):
            return [f"This run took no step, so {self._trace.path} still holds the earlier one."]
        self._trace.save_or_rescue(self._trace_of(log))
        return [f"Wrote the trace to {self._trace.path}"]

    def _keep_changes(self, log: Log) -> list[str]:
        if not (self._import_again and self._has_edits(log)):
            return []
        if why := _why_not_written(log):
            return [f"{why}, so your files are unchanged."]
        if stale := _changed_on_disk(log, self._import_again):
            raise InputError(
                f"Nothing was written: {listed(stale)} changed on disk during the run, so the verdict is "
                f"not about the folder as it is now. Run again, or apply the patch and run the tests."
            )
        changed = write_changes(self._imported, log.files)
        self._is_written = True
        return [f"Changed in {self._imported.folder}: {', '.join(changed)}"]

    def _keep_patch(self, log: Log) -> list[str]:
        is_due = self._has_edits(log) and not (self._is_written or log.project.demo)
        if not self._patch and is_due:
            return self._keep_spare(log)
        said = self._keep_named_patch(self._patch, log, is_due=is_due) if self._patch else []
        if self._spare:
            self._spare.path.unlink(missing_ok=True)
        return said

    def _keep_named_patch(self, file: OutputFile, log: Log, *, is_due: bool) -> list[str]:
        if not self._replaces_patch(log):
            return [f"This run made no edit, so {file.path} still holds the earlier patch."]
        file.save_or_rescue(patch := self._patch_of(log))
        said = f"Wrote {'the patch' if patch else 'an empty patch'} to {file.path}"
        return (
            [said, self.how_to_apply(file.path.absolute())] if is_due and not is_stream(file.path) else [said]
        )

    def _keep_spare(self, log: Log) -> list[str]:
        try:
            (file := self._spare_file()).save(self._patch_of(log))
        except OSError as error:
            earlier = self._spare.what_is_saved if self._spare else ""
            raise InputError(f"The last edits could not be saved: {error.strerror}. {earlier}") from None
        lead = "" if self._import_again else "Your files are unchanged. "
        return [f"{lead}The edits are kept as a patch in {file.path}", self.how_to_apply(file.path)]

    def _spare_file(self) -> OutputFile:
        if not self._spare:
            with tempfile.NamedTemporaryFile(prefix="pocket-agent-", suffix=".patch", delete=False) as file:
                self._spare = OutputFile(Path(file.name), self._screen.line)
        return self._spare

    def _has_edits(self, log: Log) -> bool:
        return log.files != self._imported.project.files

    def _patch_of(self, log: Log) -> bytes:
        return make_patch(self._imported.project.files, log.files)

    def _trace_of(self, log: Log) -> bytes:
        return self._recorder.dump(exported(log, since=len(self._recorder.dumped))).encode()


def _why_not_written(log: Log) -> str:
    summary = summarise(log)
    if summary.status == "stopped":
        return "The run was stopped"
    edits = (each for each in log.events if isinstance(each, ev.Decided) and each.is_edit and each.allowed)
    if summary.verified or all(edit.by == "person" for edit in edits):
        return ""
    return "The run is not verified, and you did not approve each of its edits"


def _changed_on_disk(log: Log, import_again: Callable[[], Imported]) -> list[str]:
    """The files that the tests read, or would now, and that are no longer as they were imported."""
    try:
        edits = import_again().project.files.changes_since(log.start.project.files)
    except InputError as error:
        raise InputError(
            f"Nothing was written, since the folder has changed during the run. {error}"
        ) from None
    layout, read = given_layout(log), log.tests.read if log.tests else None

    def matters(path: str) -> bool:
        role, is_code = layout.role(path), layout.is_code(path)
        return role == "settings" or (is_code and (role == "tests" or read is None)) or path in (read or ())

    return [edit.path for edit in edits if matters(edit.path)]


def _is_earlier_output(start: bytes) -> bool:
    return start.startswith(b"diff --git ") or is_trace(start)
