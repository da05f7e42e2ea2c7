import gzip
import html
import json
import re
from urllib.parse import urljoin, urlsplit

import pytest

from pocket_agent.sitegen import cache
from pocket_agent.sitegen.compression import compress
from pocket_agent.sitegen.single_file import SINGLE_FILE
from pocket_agent.sitegen.site import PACKAGE, SERVICE_WORKER, site_files
from tests.cli.packs import unpack

pytestmark = pytest.mark.slow

DEMO = "demos/python/project"


@pytest.fixture(scope="module")
def site():
    return site_files()


@pytest.fixture(scope="module")
def archived(site):
    parts = unpack(site["py/pocket_agent.bin"])
    return {name.removeprefix("pocket_agent/") for name in unpack(parts["files"])}


def pages(site):
    return {name: content.decode() for name, content in site.items() if name.endswith(".html")}


def test_all_that_a_visit_saves_is_at_most_12_5_mb_on_a_host_that_gzips(site):
    saved = compress(site)
    del saved["static/vendor/ruff/ruff.bin"]  # It is fetched on first use.
    # Such a host leaves files of an unknown type as they are.
    sent = (data if name.endswith(".bin") else gzip.compress(data, 6) for name, data in saved.items())
    assert sum(map(len, sent)) <= 12_500_000


def test_the_same_sources_give_the_same_build(site, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    assert site_files() == site


def test_every_link_in_a_page_leads_to_a_file_and_heading_of_the_site(site):
    broken = []
    for name, page in pages(site).items():
        for link in re.findall(r'<[a-z]+\b[^<>]*? (?:href|src)="([^"]*)"', page):
            target = urlsplit(urljoin(f"site/{name}", link))
            path = target.path.removeprefix("site/") or "index.html"
            heading = f'id="{target.fragment}"'.encode() if target.fragment else b""
            if not target.scheme and (path not in site or heading not in site[path]):
                broken.append((name, link))
    # That one is added when the site is published.
    assert broken == [("index.html", SINGLE_FILE)]


def test_every_page_shows_the_build_and_the_service_worker_lists_every_file(site):
    listing = json.JSONDecoder().raw_decode(site[SERVICE_WORKER].decode().removeprefix("const SITE = "))[0]
    assert set(listing["files"]) == set(site) - {SERVICE_WORKER, ".nojekyll"}
    assert [name for name, page in pages(site).items() if f">{listing['build']}<" not in page] == []
    assert re.findall(r"{{\w+}}", site["index.html"].decode()) == []


def test_no_file_has_a_name_that_hosts_drop(site):
    assert [name for name in site if re.search(r"(^|/)[._]", name)] == [".nojekyll"]


def test_the_archive_has_the_package_with_bytecode_and_data_but_not_the_command(archived):
    assert {
        "workspace/files.py",
        "web/app.pyc",
        f"{DEMO}/src/cart.py",
    } <= archived
    assert [name for name in archived if name.startswith("cli/")] == []
    assert [name for name in archived if name.startswith(DEMO) and name.endswith(".pyc")] == []


def test_the_demos_files_are_in_the_page_as_text(site):
    source = (PACKAGE / DEMO / "src/cart.py").read_text()
    assert html.escape(source) != source
    assert html.escape(source) in site["index.html"].decode()


@pytest.mark.parametrize(
    "name",
    ["Pocket Coding Agent", "pyodide", "pyscript", "polyscript", "pytest", "pygments", "@codemirror-view"],
)
def test_the_licence_of_what_is_bundled_is_published(site, name):
    assert re.search(rf"<h2>{name}\b[^<]*</h2>\n<pre>[^<]{{200}}", site["licenses.html"].decode())
