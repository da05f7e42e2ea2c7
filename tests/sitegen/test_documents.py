from pocket_agent.sitegen.documents import manual


def publish(folder, **pages):
    for stem, source in pages.items():
        (folder / f"{stem}.md").write_text(source, "utf-8")
    return {name: content.decode() for name, content in manual(folder).items()}


def test_a_link_between_pages_reaches_its_heading(tmp_path):
    site = publish(tmp_path, a="[see](b.md#the-run_tests-tool-briefly)", b="## The `run_tests` tool, briefly")
    assert 'href="b.html#the-run_tests-tool-briefly"' in site["a.html"]
    assert 'id="the-run_tests-tool-briefly"' in site["b.html"]


def test_a_link_into_the_repository_keeps_only_its_words(tmp_path):
    site = publish(tmp_path, a="[the loop](../py/loop.py) and [a spec](https://example.org/spec.md)")
    assert '<a>the loop</a> and <a href="https://example.org/spec.md">a spec</a>' in site["a.html"]


def test_only_pictures_that_a_page_shows_are_published(tmp_path):
    (tmp_path / "loop.svg").write_text("<svg/>")
    (tmp_path / "screenshot.png").write_text("for the README")
    assert set(publish(tmp_path, a="![The loop](loop.svg)")) == {"a.html", "loop.svg"}


def test_a_table_is_aligned_without_inline_styles(tmp_path):
    page = publish(tmp_path, a="| Seconds |\n|--:|\n| 1 |")["a.html"]
    assert '<td align="right">1</td>' in page
    assert "style=" not in page


def test_the_first_heading_is_the_title(tmp_path):
    assert "<title>Q &amp; A · Pocket" in publish(tmp_path, a="# Q & A\n\n## Later")["a.html"]
