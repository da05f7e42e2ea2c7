import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pocket_agent as pa
from pocket_agent.traces import contents
from pocket_agent.traces.atif import dump_atif
from pocket_agent.workspace.diffs import changed_bytes
from pocket_agent.workspace.edits import digest
from tests.engine import edit, new_log, play
from tests.quick_runner import QuickRunner
from tests.sweeps import examples
from tests.traces.recording import RELEASE_1, of_type

PIECES = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"a", b"\xc3\xa9", b"\xff", b"\n"]), max_size=12).map(
    b"".join
)


@examples(150)
@given(PIECES, PIECES)
def test_the_changes_turn_the_old_bytes_into_the_new(old, new):
    data = bytearray(old)
    for start, end, replacement in reversed(list(changed_bytes(old, new))):
        data[start:end] = replacement
    assert data == new


async def edited(count, separator="\n", rows=2000):
    text = separator.join(f"row {n} caf\xe9 ".ljust(48, "x") for n in range(rows))
    places = random.Random(1).sample(range(rows), count)
    turns = [edit(f"row {n} caf\xe9", f"row {n} caf\xe8", "big.txt") for n in places]
    return await play(QuickRunner(), turns, new_log({"big.txt": text}), max_steps=count, budget=None)


@pytest.mark.parametrize("separator", ["\n", " "], ids=["many lines", "one line"])
async def test_an_edit_costs_its_own_size_and_not_the_files(separator):
    log = await edited(10, separator)
    log.undo()
    trace = pa.dump_trace(log)
    assert max(len(trace), len(dump_atif(log))) < 1.6 * len(log.files["big.txt"])
    assert pa.load_trace(json.dumps(json.loads(trace), sort_keys=True)).events == log.events


@pytest.mark.slow
async def test_96_edits_to_a_file_of_5_mb_make_a_trace_of_its_size_that_loads():
    log = await edited(96, rows=100_000)
    assert len(trace := pa.dump_trace(log).encode()) < 5_600_000
    assert (len(log.applied), pa.load_trace(trace).files) == (96, log.files)


def test_changes_far_apart_are_stored_apart():
    old = b"".join(b"line %d\n" % n for n in range(2000))
    stored = contents.store_content(b"first\n" + old.replace(b"line 1999", b"last"), old)
    assert [change["content"] for change in stored["changes"]] == [{"text": "first\n"}, {"text": "last"}]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda content, name: content["changes"][0].update(content={"text": "?"}),
            "does not match its hash",
        ),
        (lambda content, name: content["changes"][0].update(end=10**9), "outside the file"),
        (lambda content, name: content["changes"].append(content["changes"][0]), "overlap"),
        (lambda content, name: content.update(base=name), "does not come before it"),
    ],
)
async def test_damaged_changes_are_refused_with_the_step_and_the_file(damage, cause):
    document = json.loads(pa.dump_trace(await edited(3)))
    name = of_type(document, "file_changed")[1]["edits"][0]["after"]
    damage(document["contents"][name], name)
    with pytest.raises(pa.InputError, match=f"step 2 .*'big.txt'.*{cause}"):
        pa.load_trace(json.dumps(document))


async def test_a_small_trace_cannot_stand_for_any_amount_of_memory(monkeypatch):
    trace = pa.dump_trace(await edited(10))
    monkeypatch.setattr(contents, "MAX_BYTES", 1_000_000)
    with pytest.raises(pa.InputError, match="past 1 MB in all"):
        pa.load_trace(trace)


def second_edit(document):
    change = of_type(document, "file_changed")[1]
    return change.get("edit") or change["edits"][0]


def its_content(document):
    document["contents"][second_edit(document)["after"]]["text"] += "# Mine.\n"


def its_call(document):
    of_type(document, "model_replied")[7]["reply"]["blocks"][1]["arguments"]["replace"] = "pass"


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize(
    "by_hand",
    [
        its_content,
        its_call,
        lambda document: second_edit(document).update(before=second_edit(document)["after"]),
        lambda document: second_edit(document).update(after=digest(b"Mine.")),
        lambda document: second_edit(document).update(after="def mine(): ..."),
    ],
    ids=["content", "call", "before", "after", "text for a hash"],
)
def test_an_edit_that_was_changed_by_hand_is_refused_with_its_step_and_file(by_hand, version):
    text = (RELEASE_1 / "python-demo.json").read_bytes()
    document = json.loads(text if version == 1 else pa.dump_trace(pa.load_trace(text)))
    by_hand(document)
    with pytest.raises(pa.InputError, match=r"step 8\b.*'src/dates.py'"):
        pa.load_trace(json.dumps(document))
