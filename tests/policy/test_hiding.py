"""What the policy hides reaches neither a model nor an export."""

import hashlib
import json

import pytest

import pocket_agent as pa
from pocket_agent.core.events import Noticed, PolicyChanged
from pocket_agent.traces.atif import dump_atif
from tests.engine import FINISH, FIX, add_test, new_log, play, results, rule, statuses
from tests.warm_runner import warm

SECRET = "correcthorsebattery"
LONG = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(8))
CONFIG = f"password = {SECRET}\ntoken: abc123  # prod\nlong = {LONG}\n"
HIDE = rule("deny", "read", "prod.conf")
READ = "open('prod.conf').read()"
PARTS = (SECRET, "abc123", LONG[:12], LONG[-12:], SECRET.encode().hex()[:20])

LEAKS = {
    "a value": f"def test_it(): assert {READ}.split()[2] == 'x'",
    "one before a comment": f"def test_it(): assert {READ}.split()[4] == 'x'",
    "one that pytest shortens": f"def test_it(): assert [{READ}.split()[-1]] is None",
    "one that is encoded": f"def test_it(): assert {READ}.split()[2].encode().hex() == ''",
    "a print": f"def test_it(): print({READ}); assert 0",
    "read on import": f"TEXT = {READ}\ndef test_it(): assert TEXT.split()[2] == ''",
    "read by an earlier test": f"def test_a(): globals().update(T={READ})\ndef test_b(): assert not T[11:30]",
    "a file that does not load": f"raise ValueError({READ}.split()[2])",
    "a moved file": "import os\ndef test_it(): os.rename('prod.conf', 'b'); assert not open('b').read()",
    "a worker that dies": f"import os\ndef test_a(): assert not {READ}[11:30]\ndef test_b(): os._exit(1)",
    "inside an id": f"from pytest import mark\n"
    f"@mark.parametrize('w', ['db://bob:' + {READ}[11:30] + 'x@db'])\ndef test(w): 1 / 0",
    "a test's id": f"import pytest\n@pytest.mark.parametrize('w', {READ}.split()[2::2])\ndef test(w): 1 / 0",
}


def assert_no_secret(text):
    assert [part for part in PARTS if part in text] == []


@pytest.mark.parametrize("way", LEAKS)
async def test_a_failure_quotes_no_hidden_file_and_other_failures_are_shown_whole(runner, way):
    log = new_log({"prod.conf": CONFIG, "test_conf.py": LEAKS[way]}, HIDE)
    calls = [pa.call("run_tests"), pa.call("run_tests", selection=["test_conf.py"]), pa.call("locate_fault")]
    await play(runner, [calls, [FIX, FINISH]], log)
    assert any(part in str(log.first_tests) for part in PARTS)
    assert "assert -1 == 5" in str(log.prompt.messages[0])
    is_told = any("The tests read prod.conf" in e.text for e in log.events if isinstance(e, Noticed))
    assert is_told or way == "a worker that dies"
    for text in str(log.prompt), pa.dump_trace(log), dump_atif(log):
        assert_no_secret(text)


async def test_nor_does_a_javascript_failure(runner):
    test = """import test from "node:test"; import assert from "node:assert";
import keys from "./keys.json" with { type: "json" };
test("a", () => assert.equal(keys.a.toUpperCase(), "")); test("b", () => assert.equal(1, 2));"""
    project = pa.Project({"a.test.js": test, "keys.json": json.dumps({"a": SECRET})}, language="javascript")
    log = pa.start_run(project, policy=pa.parse_policy(rule("deny", "read", "keys.json")))
    await play(runner, [pa.call("run_tests")], log, max_steps=1)
    assert SECRET.upper() in str(log.first_tests)
    assert SECRET.upper() not in str(log.prompt) + pa.dump_trace(log)


async def test_nor_does_a_test_that_the_model_writes(runner):
    log = new_log({"prod.conf": CONFIG, "boom.py": f"raise ValueError({READ}.split()[2])"}, HIDE)
    peek = f"def test_peek():\n    assert not {READ}.split()[2]"
    await play(
        runner,
        [[add_test("test_peek", peek), add_test("test_boom", "import boom\ndef test_boom(): assert boom")]],
        log,
        max_steps=1,
    )
    assert statuses(log) == ["ok", "error"]
    assert_no_secret(str(log.prompt))


async def test_a_file_that_needs_approval_is_quoted_only_once_it_has_that(runner):
    log = new_log({"prod.conf": CONFIG, "test_conf.py": LEAKS["a value"]}, rule("ask", "read", "prod.conf"))
    calls = [pa.call("run_tests"), pa.call("read_file", path="prod.conf"), pa.call("run_tests")]
    await play(runner, [calls], log, max_steps=1)
    assert [SECRET in text for text in results(log)] == [False, True, True]


async def test_tests_that_read_no_hidden_file_run_only_once(runner):
    class Counting(pa.SandboxWrapper):
        runs = 0

        async def run_tests(self, project, selection=()):
            self.runs += 1
            return await super().run_tests(project, selection)

    log = await play(
        counting := Counting(runner),
        [pa.call("list_files")],
        new_log({"prod.conf": CONFIG}, HIDE),
        max_steps=1,
    )
    assert counting.runs == 1
    assert "assert -1 == 5" in pa.load_trace(pa.dump_trace(log)).first_tests.results[0].message


@pytest.mark.parametrize("path", [None, "prod.conf"])
async def test_a_deny_on_read_file_covers_search(quick, path):
    log = new_log({"prod.conf": CONFIG}, rule("deny", "read_file", path))
    await play(
        quick,
        [[pa.call("search", text="password"), pa.call("search", text="=", path="prod.conf")]],
        log,
        max_steps=1,
    )
    assert_no_secret(str(log.prompt))


FILES = dict.fromkeys(["a/x.txt", "b.pem", "c.crt", "app/[id]/keys.txt", "Secrets/k", "shop/cart.py"], "")


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("/home/me/shop/a/", ["a/x.txt"]),
        ("~/code/shop/b.pem", ["b.pem"]),
        ("shop/a/", ["a/x.txt"]),
        ("shop/", ["shop/cart.py"]),
        ("/home/me/shop/shop/cart.py", ["shop/cart.py"]),
        ("a/, *.pem", ["a/x.txt", "b.pem"]),
        ("shop/a/, shop/b.pem", ["a/x.txt", "b.pem"]),
        ("*.{pem,crt}", ["b.pem", "c.crt"]),
        ("app/[id]/keys.txt", ["app/[id]/keys.txt"]),
        ("secrets/", ["Secrets/k"]),
        ("[bc].*", ["b.pem", "c.crt"]),
    ],
)
def test_a_deny_is_taken_as_it_is_meant(pattern, hidden):
    log = new_log(FILES, rule("deny", "read", pattern), name="shop")
    assert log.hidden_files == hidden
    assert pa.load_trace(pa.dump_trace(log)).hidden_files == hidden


def test_a_backup_of_a_hidden_file_is_hidden_with_it():
    copies = ["a/.prod.conf.swp", "prod copy.conf", "prod.conf", "prod.conf.bak2", "prod.conf~"]
    assert new_log(dict.fromkeys([*copies, "prod.config"], "x"), HIDE).hidden_files == copies


def test_an_allow_is_taken_only_as_it_is_written():
    policy = new_log(FILES, rule("allow", "edit", ["secrets/", "shop/a/"]), name="shop").policy
    assert {policy.decide("write_file", "edit", path).action for path in FILES} == {"ask"}


@pytest.mark.parametrize("pattern", ["secret/", "/elsewhere/a/", "*.pen", "a/ b.pem"])
def test_a_deny_that_would_hide_nothing_is_named_before_the_run_starts(pattern):
    with pytest.raises(pa.InputError, match=r"Rule 2 of the policy \(deny read .*matches no file of shop"):
        new_log(FILES, rule("ask", "read", "a/") + rule("deny", "read", pattern), name="shop")


async def test_a_deny_may_be_about_a_skipped_file_or_one_to_come_and_an_idle_pattern_gets_a_warning(quick):
    policy = (
        rule("deny", "read", [".env", "/.aws/config"])
        + rule("deny", "read", "a/, *.pen")
        + rule("deny", "edit", "*.lock")
    )
    log = await play(
        quick, [FINISH], new_log(FILES, policy, skipped=((".env", "a secret"), (".aws/", "a secret")))
    )
    assert [event.text for event in log.events if isinstance(event, Noticed)] == [
        "In rule 2 of the policy, no file of the project matches '*.pen'.",
        "In rule 3 of the policy, no file of the project matches '*.lock'.",
    ]


@pytest.mark.parametrize("way", ["a value", "a test's id"])
async def test_an_export_needs_the_hidden_files_back_to_be_verified_or_continued(runner, way):
    log = new_log({"prod.conf": CONFIG, "test_conf.py": LEAKS[way]}, HIDE)
    await play(runner, [[pa.call("read_file", path="prod.conf"), FIX, FINISH]], log)
    text = pa.dump_trace(log)
    assert hashlib.sha256(CONFIG.encode()).hexdigest() not in text
    bare = pa.load_trace(text)
    assert pa.summarise(bare).verdict == pa.summarise(log).verdict
    for work in pa.replay(bare, runner), play(runner, [FINISH], bare):
        with pytest.raises(pa.InputError, match=r"exported without prod\.conf"):
            await work
    whole = pa.load_trace(text, files=log.files)
    assert whole.files == log.files
    assert await pa.replay(whole, warm(runner)) == pa.ReplayReport(None)


async def test_a_file_that_is_hidden_only_after_it_was_read_is_left_out_too(runner):
    log = new_log({"prod.conf": CONFIG, "test_conf.py": LEAKS["a value"]})
    await play(runner, [pa.call("read_file", path="prod.conf")], log, max_steps=1)
    assert SECRET in results(log)[0] and SECRET in str(log.prompt.messages[0])
    log.append(PolicyChanged(pa.parse_policy(HIDE)))
    assert_no_secret(pa.dump_trace(log))


def test_a_strangers_trace_is_given_no_file_that_it_would_not_hide():
    trace = json.loads(pa.dump_trace(new_log({"prod.conf": CONFIG}, HIDE)))
    trace["events"][0]["policy"]["rules"] = []
    assert pa.load_trace(json.dumps(trace), files={"prod.conf": b"mine"}).files["prod.conf"] == b""
