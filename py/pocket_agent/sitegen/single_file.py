"""The whole site as one HTML file, which works from a disk. static/single-file.js unpacks it."""

import base64
import gzip
import html
import json
import re
import tomllib
from pathlib import PurePosixPath

from pocket_agent.sitegen.site import CONTENT_TYPES, SERVICE_WORKER, hash_source

SINGLE_FILE = "pocket-agent.html"
MARK = b'<meta name="generator" content="pocket-agent build --single-file">'

_LOADER = "static/single-file.js"
_XZ_WORKER = "static/xz-worker.js"


def single_file(site: dict[str, bytes]) -> bytes:
    """`site` is compressed already."""
    site = dict(site)
    del site[SERVICE_WORKER]
    # A worker in a blob can load nothing by a relative URL.
    site[_XZ_WORKER] = site[_XZ_WORKER].replace(
        b'importScripts("vendor/xz.js");', site["static/vendor/xz.js"]
    )
    for name in [name for name in site if name.endswith(".html")]:
        site[name] = _inline_links(site[name].decode(), site).encode()
    page = _inline_code(site.pop("index.html").decode(), site)
    embedded = "".join(
        f'<script type="application/gzip" data-path="{name}">'
        f"{_base64(gzip.compress(data, mtime=0))}</script>\n"
        for name, data in site.items()
        if name.endswith((".html", ".js", ".mjs", ".bin"))
    )
    return page.replace("</body>", f'{embedded}<template id="end-of-file"></template>\n</body>').encode()


def _inline_links(page: str, site: dict[str, bytes]) -> str:
    """A picture becomes its data, and another page of the site becomes this file with a query."""

    def picture(found: re.Match[str]) -> str:
        name = found[2]
        return f'{found[1]}="data:{CONTENT_TYPES[PurePosixPath(name).suffix]};base64,{_base64(site[name])}"'

    page = re.sub(r'\b(src|href)="([\w/-]+\.(?:svg|png))"', picture, page)
    page = re.sub(r'href="([\w-]+)\.html', r'href="?page=\1', page)
    return re.sub(r'href="\./\??', 'href="?', page)


def _inline_code(page: str, site: dict[str, bytes]) -> str:
    """Moves the styles, the loader and PyScript's entry into the page, whose policy then allows those."""
    sheet = r'<link rel="stylesheet" href="([^"]+)">'
    styles = " ".join(hash_source(site[name]) for name in re.findall(sheet, page))
    loader = site.pop(_LOADER)
    config = html.escape(json.dumps(tomllib.loads(site["pyscript.toml"].decode())))
    replacements = {
        # On a disk, 'self' could mean any other file there.
        "script-src 'self'": f"script-src {hash_source(loader)}",
        "style-src 'self'": f"style-src {styles}",
        "connect-src 'self'": "connect-src blob:",
        " 'self'": "",
        "<title>": f"{MARK.decode()}\n  <title>",
        '<script defer src="static/boot.js">': f"<script>{loader.decode()}",
        'src="py/main.py" config="pyscript.toml">': f'config="{config}">{site["py/main.py"].decode()}',
    }
    for old, new in replacements.items():
        page = page.replace(old, new)
    return re.sub(sheet, lambda found: f"<style>{site[found[1]].decode()}</style>", page)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
