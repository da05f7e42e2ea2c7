"""Addresses as people paste them."""

import pytest

from pocket_agent import InputError
from pocket_agent.projects.github_address import GitHubAddress, parse_address

SHA = "0123456789abcdef0123456789abcdef01234567"
HOME = "https://github.com/some-one/calc.js"


@pytest.mark.parametrize(
    "text",
    [
        "some-one/calc.js",
        "/some-one/calc.js/",
        "github.com/some-one/calc.js",
        "http://www.github.com/some-one/calc.js/",
        "HTTPS://GitHub.com/some-one//calc.js",
        f"{HOME}.git",
        f"{HOME}.git/",
        f"{HOME}?tab=readme-ov-file#install",
        f"{HOME}#readme",
        f"{HOME}/issues/3",
        f" \t{HOME}\u00a0\r\n",
        f"\ufeff<{HOME}>\u200b",
        f'"{HOME}"',
        "git@github.com:some-one/calc.js.git",
        "ssh://git@github.com:22/some-one/calc.js.git",
        f"git+{HOME}.git",
        f"git clone {HOME}.git",
        "gh repo clone some-one/calc.js",
        "https://me:token@github.com/some-one/calc.js",
    ],
)
def test_these_all_name_the_default_branch(text):
    assert parse_address(text) == GitHubAddress("some-one", "calc.js", ("HEAD",))


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        (f"{HOME}/tree/dev/", [("dev", "")]),
        (f"{HOME}/tree/fix/sum/src", [("fix", "sum/src"), ("fix/sum", "src"), ("fix/sum/src", "")]),
        (f"{HOME}/tree/fix%2Fsum", [("fix", "sum"), ("fix/sum", "")]),
        (f"{HOME}/tree/{SHA}/week%201/caf%C3%A9%23", [(SHA, "week 1/café#")]),
        (f"{HOME}/tree/{SHA}/week 1", [(SHA, "week 1")]),
        (f"{HOME}/blob/HEAD/a.py?plain=1#L3-L9", [("HEAD", "a.py")]),
        (f"{HOME}/commit/{SHA[:7]}", [(SHA[:7], "")]),
        (f"{HOME}/releases/tag/v1.0", [("v1.0", "")]),
        (f"{HOME}/archive/refs/tags/v1.0.tar.gz", [("v1.0", "")]),
        ("raw.githubusercontent.com/o/r/refs/heads/dev/a.py", [("dev", "a.py"), ("dev/a.py", "")]),
    ],
)
def test_the_rest_is_a_ref_and_a_path(text, readings):
    assert parse_address(text).candidates == readings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not the address of a repository. Paste one like"),
        ("calc", "Paste one like"),
        ("github.com/some-one", "Paste one like"),
        ("https://github.com/some-one/", "Paste one like"),
        ("some-one/..", "Paste one like"),
        ("some one/calc", "Paste one like"),
        ("https://gitlab.example/some-one/calc", "download a zip"),
        ("https://github.com.example/some-one/calc", "download a zip"),
        ("https://github.com@elsewhere.example/some-one/calc", "download a zip"),
        (f"{HOME}/pull/12/files", "Paste the address of its branch"),
        (f"{HOME}/tree/%2e%2e/%2e%2e/other", "holds “..”"),
        (f"{HOME}/tree/a%0Ab", "control character"),
    ],
)
def test_what_is_no_repository_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_address(text)
