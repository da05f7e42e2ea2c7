import gc
import hashlib
import weakref
from unittest.mock import patch

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from pocket_agent.core import events as ev
from pocket_agent.core.ports import Verdict
from pocket_agent.errors import InputError
from pocket_agent.models.scripted import call
from pocket_agent.toolbox import parse_policy
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.workspace.patterns import compiled
from tests.engine import CALC, FIX, Verdicts, decisions, edit, new_log, play, results, rule

PEEKING_TEST = "def test_x(a=int(open('vault/keys.py').readlines()[1].strip())): pass"


def test_deny_beats_ask_and_ask_beats_allow_in_any_order():
    policy = parse_policy(rule("allow", "edit") + rule("deny", "*", "*.lock") + rule("ask", "edit", "src/**"))
    assert policy.decide("write_file", "edit", "notes.md").action == "allow"
    assert policy.decide("write_test", "edit", "src/a.py").action == "ask"
    assert policy.decide("propose_edit", "edit", "src/a.lock").rule == "rule 2: deny * *.lock"
    assert policy.decide("run_tests", "run").action == "allow"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rule("deny", "edit") + "\n" + rule("block", "edit"), r"Rule 2 .*\(line 5\): decision is 'block'"),
        (rule("deny", "bash"), r"Rule 1 .*\(line 1\): tool is 'bash'"),
        ('[[rule]]\ntool = "edit"', "decision is missing"),
        (rule("deny", "edit") + 'paths = "a"', "'paths' is not a key"),
        (rule("deny", "edit") + "protect_tests = false", "above the first rule"),
        (rule("deny", "edit") + "path = 3", "path must be a pattern"),
        (rule("deny", "edit", "./src/*"), "would never match"),
        (rule("deny", "edit") + r"path = 'src\a.py'", "forward slashes"),
        (rule("deny", "edit", "!src"), "matches no file"),
        (rule("deny", "edit", "#a"), "not a gitignore-style pattern"),
        (rule("deny", "run_python", "a"), "works on no one file"),
        ('\nprotect_tests = "no"', r"\(line 2\) must be true or false"),
        ("\n[[rules]]", r"unknown key 'rules' \(line 2\)"),
        ("[rule]", "double brackets"),
        ("\n\nprotect_tests = ", "not valid TOML"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_policy(text)


VALUES = st.sampled_from(['"deny"', '"edit"', "[]", "{}", "1", '["a", 1]']) | st.text("*[]!\\/a-^ ").map(repr)
LINES = st.tuples(st.sampled_from(["path", "tool", "decision", "rule"]), VALUES).map(" = ".join)


@seed(4)
@given(st.lists(LINES | st.just(rule("deny", "edit")) | st.text(max_size=5), max_size=4).map("\n".join))
def test_any_text_gives_a_policy_that_decides_or_a_clear_error(text):
    try:
        policy = parse_policy(text)
    except InputError as error:
        assert "policy" in str(error) or "protect_tests" in str(error)
    else:
        assert policy.decide("write_file", "edit", "a/b").action in ("ask", "deny")


async def test_auto_approve_and_grants_never_override_a_deny_under_any_spelling(runner):
    log = new_log(policy=rule("deny", "edit", "/calc.py"))
    log.append(ev.PolicyChanged(log.policy.granting("calc.py")))
    turns = [edit("a - b", "a + b", "x/../calc.py"), call("write_file", path=".\\calc.py", content="")]
    await play(runner, [turns], log, max_steps=1)
    assert log.files["calc.py"].decode() == CALC
    assert [(d.rule, d.by, d.allowed) for d in decisions(log)] == [
        ("rule 1: deny edit /calc.py", "policy", False)
    ] * 2


async def test_a_grant_answers_later_edits_to_its_file_until_it_is_revoked(runner):
    reviewer = Verdicts(Verdict(True, always=True), Verdict(False), Verdict(False))
    other = call("write_file", path="notes.md", content="x")
    log = await play(runner, [[FIX, edit("* 2", "* 3"), other]], reviewer=reviewer, max_steps=1)
    log.append(ev.PolicyChanged(log.policy.revoking("calc.py")))
    await play(runner, [edit("* 3", "* 4")], log, reviewer, max_steps=1)
    assert [decision.by for decision in decisions(log)] == ["person", "grant", "person", "person"]


async def test_a_deny_added_while_a_review_waits_still_wins(runner):
    log = new_log()

    def tighten_and_approve():
        log.append(ev.PolicyChanged(parse_policy(rule("deny", "edit"))))
        return Verdict(True)

    await play(runner, [FIX], log, Verdicts(tighten_and_approve), max_steps=1)
    assert log.files["calc.py"].decode() == CALC


async def test_the_audit_trail_names_the_rule_the_answerer_the_note_and_both_hashes(runner):
    log = await play(
        runner, [[call("list_files"), FIX]], reviewer=Verdicts(Verdict(True, "Good")), max_steps=1
    )
    listed, edited = decisions(log)
    assert (listed.action, listed.by, listed.allowed) == ("allow", "policy", True)
    assert (edited.action, edited.rule, edited.by, edited.note) == (
        "ask",
        "default: changing asks",
        "person",
        "Good",
    )
    assert edited.files[0].hash_before == hashlib.sha256(CALC.encode()).hexdigest()
    assert (
        edited.files[0].hash_after
        == hashlib.sha256(log.files["calc.py"]).hexdigest()
        != edited.files[0].hash_before
    )


@pytest.mark.parametrize("tool", ["read", "read_file", "*"])
async def test_a_denied_read_leaks_nothing_by_any_tool(runner, tool):
    files = {"vault/keys.py": "def key():\n    raise ValueError('hunter' + '2-swordfish'[:1])\n"}
    turns = [
        call("read_file", path="vault/keys.py"),
        call("read_file", path="vault/none.py"),
        call("read_file", path="vaul/keys.py"),
        call("list_files"),
        call("search", text="hunter"),
        edit("raise ValueErr(", "x", "vault/keys.py"),
        call("run_python", code="import glob; print([open(p).read() for p in glob.glob('*/*.py')])"),
        edit("return a - b", "assert 0, open('vault/keys.py').read()"),
        call("run_tests"),
        call("write_test", path="tests/test_calc.py", name="test_x", code=PEEKING_TEST),
    ]
    log = await play(runner, [turns], new_log(files, rule("deny", tool, "vault/")), max_steps=1)
    answers = results(log)
    assert not any("swordfish" in answer for answer in answers)
    assert answers[0].replace("keys", "none") == answers[1]
    assert not any("vault" in answer for answer in answers[2:5])
    assert "test_double" in answers[6]
    assert "[hidden by the policy]" in answers[8]


async def test_a_failed_assertion_does_not_show_a_value_from_a_denied_file(runner):
    files = {
        "keys.py": "KEY = 'swordfish'\n",
        "test_key.py": "from keys import KEY\ndef test(): assert not KEY",
    }
    log = await play(
        runner, [call("run_tests")], new_log(files, rule("deny", "read", "keys.py")), max_steps=1
    )
    assert "swordfish" not in str(log.prompt) and "test_key.py:2" in str(log.prompt)


async def test_a_missed_edit_does_not_quote_a_file_until_reading_it_was_approved(runner):
    miss, log = edit("return a * b", "x"), new_log(policy=rule("ask", "read", "calc.py"))
    await play(runner, [[miss, call("read_file", path="calc.py"), miss]], log, max_steps=1)
    assert ["closest lines" in answer for answer in results(log)] == [False, False, True]


async def test_a_read_that_asks_is_listed_but_not_searched_and_can_be_rejected(runner):
    turns = [call("list_files"), call("search", text="a - b"), *[call("read_file", path="calc.py")] * 2]
    reviewer = Verdicts(Verdict(False), Verdict(True))
    log = await play(runner, [turns], new_log(policy=rule("ask", "read", "calc.py")), reviewer, max_steps=1)
    listed, searched, rejected, read = results(log)
    assert "calc.py" in listed.split()
    assert (
        searched
        == "No file holds 'a - b'.\n[Not searched, since reading them needs approval: 1 of the files.]"
    )
    assert rejected == "Call rejected by reviewer"
    assert "a - b" in read


@pytest.mark.parametrize("source", ["TOML", "a trace"])
def test_any_number_of_rules_stay_compiled_for_as_long_as_their_policy_lives(source):
    toml = "".join(rule("deny", "read", f"vault_{n}/**") for n in range(600))
    policy = (
        parse_policy(toml)
        if source == "TOML"
        else load_trace(dump_trace(new_log(policy=toml, demo="python"))).policy
    )
    with patch.object(GitIgnoreSpec, "from_lines", wraps=GitIgnoreSpec.from_lines) as compiling:
        for _ in range(3):
            assert policy.decide("read_file", "read", "vault_599/key").action == "deny"
    assert compiling.call_count <= 600
    spec = weakref.ref(compiled(policy.rules[0].paths))
    del policy
    gc.collect()
    assert spec() is None
