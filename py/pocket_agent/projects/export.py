"""The whole project as a zip."""

import io
import re
import stat
import time
import zipfile

from pocket_agent.workspace.project import Project


def make_zip(project: Project) -> bytes:
    """The files and links, inside one folder with the project's name. Hidden tests are not among them."""
    folder = re.sub(r"[^\w.-]+", "-", project.name).strip(".-") or "project"
    now = time.localtime()[:6]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in project.files.real.items():
            member = zipfile.ZipInfo(f"{folder}/{path}", now)
            member.create_system = 3
            # A workspace keeps no modes, and a script is of little use without its own.
            member.external_attr = (stat.S_IFREG | (0o755 if data.startswith(b"#!") else 0o644)) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, compresslevel=1)
        for link in project.files.links:
            member = zipfile.ZipInfo(f"{folder}/{link}", now)
            member.create_system, member.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
            archive.writestr(member, project.files.links.relative(link))
    return buffer.getvalue()
