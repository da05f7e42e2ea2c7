"""What a program written against the first release can call. Never change these lists."""

import inspect
import json

import pytest
from click.testing import CliRunner

import pocket_agent as pa
from pocket_agent.cli.main import main
from pocket_agent.toolbox import TOOLS

MODEL = "model, *, transport, api_key='', base_url='', max_output_tokens=None"
SIGNATURES = {
    "AnthropicModel": MODEL,
    "AutoApprove": "",
    "Fragment": "kind, text",
    "HttpxTransport": "",
    "Log.undo": "self",
    "Message": "role, blocks, opaque=None",
    "MockModel": "",
    "Model.reply": "self, prompt, on_fragment",
    "ModelError": "kind, message",
    "OpenAIChatModel": MODEL,
    "OpenAIResponsesModel": MODEL,
    "Project": "files, *, name='project', language='python', test_paths=(), timeout=10.0, hidden_tests=...",
    "Prompt": "system, messages, tools",
    "Reply": "blocks, thinking='', usage=None, opaque=None",
    "Review": "call, rule, edit=None",
    "Reviewer.review": "self, review",
    "SandboxError": "message",
    "ScriptedModel": "turns",
    "Summary": "status, verified, steps, edits_approved, edits_rejected, tests_fixed, tokens, seconds, error",
    "Summary.to_json": "self",
    "Text": "text",
    "ToolResult": "call_id, content, is_error=False",
    "ToolUse": "id, name, arguments=..., malformed=''",
    "Usage": "input, output, cached=0, estimated=False",
    "Verdict": "approved, note='', amended=None, always=False, by='person'",
    "Workspace": "files=None",
    "Workspace.read": "self, path",
    "Workspace.str_replace": "self, path, find, replace",
    "Workspace.write": "self, path, data",
    "call": "tool, /, **arguments",
    "dump_trace": "log",
    "load_project": "source, *, seed=None",
    "load_trace": "data",
    "make_patch": "before, after",
    "open_sandbox": "index_url=''",
    "parse_policy": "toml",
    "run_agent": "log, *, model, runner, reviewer, message='', max_steps=25, budget=500000, on_fragment=None",
    "start_run": "project, *, task='Fix the failing tests', tools=None, policy=None",
}
"""`...` stands for a default that a factory makes."""

PROJECT = "x --seed 1 --tests a --tests b --with a --with b --index-url u --timeout 1.5 --include a"
COMMAND_LINES = [
    f"test {PROJECT} --json",
    f"run {PROJECT} --task t --tools a,b --policy p --yes --base-url u --model m --max-steps 1 --budget 1",
    "run x --max-output 1 --trace t --patch p --write --json",
    *(f"run x --protocol {name}" for name in ("mock", "openai", "responses", "anthropic")),
    "replay t --atif a --index-url u --json",
    "serve --port 0 --no-browser",
    "build d",
]

JSON_KEYS = {
    "test": "results counts notes",
    "run": "status verified steps edits_approved edits_rejected tests_fixed tokens seconds verdict claim",
    "replay": "matches difference recorded",
}

TOOL_ARGUMENTS = {
    "list_files": ([], ["folder"]),
    "read_file": (["path"], ["start_line", "end_line"]),
    "run_tests": ([], ["selection"]),
    "propose_edit": (["path", "find", "replace", "reason"], []),
    "finish": (["summary"], []),
    "write_test": (["path", "name", "code"], []),
    "write_file": (["path", "content"], []),
    "search": (["text"], []),
    "run_python": (["code"], []),
}
"""The required ones, and the optional ones."""


@pytest.mark.parametrize("name", SIGNATURES)
def test_every_argument_keeps_its_name_place_and_default_and_new_ones_are_optional(name):
    then = inspect.signature(eval(f"lambda {SIGNATURES[name]}: None")).parameters
    now = inspect.signature(eval(name, {each: getattr(pa, each) for each in pa.__all__})).parameters
    positional = [key for key, old in then.items() if old.kind is old.POSITIONAL_OR_KEYWORD]
    assert list(now)[: len(positional)] == positional
    for key, old in then.items():
        assert now[key].kind is old.kind
        assert now[key].default is not old.empty if old.default is ... else now[key].default == old.default
    assert all(new.default is not new.empty for key, new in now.items() if key not in then)


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_every_command_line_still_parses(line):
    name, *arguments = line.split()
    assert main.commands[name].make_context(name, arguments).args == []


@pytest.mark.parametrize("name", TOOL_ARGUMENTS)
def test_every_tool_takes_the_arguments_that_a_script_gave_it(name):
    (required, optional), schema = TOOL_ARGUMENTS[name], TOOLS[name].spec.schema
    assert schema["required"] == required
    assert set(optional) <= schema["properties"].keys()


@pytest.mark.parametrize("name", JSON_KEYS)
def test_unusable_input_still_gives_status_2_and_every_json_key(name, tmp_path):
    done = CliRunner().invoke(main, [name, str(tmp_path / "missing"), "--json"])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["error"]["kind"]) == (2, "input")
    assert set(JSON_KEYS[name].split()) <= report.keys()


async def test_the_first_example_of_its_manual_gives_the_same_result(runner):
    fix = {"path": "src/slugify.py", "find": "strip()", "replace": "strip().lower()", "reason": "Case"}
    model = pa.ScriptedModel([pa.call("propose_edit", **fix), pa.call("finish", summary="Lower case now.")])
    log = pa.start_run(pa.load_project("demo:python"))
    summary = await pa.run_agent(log, model=model, runner=runner, reviewer=pa.AutoApprove())
    assert (summary.status, summary.tests_fixed, summary.verified) == ("finished", 1, False)
