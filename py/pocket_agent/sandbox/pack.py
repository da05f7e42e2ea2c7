"""Many files as one run of bytes, which a worker can use without unpacking."""

import json
from collections.abc import Mapping


def pack(files: Mapping[str, bytes]) -> bytes:
    """The format that `readPack` in static/sandbox/interpreter.js reads."""
    index = json.dumps([[path, len(data)] for path, data in files.items()]).encode()
    return b"".join([len(index).to_bytes(4, "little"), index, *files.values()])
