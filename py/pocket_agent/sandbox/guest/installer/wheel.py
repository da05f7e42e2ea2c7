"""One downloaded archive: what it needs, and its files as the sandbox will have them."""

import contextlib
import hashlib
import io
import json
import marshal
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from email.parser import BytesHeaderParser
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..channel import PACKAGES, SHARED_LIBRARIES
from ..project.halves import LEFT_OUT
from .network import MAX_SIZE, MB, Unavailable
from .release import Release

_CHECKED_HASH = (0b11).to_bytes(4, "little")
_LIBRARY_DATA = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")
_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll)$")


class Wheel:
    def __init__(self, release: Release, data: bytes) -> None:
        self.release = release
        self.requires_python = ""
        self.extras: set[str] = set()
        self.left_out: list[str] = []
        """The compiled files of a wheel for another platform."""
        self._requires: dict[str, list[Requirement]] = {"": []}
        try:
            if release.sha256 and hashlib.sha256(data).hexdigest() != release.sha256.lower():
                source = "distribution's lock file" if release.from_distribution else "index"
                raise ValueError(f"its checksum is not the one that the {source} gives")
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self._files = dict(_unpacked(archive))
            if release.kind == "library":
                self._files = {f"{SHARED_LIBRARIES}/{path}": data for path, data in self._files.items()}
            else:
                self._read_wheel()
        except Exception as error:  # zipfile alone has half a dozen ways to say that a file is damaged.
            cause = str(error).partition("\n")[0].rstrip(".")
            raise Unavailable(f"has a wheel that cannot be used: {cause}") from None
        named = {canonicalize_name(each.name) for each in self._requires[""]}
        self._requires[""] += [Requirement(name) for name in release.depends if name not in named]

    def _read_wheel(self) -> None:
        folders = (re.fullmatch(r"(([^/]+?)-[^/-]+\.dist-info)/METADATA", path) for path in self._files)
        info = next((x[1] for x in folders if x and canonicalize_name(x[2]) == self.release.name), None)
        if not info:
            raise ValueError(f"it has no metadata of {self.release.name}")
        headers = BytesHeaderParser().parsebytes(self._files[f"{info}/METADATA"])
        self.requires_python = str(headers.get("Requires-Python", "")).strip()
        self.extras = {canonicalize_name(str(each).strip()) for each in headers.get_all("Provides-Extra", [])}
        listed = [Requirement(" ".join(str(each).split())) for each in headers.get_all("Requires-Dist", [])]
        for extra in ("", *self.extras):
            holding = (each for each in listed if not each.marker or each.marker.evaluate({"extra": extra}))
            self._requires[extra] = [each for each in holding if each not in self._requires[""]]
        if self.release.kind == "platform":
            self.left_out = list(filter(_COMPILED.search, self._files))
            # A folder of a compiled module's stubs would be imported in its place, as an empty package.
            places = tuple(re.sub(r"\.[^/]*$", "/", path) for path in self.left_out)
            stubs = [path for path in self._files if path.endswith(".pyi") and path.startswith(places)]
            for path in (*self.left_out, *stubs):
                del self._files[path]
            sources = [path for path in self._files if path.endswith(".py")]
            record = {"package": str(self.release), "compiled": self.left_out, "sources": sources}
            self._files[f"{info}/{LEFT_OUT}"] = json.dumps(record).encode()

    def requires(self, extra: str = "") -> list[Requirement]:
        """What an extra adds, or with no name what is always needed."""
        return self._requires.get(extra, [])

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
