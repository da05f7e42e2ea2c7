"""`pocket-agent grade`, on a class that hands in everything that it should not."""

import csv
import json

from pocket_agent import Workspace
from pocket_agent.projects.hand_in import HandIn, dump_hand_in, fingerprints
from tests.cli.terminal import command, shop
from tests.cli.test_verify import HIDDEN
from tests.engine import CALC, FIXED, TESTS
from tests.projects.packing import written, zipped
from tests.projects.test_patches import FILES, PLAIN

FORMULA = '=HYPERLINK("http://example.com");@Zo\xeb\x1b[2J'


def hand_in(name, changes, opened=FILES, **claims):
    changes = {path: text.encode() for path, text in changes.items()}
    document = dump_hand_in(HandIn(name, "shop", fingerprints(Workspace(opened)), changes, ["by hand"], []))
    return json.dumps(json.loads(document) | claims)


def test_each_hand_in_gets_its_row_and_only_its_changed_files_count(tmp_path):
    shop(tmp_path, HIDDEN | {"task.toml": "timeout = 0.5"})
    good, five = hand_in("Ann", {"calc.py": FIXED}), {"calc.py": CALC.replace("a - b", "5")}
    inbox = {
        "a.hand-in.json": good,
        "a2.json": good.replace("\n", "\r\n").encode("utf-16"),
        "b.json": hand_in("Ben", five | dict.fromkeys(HIDDEN, ""), verdict="Verified", hidden_tests={}),
        "c.json": hand_in("Cy", {"calc.py": FIXED, "tests/test_calc.py": TESTS.replace("== 8", "!= 0")}),
        "d.json": good[:-30],
        "e.json": hand_in("Eve", {"leap.py": ""}, {"leap.py": "1"}),
        "f.json": hand_in("Flo", {"calc.py": CALC.replace("return a - b", "while True: pass")}),
        "g.json": hand_in(FORMULA, {}),
        "h.json": hand_in("Hal", {"../../calc.py": FIXED}),
        "student 1.patch": PLAIN,
        "student 2.zip": zipped({"mine/calc.py": FIXED, "notes.txt": "", "__MACOSX/._calc.py": "\0"}),
        "student 3/fix.patch": PLAIN,
        "student 4/shop/calc.py": FIXED,
        "calc.py": FIXED,
        ".DS_Store": "\0",
        "grades.csv": "",
    }
    written(tmp_path / "inbox", inbox)
    done = command(tmp_path, "grade", "shop", "inbox", "--csv", "inbox/grades.csv", "--json")
    rows = [(each["name"], each["outcome"], each["problem"]) for each in done.report["hand_ins"]]
    assert rows == [
        ("Ann", "verified", None),
        ("Ann", "verified", "duplicate"),
        ("Ben", "failed", None),
        ("Cy", "unproven", None),
        ("calc", "verified", None),
        ("d", "failed", "damaged"),
        ("Eve", "failed", "foreign"),
        ("Flo", "failed", "endless"),
        (FORMULA, "failed", None),
        ("Hal", "failed", "damaged"),
        ("student 1", "verified", None),
        ("student 2", "verified", None),
        ("student 3/fix", "verified", None),
        ("student 4/shop", "verified", None),
    ]
    assert done.returncode == 0 and "[14/14]" in done.stderr and "\x1b" not in done.stderr
    data = (tmp_path / "inbox" / "grades.csv").read_bytes()
    table = list(csv.reader(data.decode("utf-8-sig").splitlines()))
    assert data.startswith(b"\xef\xbb\xbfName,") and len(table) == 15
    assert table[1][:9] == ["Ann", "verified", "", "2", "2", "1", "1", "0", "by hand"]
    assert table[3][3:7] == ["2", "2", "0", "1"] and "test_more" in table[3][10]
    assert table[9][0] == "'=HYPERLINK(\"http://example.com\");'@Zo\xeb\\x1b[2J"


def test_a_mistake_on_the_command_line_is_refused_before_any_work(invoke, tmp_path):
    shop(written(tmp_path, {"a.json": hand_in("Ann", {})}))
    for arguments, message in [
        (["shop"], "nothing to grade"),
        (["a.json", "shop"], "is a hand-in"),
        (["shop", "a.json", "--csv", "a.json"], "the hand-in a.json"),
    ]:
        done = invoke(tmp_path, "grade", *arguments)
        assert done.returncode == 2 and message in done.stderr
