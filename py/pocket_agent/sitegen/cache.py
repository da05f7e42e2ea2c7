"""What takes seconds to make is kept in a checkout, behind a hash of what it is made from."""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from pocket_agent.sitegen.vendor import CACHE


def cached(name: str, inputs: bytes, make: Callable[[], bytes]) -> bytes:
    """Only the latest result of each name is kept."""
    kept, key = CACHE / name, hashlib.sha256(inputs).digest()
    with contextlib.suppress(FileNotFoundError):
        if (saved := kept.read_bytes()).startswith(key):
            return saved.removeprefix(key)
    made = make()
    if CACHE.is_dir():
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as partial:
            partial.write(key + made)
        Path(partial.name).replace(kept)
    return made
