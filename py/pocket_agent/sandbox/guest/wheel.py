"""One downloaded wheel: what it needs, and its files as the sandbox will have them."""

import contextlib
import hashlib
import io
import json
import marshal
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from typing import Any

from micropip._vendored.packaging.src.packaging.specifiers import InvalidSpecifier, SpecifierSet
from micropip._vendored.packaging.src.packaging.utils import canonicalize_name
from micropip.metadata import Metadata, wheel_dist_info_dir

from .channel import PACKAGES

MB = 1024 * 1024
MAX_SIZE = 150 * MB

_CHECKED_HASH = (0b11).to_bytes(4, "little")
_LIBRARY_DATA = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")


class Wheel:
    def __init__(self, name: str, version: str, data: bytes, sha256: str | None) -> None:
        """Raises `ValueError` with what is wrong."""
        self.name, self.version, self.pin = name, version, f"{name}=={version}"
        if sha256 and hashlib.sha256(data).hexdigest() != sha256.lower():
            raise ValueError("its checksum is not the one that the index gives")
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self._files = dict(_unpacked(archive))
                metadata = archive.read(f"{wheel_dist_info_dir(archive, name)}/METADATA")
            self._headers = re.split(rb"\n\r?\n", metadata)[0]
            self._metadata = Metadata(self._headers)
        except Exception as error:  # zipfile alone has half a dozen ways to say that a file is damaged.
            raise ValueError(str(error).partition("\n")[0].rstrip(".")) from None

    def runs_on(self, python: str) -> bool:
        """micropip does not look at this."""
        found = re.search(rb"(?m)^Requires-Python:(.*)", self._headers)
        try:
            return not found or python in SpecifierSet(found[1].decode().strip())
        except InvalidSpecifier:
            return True

    def requires(self, extra: str) -> list[Any] | None:
        """What an extra adds, or with no name what is always needed. None if there is no such extra."""
        for name, requirements in self._metadata.deps.items():
            if canonicalize_name(name or "") == canonicalize_name(extra):
                return sorted(requirements, key=str)
        return None

    def compile(self, on_file: Callable[[str], None]) -> None:
        """Add each module's bytecode, as pip does. Python checks it against a hash of the source."""
        for path, source in list(self._files.items()):
            if path.endswith(".py"):
                on_file(path)
                # A file that does not compile says so if it is ever imported.
                with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                    code = compile(source, f"{PACKAGES}/{path}", "exec", dont_inherit=True)
                    header = MAGIC_NUMBER + _CHECKED_HASH + source_hash(source)
                    self._files[cache_from_source(path)] = header + marshal.dumps(code)

    def pack(self) -> bytes:
        """In the format of sandbox/pack.py, which a worker does not have."""
        index = json.dumps([[path, len(data)] for path, data in self._files.items()]).encode()
        return b"".join([len(index).to_bytes(4, "little"), index, *self._files.values()])


def _unpacked(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    if sum(member.file_size for member in members) > MAX_SIZE:
        raise ValueError(f"it unpacks to more than {MAX_SIZE // MB} MB")
    for member in members:
        path = _LIBRARY_DATA.sub("", member.filename)
        if {"", ".", ".."} & set(path.split("/")):
            raise ValueError(f"it holds a file outside its own folder, {member.filename!r}")
        yield path, archive.read(member)
