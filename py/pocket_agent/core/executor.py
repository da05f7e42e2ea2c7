"""One tool call: validate, policy, prepare, review, apply. A failure at any stage is a tool result."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pocket_agent.core import events as ev
from pocket_agent.core.bounds import clip
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolResult, ToolUse
from pocket_agent.core.policy import Decision
from pocket_agent.core.ports import Reviewer, Runner
from pocket_agent.core.review import Review, Verdict
from pocket_agent.core.tool import Change, Context, Tool
from pocket_agent.errors import ToolError
from pocket_agent.policy.audit import audit
from pocket_agent.policy.gate import decide, redact, screen_error, visible_files
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace, normalise

STOPPED_IN_REVIEW = "The run was stopped before an answer came."

_ROOT = Decision("deny", "built in: paths stay inside the project")


@dataclass(frozen=True)
class Executor:
    log: Log
    tools: Mapping[str, Tool]
    runner: Runner
    reviewer: Reviewer

    async def answer(self, call: ToolUse) -> None:
        began = time.monotonic()
        try:
            result = ToolResult(call.id, clip(await self._carry_out(call)))
        except ToolError as error:
            result = ToolResult(call.id, clip(str(error)), is_error=True)
        self.log.append(ev.ToolReturned(result, time.monotonic() - began))

    async def _carry_out(self, call: ToolUse) -> str:
        tool = self._tool_for(call)
        arguments = tool.arguments_of(call)
        path = ""
        if "path" in arguments:
            path = arguments["path"] = self._inside_root(call, arguments["path"])
        decision = self._unless_denied(call, tool, path)
        if tool.kind != "edit":
            verdict = await self._review(call, tool, path, decision)
            self.log.append(audit(self.log, call, decision, verdict, path))
        files = self.log.files
        try:
            context = Context(self.log, self.runner, visible_files(self.log, tool, path))
            outcome = await tool.handler(context, **arguments)
        except ToolError as error:
            if tool.kind == "edit":
                self._refuse(call, decision, path, f"Could not be prepared: {error}")
            raise ToolError(screen_error(self.log, tool, path, str(error))) from None
        if isinstance(outcome, Change):
            return await self._apply(call, tool, outcome, files)
        return redact(self.log, outcome) if tool.kind == "run" else outcome

    async def _apply(self, call: ToolUse, tool: Tool, change: Change, prepared_on: Workspace) -> str:
        edit = change.edit
        decision = self._unless_denied(call, tool, edit.path, edit)
        verdict = await self._review(call, tool, edit.path, decision, edit)
        if self.log.files.get(edit.path) != edit.before:
            problem = f"{edit.path} changed while this edit waited. Read it again."
            self._refuse(call, decision, edit.path, problem)
            raise ToolError(problem)
        report = redact(self.log, change.report)
        if verdict.amended not in (None, edit.after):
            edit = replace(edit, after=verdict.amended)
            report = "\n".join(["The reviewer amended your edit. This is what was applied:", *edit.diff()])
        as_tested = edit == change.edit and self.log.files is prepared_on
        self.log.append(audit(self.log, call, decision, verdict, edit.path, change.edit, edit))
        self.log.append(ev.FileChanged(edit, "new_test" if tool.adds_tests else "edit"))
        if change.tests and as_tested:
            self.log.append(ev.TestsRan(change.tests))
        if verdict.always:
            self.log.append(ev.PolicyChanged(self.log.policy.granting(edit.path)))
        return f"{report}\nNote from the reviewer: {verdict.note}" if verdict.note else report

    async def _review(
        self, call: ToolUse, tool: Tool, path: str, decision: Decision, edit: Edit | None = None
    ) -> Verdict:
        """The approval that lets the call go on. A rejection is raised, as the model's tool error."""
        if decision.action == "allow":
            return Verdict(approved=True, by="policy")
        if edit and path in self.log.policy.grants:
            return Verdict(approved=True, by="grant")
        review = Review(call, decision.rule, edit)
        self.log.append(ev.ReviewAsked(review))
        try:
            verdict = await self.reviewer.review(review)
        except asyncio.CancelledError:
            self._refuse(call, decision, path, STOPPED_IN_REVIEW)
            raise
        verdict = replace(verdict, note=verdict.note.strip())
        if not verdict.approved:
            self.log.append(audit(self.log, call, decision, verdict, path, edit))
            rejection = f"{'Edit' if edit else 'Call'} rejected by reviewer"
            raise ToolError(f"{rejection}: {verdict.note}" if verdict.note else rejection)
        self._unless_denied(call, tool, path, edit)  # The rules can change while a review waits.
        return verdict

    def _tool_for(self, call: ToolUse) -> Tool:
        offered = [spec.name for spec in self.log.start.tools if spec.name in self.tools]
        if call.name not in offered:
            raise ToolError(f"There is no tool called {call.name[:80]!r}. Use one of: {', '.join(offered)}.")
        return self.tools[call.name]

    def _inside_root(self, call: ToolUse, path: str) -> str:
        try:
            return normalise(path)
        except ToolError as error:
            self._refuse(call, _ROOT, "", str(error))
            raise

    def _unless_denied(self, call: ToolUse, tool: Tool, path: str, edit: Edit | None = None) -> Decision:
        decision = decide(self.log, tool, path, edit)
        if decision.action == "deny":
            self._refuse(call, decision, path)
            what = f"{call.name} on {path}" if path else call.name
            raise ToolError(f"The policy denies {what} ({decision.rule}). Find another way, or call finish.")
        return decision

    def _refuse(self, call: ToolUse, decision: Decision, path: str, note: str = "") -> None:
        verdict = Verdict(approved=False, note=note.partition("\n")[0][:300], by="policy")
        self.log.append(audit(self.log, call, decision, verdict, path))
