"""Changes as a patch for `git apply`. It is made from bytes, so every encoding and line ending survives."""

import base64
import re
import string
import zlib
from collections.abc import Iterator

from pocket_agent.projects.git_index import blob_hash
from pocket_agent.workspace.diffs import Hunk, byte_lines, hunks
from pocket_agent.workspace.edits import Edit, renames
from pocket_agent.workspace.files import Workspace

IN_A_SUBFOLDER = (
    'If that is a subfolder of a repository, add --directory="$(git rev-parse --show-prefix)", or git skips '
    "the files and does not say so."
)


def make_patch(before: Workspace, after: Workspace) -> bytes:
    """Paths are relative to the project's root. With no change, the patch is empty."""
    edits = after.changes_since(before)
    renamed = renames(edits)
    files = [(old, Edit(new, before[old], after[new])) for new, old in renamed.items()]
    files += [(edit.path, edit) for edit in edits if edit.path not in (*renamed, *renamed.values())]
    return b"".join(line for old_path, edit in files for line in _file_patch(old_path, edit))


def _file_patch(old_path: str, edit: Edit) -> Iterator[bytes]:
    old_name, new_name = _quoted(f"a/{old_path}"), _quoted(f"b/{edit.path}")
    old, new = edit.before or b"", edit.after or b""
    yield b"diff --git %s %s\n" % (old_name, new_name)
    # A changed or renamed file gets no mode, so it keeps the one that it has on disk.
    if old_path != edit.path:
        yield b"rename from %s\nrename to %s\n" % (_quoted(old_path), _quoted(edit.path))
    if edit.before == edit.after:
        return
    if edit.before is None:
        yield b"new file mode 100644\n"
    if edit.after is None:
        yield b"deleted file mode 100644\n"
    yield b"index %s..%s\n" % (_blob_id(edit.before), _blob_id(edit.after))
    if b"\0" in old or b"\0" in new:
        yield b"GIT binary patch\n"
        yield from _literal(new)
        yield from _literal(old)
    elif old or new:
        yield b"--- %s\n" % (b"/dev/null" if edit.before is None else old_name)
        yield b"+++ %s\n" % (b"/dev/null" if edit.after is None else new_name)
        for hunk in hunks(byte_lines(old), byte_lines(new)):
            yield from _hunk(hunk)


def _quoted(path: str) -> bytes:
    name = path.encode()
    if re.fullmatch(rb'[^\x00-\x20"\\\x7f-\xff]+', name):
        return name
    return b'"%s"' % re.sub(rb'[\x00-\x1f"\\\x7f-\xff]', lambda byte: b"\\%03o" % ord(byte[0]), name)


def _blob_id(data: bytes | None) -> bytes:
    return b"0" * 40 if data is None else blob_hash(data).encode()


def _literal(data: bytes) -> Iterator[bytes]:
    """git's binary form: deflated, in base 85, with a letter for each line's length."""
    lengths = (string.ascii_uppercase + string.ascii_lowercase).encode()
    packed = zlib.compress(data)
    yield b"literal %d\n" % len(data)
    for start in range(0, len(packed), len(lengths)):
        chunk = packed[start : start + len(lengths)]
        yield b"%c%s\n" % (lengths[len(chunk) - 1], base64.b85encode(chunk, pad=True))
    yield b"\n"


def _hunk(hunk: Hunk[bytes]) -> Iterator[bytes]:
    start, end, first, last = hunk.span
    yield b"@@ -%s +%s @@\n" % (_span(start, end), _span(first, last))
    for part in hunk.parts:
        for mark, lines in zip((b" ", b"-", b"+"), part, strict=True):
            for line in lines:
                yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + 1 if end > start else start, end - start)
