"""Reviewers that need no person."""

from dataclasses import dataclass

from pocket_agent.core.ports import Review, Reviewer, Verdict


class AutoApprove:
    """A reviewer who approves whatever is asked. What the policy denies is never asked."""

    async def review(self, review: Review) -> Verdict:
        return Verdict(approved=True, by="auto-approve")


@dataclass(frozen=True)
class FileByFile:
    """Asks once for each file, since a reviewer may read only `review.edit`."""

    reviewer: Reviewer

    async def review(self, review: Review) -> Verdict:
        if len(review.edits) <= 1 or getattr(self.reviewer, "whole_changes", False) is True:
            return await self.reviewer.review(review)
        notes: list[str] = []
        amended: dict[str, bytes] = {}
        granted: list[str] = []
        for edit in review.edits:
            verdict = await self.reviewer.review(Review(review.call, review.rule, edit))
            if not verdict.approved:
                return verdict
            notes.append(verdict.note.strip())
            amended |= {each.path: each.after for each in verdict.amend([edit]) if each.after is not None}
            granted += verdict.grants([edit])
        return Verdict(
            True, "\n".join(filter(None, dict.fromkeys(notes))), amended, tuple(granted), verdict.by
        )
