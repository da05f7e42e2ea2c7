"""Real archives and folders, made from a dict of paths and contents."""

import io
import os
import stat
import subprocess
import tarfile
import warnings
import zipfile

from pocket_agent.projects.entries import File
from pocket_agent.projects.importing import import_project
from pocket_agent.projects.skipping import PEEK_BYTES


def encoded(data):
    return data.encode() if isinstance(data, str) else data


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` may be pairs, and a name may be a ZipInfo."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, data)
    return buffer.getvalue()


def zipped_with_links(files, links):
    members = {path: zipfile.ZipInfo(path) for path in links}
    for member in members.values():
        member.external_attr = stat.S_IFLNK << 16
    return zipped([*files.items(), *((members[path], target) for path, target in links.items())])


def tarred(files, mode="w:gz"):
    """A content may be a dict of TarInfo's fields, for a link or a device."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            for field, value in data.items() if isinstance(data, dict) else [("size", len(encoded(data)))]:
                setattr(member, field, value)
            archive.addfile(member, None if isinstance(data, dict) else io.BytesIO(encoded(data)))
    return buffer.getvalue()


def written(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(data))
    return folder


def linked(folder, files, links):
    written(folder, files)
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
    return folder


def on_disk(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def picked(path, data):
    async def read():
        return encoded(data)

    async def peek():
        return encoded(data)[:PEEK_BYTES]

    return File(path, len(encoded(data)), read, peek=peek)


async def unpack(data, name="shop.zip"):
    return await import_project([picked(name, data)])


def git(folder, *arguments, stdin=b""):
    """Without the settings of whoever runs the tests."""
    isolated = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
    }
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, env=isolated)
    assert done.returncode == 0, done.stderr
    return done.stdout
