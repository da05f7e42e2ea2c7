import codecs
import posixpath

import pytest
from hypothesis import assume, given, seed
from hypothesis import strategies as st

from pocket_agent.errors import ToolError
from pocket_agent.workspace.files import Workspace, normalise
from pocket_agent.workspace.text import TextFile


def replaced(data, find, replace):
    return Workspace({"a.py": data}).str_replace("a.py", find, replace)["a.py"]


@pytest.mark.parametrize("path", ["src/a.py", "./src/a.py", "src//a.py", "src\\a.py", "x/../src/./a.py"])
def test_every_spelling_of_a_path_is_the_same_path(path):
    assert normalise(path) == "src/a.py"


@pytest.mark.parametrize(
    "path",
    ["../a", "a/../../b", "/etc/passwd", "\\\\host\\a", "C:\\a", "c:a", "./C:/a", "..\\a", "a\0b", "", "."],
)
def test_a_path_that_leaves_the_root_or_names_nothing_is_refused(path):
    with pytest.raises(ToolError):
        normalise(path)


@seed(1)
@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", "\0", " ", "é"])).map("".join) | st.text())
def test_any_path_is_refused_or_stays_inside_the_root(path):
    try:
        normal = normalise(path)
    except ToolError:
        return
    assert posixpath.normpath(posixpath.join("/root", normal)) == f"/root/{normal}"
    assert normalise(normal) == normal


def test_a_change_leaves_the_old_version_whole_and_shares_the_other_files():
    old = Workspace({"a.py": "x = 1\n", "b.py": "y = 2\n"})
    new = old.str_replace("a.py", "1", "3")
    assert (old["a.py"], new["a.py"]) == (b"x = 1\n", b"x = 3\n")
    assert new["b.py"] is old["b.py"]


@pytest.mark.parametrize("path", ["SRC/A.py", "src", "src/a.py/b.py", ".git/hooks/pre-commit"])
def test_a_new_file_that_could_not_safely_exist_on_a_disk_is_refused(path):
    with pytest.raises(ToolError, match="Choose another path"):
        Workspace({"src/a.py": ""}).write(path, b"")


def test_a_mistyped_path_suggests_the_real_one():
    with pytest.raises(ToolError, match=r"Did you mean src/cart\.py"):
        Workspace({"src/cart.py": ""}).read("cart.py")


@pytest.mark.parametrize(
    ("before", "find", "replace", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\nd"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\rb\r", "a\nb", "b\na", b"b\ra\r"),
        (codecs.BOM_UTF8 + b"a = 1", "a", "b", codecs.BOM_UTF8 + b"b = 1"),
        (b"if x:\n\ty = 1", "1", "2", b"if x:\n\ty = 2"),
        (b"# coding: cp1252\n# \x80\nx = 7\n", "7", "'é'", b"# coding: cp1252\n# \x80\nx = '\xe9'\n"),
        (b"\xff\xfe" + "x = 1".encode("utf-16-le"), "1", "2", b"\xff\xfe" + "x = 2".encode("utf-16-le")),
        (b"x = 1", "1", r"'\1\n'", rb"x = '\1\n'"),
    ],
)
def test_an_edit_keeps_every_other_byte(before, find, replace, after):
    assert replaced(before, find, replace) == after


PIECES = st.lists(st.sampled_from(["a", "é", "\t", " ", "\n", "\r\n", "\x0c", "\u2028"])).map("".join)


@seed(2)
@given(PIECES, PIECES, st.text("xyz", max_size=5), st.sampled_from([b"", codecs.BOM_UTF8]))
def test_any_edit_changes_only_the_span_that_it_matched(head, tail, replace, mark):
    data = mark + f"{head}FIND{tail}".encode()
    assert replaced(data, "FIND", replace) == mark + f"{head}{replace}{tail}".encode()


@seed(3)
@given(PIECES, PIECES, PIECES)
def test_any_edit_applies_as_on_plain_newlines_or_explains_why_not(text, find, replace):
    plain, plain_find, plain_replace = (each.replace("\r\n", "\n") for each in (text, find, replace))
    assume(plain_find and plain_find != plain_replace)
    if sum(plain.startswith(plain_find, at) for at in range(len(plain))) == 1:
        after = replaced(text.encode(), find, replace).decode()
        assert after.replace("\r\n", "\n") == plain.replace(plain_find, plain_replace)
    else:
        with pytest.raises(ToolError, match=r"find (matches|does not match) a\.py"):
            replaced(text.encode(), find, replace)


def test_replacing_everywhere_takes_each_new_ending_from_its_own_line():
    files = Workspace({"a": b"x;x\r\ny\rx\nx"}).str_replace("a", "x", "1\n2", replace_all=True)
    assert files["a"] == b"1\r\n2;1\r\n2\r\ny\r1\n2\n1\r\n2"


@seed(4)
@given(st.lists(st.sampled_from(["a", "b", "ab", "aab"])).map("".join), st.text("ab", min_size=1, max_size=6))
def test_places_that_overlap_are_all_counted(around, find):
    text = find + around + find * 2
    count = sum(text.startswith(find, at) for at in range(len(text)))
    with pytest.raises(ToolError, match=f" {count} times"):
        replaced(text.encode(), find, "z")


def test_the_closest_line_is_found_among_many_that_are_alike():
    data = "".join(f"total_{n} = price * {n}\n" for n in range(3000)).encode()
    with pytest.raises(ToolError, match=r"closest lines are:\n2718\ttotal_2717 "):
        replaced(data, "total_2717 = price + 2717", "z")


SOURCE = b"def f():\n\tx = 1\n\ty = 2  \n\treturn x + y\n"


@pytest.mark.parametrize(
    ("find", "replace", "cause"),
    [
        ("   2\t\tx = 1", "z", "line numbers"),
        ("    x = 1", "z", "indentation differs: the file has tabs"),
        ("y = 2\n\treturn", "z", "trailing space"),
        ("return x+y", "z", "whitespace differs"),
        ("return x - y", "return x + y", "already applied"),
        ("return x * y", "z", "closest lines are:\n   4\t\treturn x \\+ y"),
        (" = ", "=", r"2 times \(lines 2, 3\)"),
        ("", "z", "find is empty"),
        ("x = 1", "x = 1", "change nothing"),
    ],
)
def test_a_miss_names_its_cause(find, replace, cause):
    with pytest.raises(ToolError, match=cause):
        replaced(SOURCE, find, replace)


@pytest.mark.parametrize(
    ("data", "replace", "cause"),
    [
        (b"x = '\xe9'", "y", "not valid utf-8"),
        (b"# coding: rot13\nx", "y", "not valid rot13"),
        (b"x\0", "y", "binary"),
        (b"# coding: latin-1\nx", "€", "cannot hold"),
        (b"x", "\ud800", "cannot hold"),
    ],
)
def test_an_edit_that_would_damage_a_file_is_refused(data, replace, cause):
    with pytest.raises(ToolError, match=cause):
        replaced(data, "x", replace)


def test_rewriting_a_file_keeps_its_mark_and_the_endings_of_untouched_lines():
    file = TextFile.decode("a.txt", codecs.BOM_UTF8 + b"a\nb\r\nc\r\nd\ne")
    assert file.rewrite("a\nB\nB2\nc\nd\ne") == codecs.BOM_UTF8 + b"a\nB\r\nB2\r\nc\r\nd\ne"


def test_lines_between_two_changes_keep_their_own_endings():
    file = TextFile.decode("a.txt", b"a\r\nb\nc\rd\r\ne\nf")
    assert file.rewrite("A\nb\nc\nd\nE\nf") == b"A\r\nb\nc\rd\r\nE\nf"


@pytest.mark.parametrize(
    ("path", "head", "encoding"),
    [
        ("a.md", "# Encoding: latin-1 and friends", "utf-8"),
        ("a.md", "# Encoding: how it works", "utf-8"),
        ("a.py", "# -*- coding: utf-8-unix -*-", "utf-8"),
        ("a.py", "# Encoding: how it works", "utf-8"),
        ("a.py", "#!/bin/python\r\n# vim: set fileencoding=latin-1 :", "latin-1"),
        ("a.py", "# José, coding: cp1252", "cp1252"),
        ("a.py", "x = 1\n# coding: latin-1", "utf-8"),
    ],
)
def test_only_python_declares_its_encoding_and_as_python_reads_it(path, head, encoding):
    files = Workspace({path: f"{head}\ncafé = 1\n".encode(encoding)}).str_replace(path, "café", "thé")
    assert files[path] == f"{head}\nthé = 1\n".encode(encoding)


def test_a_folder_holds_only_the_paths_below_it():
    files = Workspace(dict.fromkeys(["a.py", "a/b.py", "a/c/d.py", "a0/e.py", "a-b/f.py", "z/a/g.py"], ""))
    assert (list(files.inside("a")), list(files.inside("gone"))) == (["a/b.py", "a/c/d.py"], [])
