"""The examples in the docs run and print what the docs say, and the docs point at what exists."""

import asyncio
import contextlib
import inspect
import json
import re
import tomllib
from os.path import normpath
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import pocket_agent
from pocket_agent import AnthropicModel, ScriptedModel, call, parse_policy
from pocket_agent.cli.main import main
from pocket_agent.core.tool import Call
from pocket_agent.runs import gate_for
from pocket_agent.sitegen.documents import _render
from pocket_agent.toolbox import TOOLS
from tests.engine import FINISH, FIX, new_log
from tests.mocking import OverHttp
from tests.models.provider_server import Handler, ProviderServer
from tests.warm_runner import warm

ROOT = Path(__file__).parents[1]
DOCS, PACKAGE = ROOT / "docs", ROOT / "py" / "pocket_agent"


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.M | re.S)


def examples(page):
    """Each block of code that is followed by its output."""
    found = re.findall(r"^```python\n((?:(?!^```).)*)```\n\n```text\n(.*?)^```", read(page), re.M | re.S)
    assert len(found) == len(blocks(page, "text")) > 0
    return found


class Lent(pocket_agent.SandboxWrapper):
    """The session's sandbox, for a program that has an event loop of its own."""

    def __init__(self, runner):
        super().__init__(warm(runner))
        self._loop = asyncio.get_running_loop()

    async def forward(self, project, call):
        answer = asyncio.run_coroutine_threadsafe(super().forward(project, call), self._loop)
        return await asyncio.wrap_future(answer)


@pytest.fixture
async def run(runner, monkeypatch, capsys):
    """Runs code as one program would, with `typed` as the answer to each question. Gives what it printed."""
    names, lent = {}, Lent(runner)
    monkeypatch.setattr(pocket_agent, "open_sandbox", lambda: contextlib.nullcontext(lent))

    async def run(code, typed="y"):
        monkeypatch.setattr("builtins.input", lambda question: print(question + typed) or typed)
        await asyncio.to_thread(exec, code, names)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("page", "model"), [("library.md", OverHttp("batch")), ("guide.md", ScriptedModel([FIX, FINISH]))]
)
async def test_each_example_prints_what_its_page_says(page, model, monkeypatch, run):
    with ProviderServer(model, key="sk-docs", models=("claude-sonnet-5-6",)) as server:
        monkeypatch.setattr(AnthropicModel, "default_base_url", server.base_url)
        monkeypatch.setenv("POCKET_AGENT_API_KEY", "sk-docs")
        for code, output in examples(page):
            assert await run(code) == output
        assert server.posts


async def test_each_recipe_for_the_library_prints_what_its_page_says(run):
    for code, output in examples("extending.md"):
        assert await run(code) == output


async def test_the_guides_agent_does_not_believe_a_model_whose_edit_was_rejected(run):
    printed = await run(blocks("guide.md", "python")[0], typed="n")
    assert printed.endswith("The model says: 'I fixed it.'\nNot verified: 0 / 1 passing\n")


class WholeReplies(Handler):
    """Chat Completions without streaming. A request is checked as any other is."""

    def read(self, dialect, request, raw):
        streaming = {"stream": True, "stream_options": {"include_usage": True}}
        super().read(dialect, request, json.dumps(json.loads(raw) | streaming).encode())

    def stream(self, dialect, request, fault):
        reply = asyncio.run(self.provider.model.reply(request.prompt, print))
        functions = {
            use.id: {"name": use.name, "arguments": json.dumps(use.arguments)} for use in reply.calls
        }
        calls = [{"id": id, "type": "function", "function": each} for id, each in functions.items()]
        message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
        self.answer(200, json.dumps({"choices": [{"message": message}]}))


async def test_the_guides_agent_takes_a_model_over_http_and_outlasts_its_bad_calls(monkeypatch, run):
    agent, real_model = blocks("guide.md", "python")[:2]
    turns = [
        [call("shell"), call("read_file", path="nowhere.py")],
        call("propose_edit", path="test_calc.py", find="5", replace="-1"),
        call("propose_edit", path="calc.py", find="a - b", replace="a + b"),
        "Done.",
    ]
    with ProviderServer(ScriptedModel(turns), key="sk-docs", handler=WholeReplies) as server:
        for name, value in ("BASE_URL", server.base_url), ("MODEL", "demo-model"), ("API_KEY", "sk-docs"):
            monkeypatch.setenv(name, value)
        printed = await run(agent.rstrip().rpartition("\n")[0] + real_model)
    assert [tool.name for tool in server.posts[0].prompt.tools] == ["read_file", "run_tests", "propose_edit"]
    assert re.findall(r"-> .(\w+)", printed) == ["Error", "Error", "Denied", "Applied"]
    assert printed.endswith("Verified: 1 / 1 passing\n")


def test_the_example_policy_parses():
    (text,) = blocks("trust.md", "toml")
    assert parse_policy(text).decide("search", "read", "secrets/a").action == "deny"


def spans_in_first_column(text):
    return [
        span for cell in re.findall(r"^\| (`.*?) \|", text, re.M) for span in re.findall(r"`(.*?)`", cell)
    ]


def test_the_names_that_the_docs_show_are_those_of_the_product():
    library = read("library.md")
    public = [
        span.partition("(") for span in spans_in_first_column(library.partition("\n## Public names\n")[2])
    ]
    assert sorted(name for name, _, _ in public) == pocket_agent.__all__
    for name, _, shown in public:
        found = getattr(pocket_agent, name)
        if shown:
            positional, _, by_name = (re.findall(r"\w+", part) for part in shown.partition("*,"))
            parameters = list(inspect.signature(found).parameters)
            assert parameters[: len(positional)] == positional and {*by_name} <= {*parameters}, name

    log = new_log()
    context = pocket_agent.Context(gate_for(log), None, None, Call(FINISH, TOOLS["finish"], {}))
    members = spans_in_first_column(library.partition("### The context")[2].partition("\n## ")[0])
    assert {re.sub(r"await |\(.*", "", span) for span in members} == {n for n in dir(context) if n[0] != "_"}

    def signature(tool):
        schema = tool.spec.schema
        return (
            f"{tool.name}({', '.join(n + '?' * (n not in schema['required']) for n in schema['properties'])})"
        )

    tools = spans_in_first_column(read("tools.md").partition("\n## Edits")[0])
    assert sorted(tools) == sorted(map(signature, TOOLS.values()))

    flags = {flag for command in main.commands.values() for each in command.params for flag in each.opts}
    shown = " ".join(
        span
        for page in ("cli.md", "eval.md", "verify.md", "teachers.md")
        for span in spans_in_first_column(read(page))
    )
    assert {"--yes", "--seeds"} <= set(re.findall(r"--[a-z-]+", shown)) <= flags

    for name, keys in re.findall(r"^\| `(\w+)` \| (.*)", read("cli.md").partition("\n## JSON")[2], re.M):
        if name in ("test", "run", "verify", "grade", "replay"):
            done = CliRunner().invoke(main, [name, "no/such/path", "--json"])
            report = json.loads(done.stdout)
            assert (done.exit_code, report.pop("error")["kind"]) == (2, "input")
            assert {*report} <= {*re.findall(r"`(\w+)`", read("cli.md"))}
            assert {*re.findall(r"`(\w+)`", re.sub(r"\(.*?\)|\. .*", "", keys))} <= {*report}, name


NOT_IN_THE_SOURCE = {"agent.py", "conftest.py", "py/pocket_agent/web/panels/changed_files.py"}
"""Files that the reader writes."""


@pytest.mark.parametrize("page", ["guide.md", "architecture.md", "extending.md", "contributing.md"])
def test_every_source_path_that_a_page_names_exists(page):
    prose = re.sub(r"^```.*?^```", "", read(page), flags=re.M | re.S)
    words = {word for span in re.findall(r"`([^`]+)`", prose) for word in span.split()}
    paths = {word for word in words if re.fullmatch(r"\w[\w/]*(/\w*|\.(py|js|css|toml|html))", word)}
    missing = {path for path in paths if not ((PACKAGE / path).exists() or (ROOT / path).exists())}
    assert paths and missing <= NOT_IN_THE_SOURCE


def test_each_function_on_the_path_of_an_edit_is_in_the_file_that_is_named_with_it():
    places = re.findall(r"`([\w.]+)`\s+in\s+`([\w/]+\.(?:py|js))`", read("architecture.md"))
    assert places
    for name, path in places:
        source = (ROOT / path if path.startswith("static/") else PACKAGE / path).read_text(encoding="utf-8")
        for part in name.split("."):
            assert re.search(rf"^ *(export )?(async )?(def |class |function )?{part}\b[(: ]", source, re.M), (
                name
            )


def test_the_architecture_page_has_the_layers_that_the_linter_enforces():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    (layers,) = (contract["layers"] for contract in contracts if contract["type"] == "layers")
    enforced = {name: number for number, layer in enumerate(layers[::-1], 1) for name in layer.split(" | ")}
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", read("architecture.md"), re.M)
    assert {name: int(number) for number, cell in rows for name in re.findall(r"`(\w+)", cell)} == enforced


def test_every_relative_link_leads_to_a_file_and_a_heading():
    markdown, broken = MarkdownIt("commonmark").enable("table"), []
    pages = {
        page: page.read_text("utf-8")
        for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md")))
    }
    anchors = {page: re.findall(r'<h\d id="(.*?)"', _render(text).decode()) for page, text in pages.items()}
    for page, text in pages.items():
        for link in re.findall(r'<(?:a|img) [^>]*?(?:href|src)="([^"]*)"', markdown.render(text)):
            url = urlsplit(link)
            target = Path(normpath(page.parent / url.path)) if url.path else page
            if url.scheme or (page.parent == DOCS and target.suffix == ".html"):
                continue  # tests/sitegen/test_site.py follows links to what only the built site has.
            if not target.exists() or (target in pages and url.fragment not in ("", *anchors[target])):
                broken.append(f"{page.name}: {link}")
    assert not broken, "\n".join(broken)
