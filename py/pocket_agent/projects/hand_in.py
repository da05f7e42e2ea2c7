"""A student's answer to an exercise, as one JSON file. docs/teachers.md gives the format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.errors import InputError
from pocket_agent.projects.documents import field, file_fields, files_in, heading, read_document, texts
from pocket_agent.projects.skipping import printable
from pocket_agent.workspace.edits import digest
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import with_lf

KIND, SUFFIX = "hand-in", ".hand-in.json"
MAX_NAME_LENGTH = 100
MAX_RUN_BYTES = 10_000_000
"""For all its runs together, so that it can still be sent by mail."""


@dataclass(frozen=True)
class HandIn:
    name: str
    exercise: str
    opened: dict[str, str]
    """The fingerprint of each file as it was handed out."""
    changes: dict[str, bytes | None]
    """None for a file that was deleted."""
    made_by: Sequence[str]
    runs: Sequence[str]
    """Each is a trace."""


def fingerprints(files: Workspace) -> dict[str, str]:
    """The teacher's own copy may have other line endings."""
    return {path: digest(with_lf(data))[:16] for path, data in files.real.items()}


def dump_hand_in(hand_in: HandIn) -> bytes:
    document = {
        **heading(KIND),
        "name": hand_in.name,
        "exercise": hand_in.exercise,
        "made_by": hand_in.made_by,
        **file_fields({path: data for path, data in hand_in.changes.items() if data is not None}),
        "deleted": [path for path, data in hand_in.changes.items() if data is None],
        "opened": hand_in.opened,
        "runs": hand_in.runs,
    }
    return json.dumps(document, ensure_ascii=False, indent=1).encode()


def read_hand_in(data: bytes) -> HandIn:
    try:
        document = read_document(KIND, data)
        return HandIn(
            name=_line(field(document, "name", "")),
            exercise=_line(field(document, "exercise", "")),
            opened=texts(document, "opened", {}),
            changes=dict.fromkeys(texts(document, "deleted", [])) | dict(files_in(document)),
            made_by=[_line(each) for each in texts(document, "made_by", [])[:10]],
            runs=texts(document, "runs", []),
        )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"This hand-in is damaged ({printable(str(error))}). Ask for it again.") from None


def _line(text: str) -> str:
    return " ".join(text[: 10 * MAX_NAME_LENGTH].split())[:MAX_NAME_LENGTH].encode(errors="replace").decode()
