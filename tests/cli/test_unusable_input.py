"""All of these are refused before a browser or a model is needed."""

import json
import sys

import pytest
from click.testing import CliRunner

from pocket_agent.cli.main import main
from pocket_agent.cli.run_options import load_policy
from pocket_agent.core.policy import Rule
from pocket_agent.errors import InputError
from tests.cli.serving import COMMAND
from tests.cli.terminal import command, shop
from tests.engine import CALC
from tests.traces.recording import VERSION_1

POLICY = '# caf\xe9\r\n[[rule]]\r\ndecision = "deny"\r\ntool = "edit"\r\npath = "src/**"\r\n'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("test nowhere", "nowhere does not exist"),
        ("test", "Missing argument"),
        ("test shop --seed 1", "--seed picks the bugs of a demo"),
        ("test shop --timeout nan", "--timeout must be more than 0"),
        ("test shop --tests ../x", "names nothing in the project"),
        ("run shop --set-aside test_gone", "--set-aside test_gone names nothing in the project"),
        ("run --resume run.json --set-aside test_add", "Leave out --set-aside"),
        ("run shop --max-steps 0", "--max-steps"),
        ("run shop --api-key x", "No such option"),
        ("run shop --tools read_file,shell", "no tool called 'shell'"),
        ("run shop --model m", "need --protocol"),
        ("run shop --effort low", "need --protocol"),
        ("run shop --effort most", "'low', 'medium', 'high'"),
        ("run shop --max-cost 0", "US dollars above 0"),
        ("run shop --max-cost nan", "US dollars above 0"),
        ("run shop --max-cost 1,000", "thousands or decimals"),
        ("run shop --context 0", "--context"),
        ("run shop --protocol openai", "needs --model"),
        ("run shop --policy none.toml", "none.toml could not be read"),
        ("run shop --policy shop/calc.py", "not valid TOML"),
        ("run shop --policy latin.toml", "Save it as UTF-8"),
        ("run demo:python --write", "--write needs a project that is a folder"),
        ("run shop --trace shop", "is a folder"),
        ("run shop --trace no/run.json", "folder that does not exist"),
        ("run shop --trace run.json/x", "cannot be written"),
        ("run shop --trace out --patch ./out", "would overwrite the file of --trace"),
        ("run shop --patch shop/calc.py", "would overwrite the project's calc.py"),
        ("run shop --trace shop/.env", "would overwrite the project's .env"),
        ("run shop --mode rewrite", "'fix', 'feature', 'refactor'"),
        ("run", "Missing argument 'PROJECT'"),
        ("run shop --message hello", "--message goes with --resume"),
        ("run shop --resume run.json --mode fix", "Leave out --mode"),
        ("run --resume run.json --write", "Use --patch"),
        ("run --resume run.json --patch run.json", "would overwrite the trace"),
        ("run --resume cut.json", "cut off"),
        ("replay shop", "could not be read"),
        ("replay cut.json", "cut off"),
        ("replay run.json --atif run.json", "would overwrite the trace"),
    ],
)
def test_unusable_input_is_status_2_with_its_cause_in_json(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(shop(tmp_path).parent)
    (tmp_path / "shop/.env").write_text("KEY=1")
    (tmp_path / "latin.toml").write_text(POLICY.replace("src", "caf\xe9"), "cp1252")
    (tmp_path / "run.json").write_bytes(VERSION_1.read_bytes())
    (tmp_path / "cut.json").write_bytes(VERSION_1.read_bytes()[:999])
    done = CliRunner().invoke(main, [*arguments.split(), "--json"])
    error = json.loads(done.stdout)["error"]
    assert (done.exit_code, error["kind"]) == (2, "input")
    assert cause in error["message"]
    assert cause in done.stderr
    assert (tmp_path / "shop/calc.py").read_text() == CALC


def test_without_json_an_error_is_plain_text_on_standard_error(tmp_path):
    done = command(tmp_path, "replay", "no\x1b[2Jthing")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(r"Error: no\x1b[2Jthing could not be read")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_policy_is_read_in_any_usual_encoding(encoding, tmp_path):
    (tmp_path / "policy.toml").write_bytes(POLICY.encode(encoding))
    assert load_policy(tmp_path / "policy.toml").rules == (Rule("deny", "edit", ("src/**",)),)


@pytest.mark.parametrize(
    "arguments", ["{}", "--{}", "test shop {}", "test --{}", "run shop --mode {}", "test {}"]
)
def test_an_error_that_quotes_an_argument_spells_out_what_a_terminal_would_obey(arguments):
    done = CliRunner().invoke(main, arguments.format("a\x1b]0;title\x07\u202eb").split(" "))
    assert done.exit_code == 2
    assert "]0;title" in done.output
    assert not set("\x1b\x07\u202e") & set(done.output)


def test_a_policy_in_a_code_page_is_refused_with_the_line_to_mend(tmp_path):
    (tmp_path / "policy.toml").write_bytes("\n# café".encode("cp1252"))
    with pytest.raises(InputError, match="not in UTF-8, at line 2"):
        load_policy(tmp_path / "policy.toml")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(
    ("event", "cause"),
    [("{}", "over 100,000 events"), ("0", "over 100,000 events"), (None, "far more objects")],
)
def test_a_huge_trace_of_empty_events_is_refused_in_little_memory(tmp_path, event, cause):
    event = event or str([{}] * 100_000)
    events = f"{event}," * (100_000_000 // (len(event) + 1))
    (tmp_path / "run.json").write_text(
        f'{{"format": "pocket-agent-trace", "version": 3, "events": [{events}0]}}'
    )
    capped = (
        *COMMAND[:2],
        f"import resource as r; r.setrlimit(r.RLIMIT_DATA, (500 << 20,) * 2); {COMMAND[2]}",
    )
    done = command(tmp_path, "replay", "run.json", program=capped)
    (tmp_path / "run.json").unlink()
    assert (done.returncode, cause in done.stderr) == (2, True)
