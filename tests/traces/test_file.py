import copy
import json
import math
from dataclasses import replace
from typing import get_args

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Opaque, Reply, ToolUse, Usage
from pocket_agent.errors import InputError
from pocket_agent.traces import file
from pocket_agent.traces.atif import dump_atif
from pocket_agent.traces.file import SCHEMA, dump_trace, load_trace
from pocket_agent.traces.pieces import Recorder, join_pieces
from pocket_agent.traces.timeline import curve, fork
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.edits import digest
from tests.engine import CALC, new_log, play, results
from tests.quick_runner import QuickRunner
from tests.sweeps import examples
from tests.traces.recording import VERSION_1, of_type, stored, version_1

TEXT = VERSION_1.read_text("utf-8")


def test_the_trace_of_version_1_opens_for_ever():
    log = version_1()
    summary = summarise(log)
    assert set(get_args(ev.Event)) - set(map(type, log.events)) == {
        ev.LimitsChanged,
        ev.ContextTrimmed,
        ev.GapAccepted,
    }
    assert (summary.status, summary.verified, summary.steps) == ("finished", True, 10)
    assert (summary.edits_approved, summary.edits_rejected, summary.tests_fixed) == (3, 1, 2)
    assert log.files["calc.py"] == CALC.replace("a - b", "a + b").encode()
    assert (log.files["logo.png"], log.files["notes.txt"]) == (b"\x89PNG\r\n\0\xff", b"caf\xc3\xa9\r\n")
    assert log.prompt.messages[1].blocks[0].text == "Let me look. \ufffd"
    assert log.prompt.messages[1].opaque == Opaque("anthropic", {"signature": "abc"})


def test_what_is_written_today_fits_the_published_schema_and_loads_the_same():
    schema = json.loads(SCHEMA.read_bytes())
    jsonschema.Draft7Validator.check_schema(schema)
    text = dump_trace(version_1())
    jsonschema.validate(json.loads(text), schema)
    assert load_trace(text.encode()).events == version_1().events


def test_a_content_is_stored_once_and_text_stays_readable():
    text = dump_trace(new_log({"copy.py": CALC, "a.txt": "\u732b"}))
    assert text.count("def double") == 1
    assert "\u732b" in text


def test_a_project_that_has_not_run_is_a_trace():
    log = new_log({"empty": b"", "latin.txt": b"caf\xe9"}, seed=7, dependencies=("numpy==2.4.1",))
    assert load_trace(dump_trace(log)).events == log.events


def test_pieces_hold_only_new_contents_and_any_number_of_them_can_be_continued():
    log, recorder = version_1(), Recorder()
    events, contents = [], {}
    for event in log.events:
        piece = recorder.record(event)
        assert not piece.contents.keys() & contents.keys()
        events.append(piece.event.encode().decode())
        contents |= piece.contents
        restored = fork(load_trace(join_pieces(events, contents)))
        assert restored.events == log.events[: len(restored.events)]
    assert restored.events == log.events


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    "value", [math.nan, -math.inf, nested(60), nested(5000), 10**5000, b"x"], ids=lambda v: type(v).__name__
)
async def test_arguments_that_json_cannot_hold_are_a_tool_error_and_the_trace_loads(value):
    reply = Reply(
        (ToolUse("", "read_file", {"path": value}),),
        usage=Usage(-1, 10**400),
        opaque=Opaque("p", {"input": value}),
    )
    log = await play(QuickRunner(), [reply], max_steps=10**30, budget=10**30)
    assert "must be a JSON object with finite numbers" in results(log)[0]
    assert log.usage.estimated
    assert load_trace(dump_trace(log)).events == log.events


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff" + TEXT,
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n"),
        json.dumps(json.loads(TEXT), indent="\t", sort_keys=True),
        TEXT.replace('"timeout": 10.0', '"timeout": 10').replace('"version": 1', '"version": 1.0'),
    ],
    ids=["mark", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "crlf", "sorted", "numbers"],
)
def test_a_trace_that_was_saved_again_opens_as_usual(data):
    assert load_trace(data).events == version_1().events


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_trace_that_is_cut_anywhere_is_called_cut_off(encoding):
    data = TEXT.rstrip().encode(encoding)
    for length in range(5, len(data), 101):
        with pytest.raises(InputError, match="cut off"):
            load_trace(data[:length])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"<html>", "not a trace"),
        (b"[]", "not a trace"),
        (b'{"name": "left-pad"}', "not a trace"),
        (b"\x89PNG\r\n\x1a\n\xff", "not text"),
        (b"PK\3\4", "archive"),
        (b'{"format": "pocket-agent-trace", "version": 4, "novel": 1}', "newer .* version 4"),
        (b'{"format": "pocket-agent-trace", "version": "1"}', "version is not a whole number"),
        (b'{"format": "pocket-agent-trace", "version": 1}', "must contain"),
        (b'{"a": 1,\n "b" 2}', "line 2, column 6"),
        (b'{"a": NaN}', "not a number"),
        (b'{"a": 1e999}', "too large"),
        (b'{"a": ' + b"9" * 5000 + b"}", "too large"),
        (b'{"a": "\\\\", "b": ' + b"[" * 100_000, "nested more than 100"),
        (dump_atif(version_1()), "ATIF"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_file_that_is_no_trace_gets_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        load_trace(data)


def files(document):
    return document["events"][0]["project"]["files"]


def first(kind, **changes):
    return lambda document: of_type(document, kind)[0].update(changes)


def without(kind):
    return lambda document: document["events"].remove(of_type(document, kind)[0])


def many_copies(document):
    big = "x" * 1_000_000
    document["contents"][digest(big.encode())] = {"text": big}
    files(document).update(dict.fromkeys(map(str, range(300)), digest(big.encode())))


DAMAGE = {
    "does not match its hash": lambda d: d["contents"][files(d)["calc.py"]].update(text="pass"),
    "is missing": lambda d: d["contents"].pop(files(d)["calc.py"]),
    "outside the project": lambda d: files(d).update({"../x": files(d)["calc.py"]}),
    "normal form": lambda d: files(d).update({"./calc.py": files(d)["calc.py"]}),
    "over 20,000 files or 200 MB": many_copies,
    "dependencies": lambda d: d["events"][0]["project"].update(dependencies=["x @ file:///x.whl"]),
    "pattern that cannot be read": lambda d: d["events"][0]["policy"]["rules"][0].update(paths=["a\\"]),
    r"events\[1\].at must be smaller": first("agent_started", at=1e18),
    r"type must be one of": first("noticed", type="script"),
    "must open with RunStarted": without("run_started"),
    "starts a second time": lambda d: d["events"].append(d["events"][0]),
    "before the first test run": without("tests_ran"),
    "agent is not running": without("agent_started"),
    "not the next open one": without("tool_returned"),
    "no final check": without("checked"),
    "did not have": lambda d: of_type(d, "file_changed")[0]["edit"].update(before=None),
    "does not take back": lambda d: of_type(d, "file_changed")[1]["edit"].update(after=None),
    "no call to change it": lambda d: of_type(d, "file_changed")[1].update(cause="edit"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_trace_gets_its_cause(cause):
    document = stored()
    DAMAGE[cause](document)
    with pytest.raises(InputError, match=f"damaged.*{cause}"):
        load_trace(json.dumps(document))


def test_an_older_version_passes_through_its_migration(monkeypatch):
    """With the roles turned round: the file pretends to be older than a reader of version 2."""
    seen = []
    monkeypatch.setattr(file, "VERSION", 2)
    monkeypatch.setattr(file, "MIGRATIONS", {1: lambda old: old | {"events": old["events"][:1]}})
    monkeypatch.setattr(file, "_check_shape", lambda document: seen.append(document["version"]))
    assert (len(load_trace(TEXT).events), seen) == (1, [2])


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD = [None, True, 0, -1, 1.5, 10**30, "", "../x", "\ud800", "a" * 64, [], {}, [[]], {"type": "text"}]


@examples(100)
@given(st.randoms(use_true_random=True))
def test_any_change_to_a_trace_gives_a_usable_log_or_an_input_error(random):
    document = stored()
    everywhere = list(places(document))
    (parent, key), (other, other_key) = random.choice(everywhere), random.choice(everywhere)
    events = document["events"]
    match random.randrange(4):
        case 0:
            del parent[key]
        case 1:
            parent[key] = random.choice(ODD)
        case 2:
            parent[key] = copy.deepcopy(other[other_key])
        case 3:
            events.insert(random.randrange(len(events)), events.pop(random.randrange(len(events))))
    try:
        log = load_trace(json.dumps(document))
    except InputError as error:
        assert len(str(error)) < 800
        return
    assert load_trace(dump_trace(fork(log))).events == fork(log).events
    assert json.loads(dump_atif(log).encode())["extra"]["summary"]["steps"] == log.steps
    assert all(point.passing <= point.total for point in curve(log))


@examples(100)
@given(st.integers(0, len(TEXT)), st.binary(max_size=6), st.integers(0, 20))
def test_any_damage_to_the_bytes_gives_a_log_or_an_input_error(at, noise, lost):
    data = TEXT.encode()
    try:
        assert isinstance(load_trace(data[:at] + noise + data[at + lost :]), Log)
    except InputError as error:
        assert str(error).endswith(".")


def test_a_time_at_either_end_of_the_range_can_be_exported():
    for at in 0, 32_000_000_000:
        log = load_trace(dump_trace(Log([replace(new_log().start, at=at)])))
        assert json.loads(dump_atif(log))["steps"][0]["timestamp"][:4] in ("1970", "2984")
