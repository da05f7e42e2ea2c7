import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pocket_agent.errors import InputError
from pocket_agent.sitegen import vendor


@pytest.mark.slow
def test_two_callers_share_one_build_and_a_stale_one_is_replaced(monkeypatch, tmp_path):
    (tmp_path / "stamp").write_text("an older build")
    (tmp_path / "left-over.js").write_text("")
    runtime = {path.name: path.read_bytes() for path in (vendor.ensure_vendor() / "runtime").iterdir()}
    monkeypatch.setattr(vendor, "build_runtime", lambda: runtime)
    builds = []
    build = vendor._build
    monkeypatch.setattr(vendor, "VENDOR", tmp_path)
    monkeypatch.setattr(vendor, "_build", lambda: builds.append(build()))
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: vendor.ensure_vendor(), range(2))) == [tmp_path, tmp_path]
    assert len(builds) == 1
    assert not (tmp_path / "left-over.js").exists()
    assert (tmp_path / "runtime" / "snapshot.bin").exists()


def test_every_bundled_package_has_its_licence():
    licenses = {path.stem: path.read_bytes() for path in (vendor.ensure_vendor() / "licenses").iterdir()}
    for name in ("pyodide", "pyscript", *(each.partition("==")[0] for each in vendor.REQUIREMENTS)):
        assert len(licenses[name]) > 200
    assert b"3.2. Distribution of Executable Form" in licenses["pyodide"]
    assert b"PYTHON SOFTWARE FOUNDATION LICENSE VERSION 2" in licenses["cpython"]


def test_the_site_takes_nothing_from_a_package_that_only_developers_install():
    locked = json.loads((vendor.ROOT / "package-lock.json").read_bytes())["packages"]
    dev = {
        path.rpartition("node_modules/")[2].replace("/", "-")
        for path, each in locked.items()
        if each.get("dev")
    }
    bundled = {path.stem for path in (vendor.ensure_vendor() / "licenses").iterdir()}
    tools = {"esbuild", "spdx-license-list", "@pyscript-core", "@astral-sh-ruff-wasm-web"}
    assert dev and not dev & (bundled | tools)


def test_the_runtime_holds_no_path_of_the_machine_that_built_it():
    for name in ("snapshot.bin", "packages.bin"):
        data = (vendor.ensure_vendor() / "runtime" / name).read_bytes()
        assert f"{vendor.ROOT}/".encode() not in data


def test_missing_node_packages_are_named_with_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr(vendor, "_PYODIDE", tmp_path / "absent")
    with pytest.raises(InputError, match="npm ci"):
        vendor.ensure_vendor()


def test_a_pyodide_that_no_longer_names_its_packages_url_is_reported(monkeypatch, tmp_path):
    (tmp_path / "pyodide.mjs").write_text("export const loadPyodide = () => {};")
    monkeypatch.setattr(vendor, "_PYODIDE", tmp_path)
    with pytest.raises(InputError, match=r"URL of Pyodide's packages in .*pyodide\.mjs"):
        vendor.installer_defaults()
