import lzma

from pocket_agent.sitegen import cache
from pocket_agent.sitegen.compression import compress


def test_only_what_has_changed_is_compressed_again(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    first = compress({"py/same.bin": b"same", "py/edited.bin": b"old", "index.html": b"page"})
    monkeypatch.setattr(lzma, "compress", lambda content, **_: b"afresh " + content)
    second = compress({"py/same.bin": b"same", "py/edited.bin": b"new", "index.html": b"page"})
    assert lzma.decompress(first["py/same.bin"]) == b"same"
    assert second == {
        "py/same.bin": first["py/same.bin"],
        "py/edited.bin": b"afresh new",
        "index.html": b"page",
    }


def test_an_installed_package_compresses_with_no_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CACHE", tmp_path / "absent")
    assert lzma.decompress(compress({"a.bin": b"a"})["a.bin"]) == b"a"
    assert list(tmp_path.iterdir()) == []
