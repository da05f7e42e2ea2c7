"""The site's plain pages: the manual under docs/, and the licences."""

import html
import itertools
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

_SHORT_CELL = 24

PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title} · Pocket Coding Agent</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="static/page.css">
</head>
<body class="document">
<nav>
<a href="./">← Pocket Coding Agent</a> <a href="manual.html">Manual</a> <a href="licenses.html">Licences</a>
</nav>
<main>
{body}</main>
<footer>Build <code>{{{{build}}}}</code></footer>
</body>
</html>
"""


def _document(title: str, body: str) -> bytes:
    return PAGE.format(title=html.escape(title), body=body).encode()


def manual(docs: Path) -> dict[str, bytes]:
    """Every page of `docs`, with the pictures that they show."""
    sources = {path.stem: path.read_text("utf-8") for path in sorted(docs.glob("*.md"))}
    text = "\n".join(sources.values())
    names = (path.relative_to(docs).as_posix() for path in sorted(docs.rglob("*")))
    pictures = {
        name: (docs / name).read_bytes() for name in names if name.endswith((".svg", ".png")) and name in text
    }
    return {f"{stem}.html": _render(source) for stem, source in sources.items()} | pictures


def licenses(root: Path, vendored: dict[str, bytes]) -> bytes:
    """Our licence, those of the `vendored` packages by path, and those of what PyScript has bundled."""
    texts = {"Pocket Coding Agent": (root / "LICENSE").read_text("utf-8")}
    texts |= {Path(path).stem: text.decode() for path, text in vendored.items()}
    sources = [
        source
        for source_map in sorted((root / "node_modules/@pyscript/core/dist").glob("core-*.js.map"))
        for source in json.loads(source_map.read_bytes())["sources"]
    ]
    for name in sorted(set(re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", " ".join(sources)))):
        texts[f"{name} (in PyScript)"] = _npm_license(root / "node_modules" / name)
    sections = (
        f"<h2>{html.escape(name)}</h2>\n<pre>{html.escape(text)}</pre>\n" for name, text in texts.items()
    )
    return _document("Licences", "<h1>Licences</h1>\n" + "".join(sections))


def _npm_license(package: Path) -> str:
    if text := next(package.glob("LICENSE*"), None):
        return text.read_text("utf-8")
    return "Its package has no licence text, and names {license}.".format_map(
        json.loads((package / "package.json").read_bytes())
    )


def _render(source: str) -> bytes:
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(source)
    headings = []
    for token, following in itertools.pairwise(tokens):
        if token.type == "heading_open":
            headings.append(_text(following))
            token.attrs["id"] = _anchor(headings[-1])
        if token.type == "td_open" and len(_text(following)) > _SHORT_CELL:
            token.attrs["class"] = "prose"
        # A column's alignment arrives as an inline style, which the page's policy refuses.
        if style := token.attrs.pop("style", None):
            token.attrs["align"] = str(style).removeprefix("text-align:")
        for child in token.children or []:
            if child.type == "link_open":
                _point_at_site(child)
    body = markdown.renderer.render(tokens, markdown.options, {})
    # A wide table scrolls in a box of its own, which the keyboard must be able to reach.
    body = body.replace("<table>", '<div class="table" tabindex="0"><table>')
    body = body.replace("</table>", "</table></div>")
    # Markdown has no way to say that an empty corner is not a header.
    body = body.replace("<th></th>", "<td></td>")
    return _document(headings[0] if headings else "Manual", body)


def _text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or [])


def _anchor(heading: str) -> str:
    """The same name that GitHub gives a heading, so that one link works in both places."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _point_at_site(link: Token) -> None:
    target = urlsplit(str(link.attrs["href"]))
    if target.scheme or target.netloc:
        return
    if target.path.startswith("../"):
        # The rest of the repository is not on the site. The words stay.
        del link.attrs["href"]
    else:
        link.attrs["href"] = target._replace(path=re.sub(r"\.md$", ".html", target.path)).geturl()
