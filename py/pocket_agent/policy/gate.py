"""Combines the user's rules with those of a guard, hides denied files, and writes the audit trail."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from pocket_agent.core.events import Decided, FileHashes
from pocket_agent.core.log import Log
from pocket_agent.core.messages import CallStatus
from pocket_agent.core.policy import BASIC_TOOLS, STRONGEST_FIRST, Action, Decision, Kind, Policy, Rule
from pocket_agent.core.ports import Verdict
from pocket_agent.core.tool import Call, Outcome, Tool
from pocket_agent.policy.redaction import mask_secrets, secrets_in
from pocket_agent.workspace.edits import Edit, digest
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import display_text


@dataclass(frozen=True)
class PolicyGate:
    log: Log
    reader: Tool
    """The tool that shows a file. A rule about it holds for every other way to learn what a file holds."""
    protect: Callable[[str, Edit | None], Decision | None]
    """A further deny or ask about a path, before its edit is known and after. `protect_tests` can lift it."""
    warn: Callable[[Sequence[Edit]], Iterable[str]]

    def decide(self, call: Call, edits: Sequence[Edit] = ()) -> Decision:
        tool, paths = call.tool, call.paths or ("",)
        if tool.only_edits:
            changed = dict.fromkeys(paths) | {edit.path: edit for edit in edits}
            return _strongest(self._editing_by(tool, path, edit) for path, edit in changed.items())
        policy = self._policy_for(tool)
        decisions = [
            *(policy.decide(tool.name, _kind_before_edits(tool), path) for path in paths),
            *map(self._reading, call.paths),
        ]
        decisions += _denials(policy.decide(tool.name, tool.kind, path) for path in paths)
        if edits:  # The call was approved before it ran, so only a deny that has come since still counts.
            decisions = [*(self._editing_by(tool, edit.path, edit) for edit in edits), *_denials(decisions)]
        return _strongest(decisions)

    def granted(self, call: Call, edits: Sequence[Edit]) -> bool:
        ungranted = (edit for edit in edits if edit.path not in self.log.policy.grants)
        return all(self._editing_by(call.tool, edit.path, edit).action == "allow" for edit in ungranted)

    def visible_files(self, call: Call) -> tuple[Workspace, int]:
        files, policy, tool = self.log.files, self.log.policy, call.tool
        if not policy.rules:
            return files, 0
        kind, scopes = _kind_before_edits(tool), () if tool.only_edits else call.paths or ("",)
        readers: list[tuple[str, Kind]] = [(self.reader.name, "read"), (tool.name, kind)]

        def answered(rule: Rule, path: str) -> bool:
            """To approve a call about a folder, or the whole project, is to answer the rule that asked."""
            about_running = not (rule.paths or kind == "read" or rule.covers(self.reader.name, "read", path))
            around = (each for each in scopes if about_running or not each or path.startswith(f"{each}/"))
            return rule.decision == "ask" and any(rule.covers(tool.name, kind, scope) for scope in around)

        def access(path: str) -> Action:
            remaining = replace(policy, rules=tuple(r for r in policy.rules if not answered(r, path)))
            return _strongest(remaining.decide(*reader, path) for reader in readers).action

        others = (path for path in files.real if path not in call.paths)
        closed = {path: action for path in others if (action := access(path)) != "allow"}
        if tool.names_only:  # A model must learn of a file before it can ask to read it.
            closed = {path: action for path, action in closed.items() if action == "deny"}
        return files.only(lambda path: path not in closed), list(closed.values()).count("ask")

    def unquotable_files(self, call: Call) -> list[str]:
        """Those that are denied, and those that a rule singles out to ask about, until they are approved."""
        if all(rule.decision != "ask" for rule in self.log.policy.rules) or self._reading("").action == "ask":
            return self.log.hidden_files
        visible, _ = self.visible_files(call)
        return [path for path in self.log.files.real if path not in visible and not self._may_read(path)]

    def redact(self, call: Call, outcome: Outcome, *, failed: bool = False) -> Outcome:
        files = self.log.files
        if call.tool.kind == "read" or not self.log.policy.rules:
            return outcome  # A tool that only reads was shown nothing that must be hidden.
        named = [path for path in call.paths if path in files]
        unread = [path for path in named if not self._may_read(path)]
        if failed and call.tool.only_edits and unread:  # A missed edit quotes its file.
            return Outcome(f"The edit does not apply. Read {unread[0]} first, which needs approval.")
        # What the call's own files hold too is no secret, and the model may have to copy it exactly.
        known = "\n".join(display_text(path, files[path]) for path in named if path not in unread)
        latest = outcome.check.tests if outcome.check else outcome.tests
        runs = [*self.log.test_runs, *([latest] if latest else [])]
        secrets = [each for each in secrets_in(files, self.unquotable_files(call), runs) if each not in known]
        text, data = mask_secrets([outcome.text, outcome.data], secrets)
        return replace(outcome, text=text, data=data)

    def audit(
        self, call: Call, decision: Decision, verdict: Verdict, status: CallStatus, edits: Sequence[Edit] = ()
    ) -> Decided:
        """`edits` are as they were proposed, and none has been applied yet."""
        files = self.log.files
        applied = verdict.amend(edits) if status == "ok" else ()
        after = {edit.path: edit.after for edit in applied}
        paths = [edit.path for edit in edits] or dict.fromkeys(filter(None, (*call.paths, decision.path)))
        hashes = (
            FileHashes(path, digest(files.get(path)), digest(after.get(path, files.get(path))))
            for path in paths
        )
        found = self.warn(applied or edits) if edits and self._guards_tests else ()
        return Decided(
            call.use,
            decision.action,
            decision.rule,
            by=verdict.by,
            allowed=status == "ok",
            status=status,
            note=verdict.note,
            files=tuple(hashes),
            is_edit=bool(edits),
            amended=applied not in ((), tuple(edits)),
            warnings=tuple(found),
            accepted=tuple(verdict.accepted) if status == "ok" else (),
            call_id=call.use.id,
        )

    def editing(
        self, tool: str, path: str, edit: Edit | None = None, *, adds_tests: bool = False
    ) -> Decision:
        decisions = [self.log.policy.decide(tool, "edit", path)]
        # Whether an edit applies tells what a file holds, and a move takes a file away from its rules.
        if (reading := self._reading(path)).action == "deny" or (edit and edit.after is None):
            decisions.append(reading)
        if self._guards_tests and not adds_tests and (protected := self.protect(path, edit)):
            decisions.append(protected)
        if adds_tests:  # It runs the new test, and shows the output.
            decisions.append(self.log.policy.decide(BASIC_TOOLS["run"], "run"))
        return _strongest(decisions)

    def _editing_by(self, tool: Tool, path: str, edit: Edit | None) -> Decision:
        decision = self.editing(tool.name, path, edit, adds_tests=tool.adds_tests and tool.only_edits)
        return (
            _strongest([decision, self.log.policy.decide("edit", "edit", path)])
            if tool.also_edits
            else decision
        )

    @property
    def _guards_tests(self) -> bool:
        return self.log.policy.protect_tests is not False

    def _policy_for(self, tool: Tool) -> Policy:
        """A run must be able to end, so only a rule that names that tool itself can deny it."""
        policy = self.log.policy
        if not tool.finishes:
            return policy

        def binds(rule: Rule) -> bool:
            return rule.tool == tool.name or (
                rule.decision != "deny" and rule.tool not in BASIC_TOOLS.values()
            )

        rules = (rule if binds(rule) else replace(rule, tool="") for rule in policy.rules)
        # The others stay, covering nothing, since rules go by their numbers.
        return replace(policy, rules=tuple(rules))

    def _reading(self, path: str) -> Decision:
        return self.log.policy.decide(self.reader.name, "read", path)

    def _may_read(self, path: str) -> bool:
        """Without asking, or because a reviewer has allowed it earlier in the run."""
        allowed = (event for event in self.log.events if isinstance(event, Decided) and event.allowed)
        read = (file.path for event in allowed if event.call.name == self.reader.name for file in event.files)
        action = self._reading(path).action
        return action == "allow" or (action == "ask" and path in read)


def _kind_before_edits(tool: Tool) -> Kind:
    """Until its edits are known, a tool that may edit is one that reads."""
    return "read" if tool.kind == "edit" else tool.kind


def _denials(decisions: Iterable[Decision]) -> list[Decision]:
    return [decision for decision in decisions if decision.action == "deny"]


def _strongest(decisions: Iterable[Decision]) -> Decision:
    return min(decisions, key=lambda decision: STRONGEST_FIRST.index(decision.action))
