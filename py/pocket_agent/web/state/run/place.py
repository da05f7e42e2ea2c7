"""Which file is being read, and where in it."""

from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.languages import LANGUAGES
from pocket_agent.web.state.run.suspects import suspects_in
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace


@dataclass(frozen=True, eq=False)
class Place:
    """Compared by identity, so that the viewer scrolls to a new one even if it equals the last."""

    path: str
    line: int = 0
    edit: Edit | None = None
    """What has just been applied here."""


def place_of(event: ev.Event, files: Workspace) -> Place | None:
    """Where the agent is working, if this event says."""
    places = []
    match event:
        case ev.Decided(call, allowed=True, is_edit=False):
            line = call.arguments.get("start_line")
            places = [Place(file.path, max(line, 0) if isinstance(line, int) else 0) for file in event.files]
        case ev.ReviewAsked(review):
            places = [Place(edit.path) for edit in review.edits]
        case ev.FilesChanged(edits):
            places = [Place(edit.path, edit=edit) for edit in edits]
        case ev.ToolReturned():
            places = [Place(each.path, each.line) for each in suspects_in(event, files) or ()]
    return next((place for place in places if place.path in files), None)


def first_place(files: Workspace) -> Place:
    """Source code makes a better first sight than a licence or a test."""

    def rank(path: str) -> tuple[bool, bool, bool]:
        is_source = any(path.endswith(language.source_endings) for language in LANGUAGES.values())
        is_test = any(each.is_test_file(path) for each in LANGUAGES.values())
        return not is_source, is_test or "__" in path, not path.startswith("src/")

    return Place(min(files, key=rank, default=""))
