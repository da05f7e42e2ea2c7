"""A zip or a tar as entries. Nothing is unpacked onto a disk, and no size in a header is trusted."""

import gzip
import io
import re
import stat
import struct
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, cast

from pocket_agent.errors import InputError
from pocket_agent.projects.entries import Entry, File, Link, Unusable
from pocket_agent.projects.limits import (
    LARGE_FILE_BYTES,
    MAX_FILE_BYTES,
    MAX_PATH_LENGTH,
    MAX_PROJECT_BYTES,
    MAX_TAR_BYTES,
    MB,
    Pacer,
    check_entry_count,
)
from pocket_agent.projects.skipping import PEEK_BYTES, Reason, printable

_OTHER_FORMATS = {
    b"7z\xbc\xaf": "7z",
    b"Rar!": "RAR",
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_CHUNK = 64 * 1024


@dataclass(frozen=True)
class Archive:
    entries: list[Entry]
    from_git: bool
    """Made by `git archive`, as GitHub's downloads are: it names its commit, and holds only tracked files."""


async def open_archive(name: str, data: bytes) -> Archive:
    """The format is detected from the content: browsers unpack a .tar.gz halfway, and people rename files."""
    if not data:
        raise InputError(f"{name} is empty (0 bytes). Download or pack it again.")
    with _reading(name):
        if data.startswith(b"\x1f\x8b") or data[257:262] == b"ustar":
            return await _Tar(name, data).open()
        if data.startswith(b"PK") or zipfile.is_zipfile(io.BytesIO(data)):
            return await _open_zip(name, data)
    for magic, kind in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"{name} is packed with {kind}. Open a .zip, a .tar.gz or the unpacked folder.")
    raise InputError(f"{name} is damaged, or is not a zip or .tar.gz archive. Download or pack it again.")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # Given damaged bytes, zipfile and tarfile raise nearly every built-in error besides their own.
    except Exception as error:
        cause = printable(str(error))[:200] or type(error).__name__
        raise InputError(f"{name} is damaged or incomplete ({cause}). Download or pack it again.") from error


async def _open_zip(name: str, data: bytes) -> Archive:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    check_entry_count(len(members))
    if sum(member.compress_size for member in members) > len(data):
        raise zipfile.BadZipFile("its files overlap")
    # macOS stores é as e and an accent, but opens the file by the one letter that source code has.
    from_macos = any(member.filename.startswith("__MACOSX/") for member in members)
    entries: list[Entry] = []
    pacer = Pacer()
    for member in members:
        path = unicodedata.normalize("NFC", _zip_path(member)) if from_macos else _zip_path(member)
        kind = stat.S_IFMT(member.external_attr >> 16) if member.create_system == 3 else 0
        if path.endswith(("/", "\\")) or kind == stat.S_IFDIR or member.external_attr & 0x10:
            continue
        # `zip` records a file that it read from a pipe as a pipe, with its content.
        if kind in (0, stat.S_IFREG) or (kind == stat.S_IFIFO and member.file_size):
            read = partial(_read_zipped, name, archive, member)
            entries.append(File(path, member.file_size, read, peek=partial(read, PEEK_BYTES)))
        elif kind == stat.S_IFLNK:
            target = (await _read_zipped(name, archive, member, MAX_PATH_LENGTH + 1)).decode(errors="replace")
            entries.append(Link(path, unicodedata.normalize("NFC", target) if from_macos else target))
        else:
            entries.append(Unusable(path, Reason.SPECIAL))
        await pacer.pause()
    return Archive(entries, from_git=bool(_COMMIT.fullmatch(archive.comment.decode("latin-1"))))


def _zip_path(member: zipfile.ZipInfo) -> str:
    """Many tools write UTF-8 without its flag, or a local code page with UTF-8 in an extra field."""
    if member.flag_bits & 0x800:
        return member.orig_filename
    raw, extra = member.orig_filename.encode("cp437"), member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == 0x7075 and size > 5 and extra[4:9] == struct.pack("<BI", 1, zlib.crc32(raw)):
            return extra[9 : 4 + size].decode()
        extra = extra[4 + size :]
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return member.orig_filename


async def _read_zipped(
    name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, max_bytes: int | None = None
) -> bytes:
    if member.flag_bits & 0x1:
        raise InputError(f"{name} is encrypted. Unpack it with its password, and open the folder.")
    # zipfile puts no bound on what one read of the other methods unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(member.compress_type, member.compress_type)  # type: ignore[attr-defined]
        raise InputError(
            f"{name} uses the compression method {method}. Zip it with deflate, or open the folder."
        )
    with _reading(name), archive.open(member) as file:
        if max_bytes:
            return file.read(max_bytes)
        data = file.read(member.file_size + 1)
        if len(data) != member.file_size:
            raise zipfile.BadZipFile(f"{member.filename} is cut short")
        return data


class _TarStream:
    """The unpacked bytes, guarded: tarfile reads and skips as much as a header tells it to."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._file = gzip.GzipFile(fileobj=io.BytesIO(data)) if data[:2] == b"\x1f\x8b" else io.BytesIO(data)
        self.last_read = b""

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int) -> int:
        self.check_offset(offset)
        return self._file.seek(offset)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 4 * _CHUNK:
            raise tarfile.ReadError("a header is too large")
        self.check_offset(self.tell())
        self.last_read = self._file.read(size)
        return self.last_read

    def check_offset(self, offset: int) -> None:
        if offset > MAX_TAR_BYTES:
            raise InputError(
                f"{self._name} is too large: it unpacks to over {MAX_TAR_BYTES // MB} MB, and a project may "
                f"have {MAX_PROJECT_BYTES // MB} MB ({MAX_FILE_BYTES // MB} MB a file). "
                "Pack it without installed packages and large data, or open the folder."
            )


class _Tar:
    """Read twice, forwards: once for the names, then for the files that were selected."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._stream = _TarStream(name, data)
        self._tar = tarfile.TarFile(fileobj=cast(IO[bytes], self._stream), encoding="utf-8")
        self._pacer = Pacer()
        self._contents: dict[int, bytes] = {}
        self._bytes_read_early = 0

    async def open(self) -> Archive:
        entries: list[Entry] = []
        files: dict[str, File | Link] = {}
        for count, member in enumerate(self._tar, 1):
            check_entry_count(count)
            if member.size < 0 or self._tar.offset <= member.offset:
                raise tarfile.ReadError("a size is negative")
            if member.isreg():
                files[member.name] = await self._file(member)
                entries.append(files[member.name])
            elif member.issym():
                files[member.name] = Link(member.name, member.linkname[: MAX_PATH_LENGTH + 1])
                entries.append(files[member.name])
            elif member.islnk() and member.linkname in files:
                # A hard link is how tar stores a file's second name.
                entries.append(replace(files[member.linkname], path=member.name))
            elif not member.isdir():
                reason = Reason.LINK_TO_NOTHING if member.islnk() else Reason.SPECIAL
                entries.append(Unusable(member.name, reason))
            await self._advance(self._tar.offset)
        # tarfile takes a broken header for the end, and gzip checks its sum only at the very end.
        if self._stream.last_read != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends after some of its files")
        while self._stream.read(_CHUNK):
            await self._pacer.pause()
        return Archive(entries, from_git=bool(_COMMIT.fullmatch(self._tar.pax_headers.get("comment", ""))))

    async def _file(self, member: tarfile.TarInfo) -> File:
        # FileSelection reads these in its own order, and each step backwards would unpack the tar anew.
        if f"/{member.name}".endswith(("/.gitignore", "/.git/index")) and member.size <= MAX_FILE_BYTES:
            self._bytes_read_early += member.size
            if self._bytes_read_early > MAX_PROJECT_BYTES:
                raise tarfile.ReadError("its .gitignore files are larger than a whole project may be")
            await self._read(member)
        file = File(member.name, member.size, partial(self._read, member), position=member.offset)
        if member.size <= LARGE_FILE_BYTES or member.offset in self._contents:
            return file
        self._stream.check_offset(self._tar.offset)
        # Now, while the stream is here.
        start = cast(IO[bytes], self._tar.extractfile(member)).read(PEEK_BYTES)

        async def peek() -> bytes:
            return start

        return replace(file, peek=peek)

    async def _read(self, member: tarfile.TarInfo) -> bytes:
        if member.offset not in self._contents:
            with _reading(self._name):
                await self._advance(member.offset_data)
                file = cast(IO[bytes], self._tar.extractfile(member))
                self._contents[member.offset] = b"".join(iter(partial(file.read, _CHUNK), b""))
        return self._contents[member.offset]

    async def _advance(self, offset: int) -> None:
        """Seek in steps, with pauses: skipping a compressed file takes as long as reading it."""
        self._stream.check_offset(offset)
        here = self._stream.tell()
        for step in range((here if here <= offset else 0) + MB, offset, MB):
            self._stream.seek(step)
            await self._pacer.pause()
        self._stream.seek(offset)
        await self._pacer.pause()
