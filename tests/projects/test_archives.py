import gzip
import stat
import struct
import tarfile
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocket_agent.errors import InputError
from pocket_agent.native.loading import load_project
from pocket_agent.projects.limits import MB
from pocket_agent.projects.skipping import Reason, Skipped
from pocket_agent.workspace.files import normalise
from tests.projects.packing import git, tarred, unpack, written, zipped
from tests.sweeps import examples

FILES = {"a.py": b"x = 1\n" * 20, "tests/test_a.py": b"import a\n", ".gitignore": b"*.log\n"}
ZIP, TAR = zipped(FILES), tarred(FILES, "w")
either = pytest.mark.parametrize("pack", [zipped, tarred])


def with_field(data, offset, value):
    """The zip with a field of its first directory record overwritten."""
    at = data.index(b"PK\1\2") + offset
    return data[:at] + value + data[at + len(value) :]


def header(**fields):
    member = tarfile.TarInfo("a")
    for field, value in fields.items():
        setattr(member, field, value)
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(2048))


async def test_windows_backslashes_become_folders():
    imported = await unpack(zipped({"shop\\": "", "shop\\src\\": "", "shop\\src\\a.py": "x"}))
    assert (imported.project.files, imported.project.name) == ({"src/a.py": b"x"}, "shop")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
async def test_a_name_without_the_utf8_flag_is_read_right(encoding):
    raw = "café.py".encode(encoding)
    data = zipped({"X" * len(raw): ""}).replace(b"X" * len(raw), raw)
    assert list((await unpack(data)).project.files) == ["café.py"]


async def test_a_name_in_a_local_code_page_is_taken_from_the_unicode_field():
    raw, name = "表.py".encode("shift_jis"), "表.py".encode()
    member = zipfile.ZipInfo("X" * len(raw))
    member.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(raw)) + name
    assert list((await unpack(zipped([(member, "")]).replace(b"X" * len(raw), raw))).project.files) == [
        "表.py"
    ]


async def test_accents_in_a_macos_zip_are_composed():
    assert list((await unpack(zipped({"e\u0301.txt": "", "__MACOSX/._a": ""}))).project.files) == ["\xe9.txt"]


@pytest.mark.parametrize("suffix", ["zip", "tar.gz", "tar"])
def test_an_archive_made_by_git_keeps_tracked_files_that_are_ignored(tmp_path, suffix):
    shop = written(tmp_path / "shop", FILES | {"sample.log": b""})
    git(shop, "init")
    git(shop, "add", "--force", ".")
    git(shop, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "Start")
    git(shop, "archive", "--prefix=shop-main/", "-o", f"../out.{suffix}", "HEAD")
    assert load_project(tmp_path / f"out.{suffix}").files == FILES | {"sample.log": b""}


@either
@pytest.mark.parametrize("path", ["../a", "a/../../b", "/a", "C:\\a", "..\\a", "\\\\host\\a", "./c:a"])
async def test_a_path_out_of_the_project_is_refused(pack, path):
    with pytest.raises(InputError, match="outside the project"):
        await unpack(pack(FILES | {path: ""}))


@either
@pytest.mark.parametrize("paths", ["a/b a/b", "a/b a\\b", "a ./a", "a a/b", "a/b a"])
async def test_duplicates_are_refused(pack, paths):
    with pytest.raises(InputError, match="duplicate"):
        await unpack(pack([(path, "") for path in paths.split()]))


async def test_links_out_of_the_project_and_devices_are_skipped_and_a_hard_link_is_a_copy():
    members = {
        "./a": "x",
        "./b": {"type": tarfile.LNKTYPE, "linkname": "./a"},
        "./c": {"type": tarfile.LNKTYPE, "linkname": "../outside"},
        "./d": {"type": tarfile.SYMTYPE, "linkname": "../outside"},
        "./e": {"type": tarfile.CHRTYPE},
    }
    imported = await unpack(tarred(members))
    assert imported.project.files == {"a": b"x", "b": b"x"}
    assert [item.reason for item in imported.skipped] == [
        Reason.LINK_TO_NOTHING,
        Reason.LINK_OUTSIDE,
        Reason.SPECIAL,
    ]
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    assert (await unpack(zipped([("a", ""), (link, "../outside")]))).skipped == (
        Skipped("link", Reason.LINK_OUTSIDE),
    )


REFUSED = {
    "no bytes": (b"", "empty"),
    "no files": (zipped({}), "empty"),
    "a web page": (b"<html>Not found", "not a zip"),
    "7z": (b"7z\xbc\xaf\x27\x1c", "packed with 7z"),
    "half a zip": (ZIP[:200], "damaged"),
    "a wrong sum": (with_field(ZIP, 16, b"\0\0\0\0"), "damaged"),
    "a password": (with_field(ZIP, 8, b"\1"), "encrypted"),
    "bzip2 inside": (zipped(FILES, zipfile.ZIP_BZIP2), "method bzip2"),
    "a zip bomb": (zipped({"a": bytes(6 * MB)}), "5 MB a file"),
    "a zip bomb that lies": (with_field(zipped({"a": bytes(6 * MB)}), 24, b"\1\0\0\0"), "damaged"),
    "a gzip without its end": (gzip.compress(TAR)[:-4], "damaged"),
    "a broken second header": (gzip.compress(TAR[:1024] + b"?" * 512 + TAR[1536:]), "damaged"),
    "a tar cut between files": (TAR[:1024], "damaged"),
    "a tar bomb": (header(size=10**12), "over 500 MB"),
    "a name bomb": (header(size=10**9, type=tarfile.GNUTYPE_LONGNAME), "damaged"),
    "a negative size": (header(size=-512), "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
async def test_an_unusable_archive_is_refused_with_its_cause(case):
    data, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        await unpack(data)


@st.composite
def damaged(draw):
    whole = draw(st.sampled_from([ZIP, TAR[:4096], gzip.compress(TAR, mtime=0)]))
    data = bytearray(whole)
    for _ in range(draw(st.integers(1, 4))):
        at, patch = draw(st.integers(0, len(whole))), draw(st.binary(max_size=4))
        data[at : at + draw(st.sampled_from([len(patch), len(patch), 0, 600]))] = patch
    return bytes(data)


names = st.lists(st.sampled_from([*"a/\\.:\n é", "..", "C:", ".gitignore", ".git"]), min_size=1).map("".join)
members = st.lists(st.tuples(names, st.text("*[]!\\/a-\n", max_size=12)), max_size=5)


@examples(300)
@given(st.binary() | damaged() | members.map(zipped) | members.map(tarred))
def test_any_bytes_give_a_project_or_an_input_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.zip"
    path.write_bytes(data)
    try:
        files = load_project(path).files
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert files and all(normalise(path) == path for path in files)
