"""The lines that `locate_fault` has found suspicious."""

from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.workspace.files import Workspace

_MAX_SUSPECTS = 100


@dataclass(frozen=True)
class Suspect:
    path: str
    line: int
    score: float

    def strength(self, top: "Suspect") -> int:
        """From 1 to 3. Several bugs lower every score, so it is measured against the highest."""
        return 1 + (self.score >= 0.6 * top.score) + (self.score >= 0.9 * top.score)


def current_suspects(log: Log) -> list[Suspect]:
    """The latest that were found, most suspicious first, unless the files have changed since."""
    for event in reversed(log.events):
        if isinstance(event, ev.FilesChanged):
            break
        if (found := suspects_in(event, log.files)) is not None:
            return found
    return []


def suspects_in(event: ev.Event, files: Workspace) -> list[Suspect] | None:
    """None if the event is about something else. A loaded trace can hold any data."""
    data = event.result.data if isinstance(event, ev.ToolReturned) else None
    if not isinstance(listed := (data or {}).get("suspects"), list):
        return None
    found = []
    for each in listed[:_MAX_SUSPECTS]:
        match each:
            case {"path": str(path), "line": int(line), "score": int(score) | float(score)} if (
                path in files and 0 < line <= len(files[path]) and 0 < score <= 1
            ):
                found.append(Suspect(path, int(line), score))
    return sorted(found, key=lambda suspect: -suspect.score)
