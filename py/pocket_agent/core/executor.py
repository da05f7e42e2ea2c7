"""One tool call, in five phases. A failure in any of them is the call's result, and the run goes on."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import CallStatus, ToolResult, ToolUse
from pocket_agent.core.policy import Decision
from pocket_agent.core.ports import Review, Reviewer, Verdict
from pocket_agent.core.tool import Call, Outcome, Tool
from pocket_agent.errors import SandboxError, ToolError
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import clip

RESULT_LIMIT = 20_000
"""Characters. The built-in tools stay below it by themselves, and say how to get the rest."""

_OUTSIDE = Decision("deny", "built in: paths stay inside the project")


class Gate(Protocol):
    """The policy's port. Rules, protected tests, redaction and the audit trail are all behind it."""

    def decide(self, call: Call, edits: Sequence[Edit] = ()) -> Decision:
        """Before the tool runs, or once its edits are known."""

    def granted(self, call: Call, edits: Sequence[Edit]) -> bool:
        """Whether the user has approved all future edits to these files."""

    def redact(self, call: Call, outcome: Outcome, *, failed: bool = False) -> Outcome:
        """The outcome, with the contents of denied files blanked out."""

    def audit(
        self, call: Call, decision: Decision, verdict: Verdict, status: CallStatus, edits: Sequence[Edit] = ()
    ) -> ev.Decided: ...


class Refusal(ToolError):
    def __init__(self, status: CallStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Executor:
    log: Log
    tools: Mapping[str, Tool]
    reviewer: Reviewer
    gate: Gate
    context_for: Callable[[Call], AbstractContextManager[object]]

    async def answer(self, use: ToolUse) -> ToolResult:
        began = time.monotonic()
        try:
            result = await self.execute(use)
        except ToolError as error:
            status = error.status if isinstance(error, Refusal) else "error"
            result = ToolResult(use.id, str(error), status=status)
        result = replace(result, content=clip(result.content, RESULT_LIMIT))
        return self.log.append(ev.ToolReturned(result, time.monotonic() - began, call_id=use.id)).result

    async def execute(self, use: ToolUse) -> ToolResult:
        call = self.validate(use)
        await self.authorise(call)
        outcome = await self.run(call)
        outcome, verdict = await self.review(call, outcome)
        return self.commit(call, outcome, verdict)

    def validate(self, use: ToolUse) -> Call:
        """The tool exists, the arguments fit it, and its paths are inside the project."""
        if use.name not in self.tools:
            offered = ", ".join(self.tools)
            raise ToolError(f"There is no tool called {use.name[:80]!r}. Use one of: {offered}.")
        tool = self.tools[use.name]
        call = Call(use, tool, tool.parse(use))
        places = list(tool.path_arguments(call.arguments))
        try:
            for container, key in places:
                container[key] = self.log.files.locate(container[key])
        except ToolError as error:
            self._audit_refusal(call, _OUTSIDE, "denied", str(error))
            raise Refusal("denied", str(error)) from None
        return replace(call, paths=tuple(dict.fromkeys(container[key] for container, key in places)))

    async def authorise(self, call: Call) -> None:
        """The policy lets the tool run, if need be after asking the reviewer."""
        if call.tool.only_edits:
            self._decide(call)  # Any question can wait until there is a diff to show.
        else:
            await self._approve(call)

    async def run(self, call: Call) -> Outcome:
        """The tool does its work, on a view of the project that it cannot change."""
        before = self.log.files
        try:
            with self.context_for(call) as context:
                outcome = await call.tool.run(context, call.arguments)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            stopped = isinstance(error, asyncio.CancelledError) and task and task.cancelling()
            if stopped or isinstance(error, SandboxError):
                raise
            raise self._failure(call, error) from None
        if self.log.files is not before and (outcome.tests or outcome.check):
            # The user edited a file while the tests ran, so the results are stale.
            if not outcome.edits:
                return await self.run(call)
            outcome = replace(outcome, tests=None)
        if links := self.log.files.links:  # The review and the log name the file that really changes.
            real = tuple(replace(edit, path=links.resolve(edit.path)) for edit in outcome.edits)
            outcome = replace(outcome, edits=real)
        return self.gate.redact(call, outcome)

    async def review(self, call: Call, outcome: Outcome) -> tuple[Outcome, Verdict | None]:
        """Edits are approved as one, whatever kind of tool made them. The reviewer may amend them."""
        if not outcome.edits:
            return outcome, None
        before = self.log.files
        verdict = await self._approve(call, outcome.edits)
        if (edits := verdict.amend(outcome.edits)) != outcome.edits:
            outcome = _amended(outcome, edits)
        if self.log.files is not before:
            outcome = replace(outcome, tests=None)
        if verdict.note:
            outcome = replace(outcome, text=f"{outcome.text}\nNote from the reviewer: {verdict.note}")
        return outcome, verdict

    def commit(self, call: Call, outcome: Outcome, verdict: Verdict | None) -> ToolResult:
        """The only place where a call changes the files, or what is known of the tests."""
        log, call_id = self.log, call.use.id
        if outcome.edits:
            cause: Literal["new_test", "edit"] = "new_test" if call.tool.adds_tests else "edit"
            log.append(ev.FilesChanged(tuple(outcome.edits), cause, call_id=call_id))
        if outcome.tests:
            log.append(ev.TestsRan(outcome.tests, outcome.selection, call_id=call_id))
        if outcome.check and call.tool.finishes:
            log.append(replace(outcome.check, call_id=call_id))
        if verdict and verdict.always:
            paths = (edit.path for edit in outcome.edits)
            log.append(ev.PolicyChanged(log.policy.granting(*paths), call_id=call_id))
        return ToolResult(call_id, outcome.text, data=outcome.data)

    def _failure(self, call: Call, error: BaseException) -> ToolError:
        text = str(error)
        if not isinstance(error, ToolError):
            logging.getLogger(__name__).info("The tool %s failed.", call.tool.name, exc_info=error)
            text = f"{call.tool.name} failed with {type(error).__name__}: {error}"
        if call.tool.only_edits:
            self._audit_refusal(call, self.gate.decide(call), "error", f"Could not be prepared: {text}")
        return ToolError(self.gate.redact(call, Outcome(text), failed=True).text)

    async def _approve(self, call: Call, edits: Sequence[Edit] = ()) -> Verdict:
        """Get approval and record it in the audit trail. A refusal is recorded too, and raised."""
        decision = self._decide(call, edits)
        self._check_applies(call, decision, edits)
        if decision.action == "allow":
            verdict = Verdict(approved=True, by="policy")
        elif edits and self.gate.granted(call, edits):
            verdict = Verdict(approved=True, by="grant")
        else:
            verdict = await self._ask(call, decision, edits)
            # The rules and the files can change while a review waits.
            self._decide(call, edits)
            self._check_applies(call, decision, verdict.amend(edits))
        self.log.append(self.gate.audit(call, decision, verdict, "ok", edits))
        return verdict

    async def _ask(self, call: Call, decision: Decision, edits: Sequence[Edit]) -> Verdict:
        review = Review(call.use, decision.rule, tuple(edits))
        self.log.append(ev.ReviewAsked(review, call_id=call.use.id))
        try:
            verdict = await self.reviewer.review(review)
        except asyncio.CancelledError:
            self._audit_refusal(call, decision, "interrupted", "The run was stopped before an answer came.")
            raise
        verdict = replace(verdict, note=verdict.note.strip())
        if not verdict.approved:
            self.log.append(self.gate.audit(call, decision, verdict, "rejected", edits))
            rejection = f"{'Edit' if edits else 'Call'} rejected by reviewer"
            raise Refusal("rejected", f"{rejection}: {verdict.note}" if verdict.note else rejection)
        return verdict

    def _decide(self, call: Call, edits: Sequence[Edit] = ()) -> Decision:
        decision = self.gate.decide(call, edits)
        if decision.action == "deny":
            self._audit_refusal(call, decision, "denied")
            what = f"{call.tool.name} on {decision.path}" if decision.path else call.tool.name
            advice = "" if call.tool.finishes else " Do what you can without it, or finish and say so."
            raise Refusal("denied", f"The policy denies {what} ({decision.rule}).{advice}")
        return decision

    def _check_applies(self, call: Call, decision: Decision, edits: Sequence[Edit]) -> None:
        try:
            for edit in edits:
                if edit.before is None and self.log.files.locate(edit.path) in self.log.files:
                    raise ToolError(f"{edit.path} exists already. Read it first, or choose another path.")
                if edit.before is None:
                    self.log.start.project.check_not_skipped(edit.path)
                if self.log.files.get(edit.path) != edit.before:
                    raise ToolError(f"{edit.path} changed while this edit waited. Read it again.")
            self.log.files.apply(*edits)
        except ToolError as error:
            self._audit_refusal(call, decision, "error", str(error))
            raise

    def _audit_refusal(self, call: Call, decision: Decision, status: CallStatus, note: str = "") -> None:
        verdict = Verdict(approved=False, note=note.partition("\n")[0][:300], by="policy")
        self.log.append(self.gate.audit(call, decision, verdict, status))


def _amended(outcome: Outcome, edits: tuple[Edit, ...]) -> Outcome:
    """The tool's text describes edits that were not applied, so the real diff replaces it."""
    lines = ["The reviewer amended your edit. This is what was applied:"]
    for edit in edits:
        lines += [edit.path, *edit.diff()] if len(edits) > 1 else edit.diff()
    paths = [edit.path for edit in edits if edit not in outcome.edits]
    text = clip("\n".join(lines), RESULT_LIMIT - 2000, "Read the files to see the rest.")
    return Outcome(text, edits, data={"amended": paths})
