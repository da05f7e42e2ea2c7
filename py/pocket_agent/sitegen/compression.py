"""Compresses the site's large files for a host. Hosts leave files of an unknown type as they are."""

import lzma
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

from pocket_agent.sitegen.cache import cached

# Longer matches, from anywhere in the file, take 0.08 MB off a first visit.
_BYTES = {"id": lzma.FILTER_LZMA2, "pb": 0, "nice_len": 273}
# Memory is made of 32-bit words. Saying so takes 0.2 MB off these files, and would add 0.05 MB to the others.
_WORDS = _BYTES | {"lc": 2, "lp": 2, "pb": 2}
_MEMORY = ("snapshot.bin", "pocket_agent.bin")


def compress(files: dict[str, bytes]) -> dict[str, bytes]:
    """The names stay, since the page and the service worker tell xz by its first bytes."""
    large = sorted((name for name in files if name.endswith(".bin")), key=lambda name: -len(files[name]))
    with ThreadPoolExecutor() as pool:
        return files | dict(pool.map(lambda name: (name, _xz(name, files[name])), large))


@lru_cache(maxsize=8)  # `build` makes the site and the single file from the same files.
def _xz(name: str, content: bytes) -> bytes:
    filters = [(_WORDS if name.endswith(_MEMORY) else _BYTES) | {"dict_size": max(len(content), 4096)}]
    # The page's decoder verifies no other kind of check.
    make = partial(lzma.compress, content, check=lzma.CHECK_CRC32, filters=filters)
    return cached(f"{Path(name).name}.xz", repr(filters).encode() + content, make)
