"""The solver and the scorer in a task of one's own."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ChatMessageAssistant, ContentReasoning, ModelOutput, ModelUsage, get_model
from inspect_ai.tool import ToolCall

import pocket_agent as pa
from pocket_agent.integrations.inspect import agent, read_tasks, use_sandboxes, verdict
from pocket_agent.integrations.inspect.sandboxes import close_pool, shared_pool
from pocket_agent.integrations.pool import PooledRunner
from pocket_agent.verdict.summary import ending
from tests.engine import FINISH, FIX, FIXED, edit, new_log
from tests.integrations.helpers import browsers_of, task
from tests.test_docs import blocks
from tests.warm_runner import warm, warm_all

READ = pa.call("read_file", path="calc.py")


@pytest.fixture(scope="module", autouse=True)
def one_sandbox():
    with pytest.MonkeyPatch.context() as patch:
        warm_all(patch.setattr)
        use_sandboxes(1)
        yield
        close_pool()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scripted(*turns, heard=None):
    """Every call has the same id, as from some local servers. A turn of None never comes."""

    async def answer(messages, *_):
        step = sum(message.role == "assistant" for message in messages)
        if heard is not None:
            heard.append(messages)
        if not (turn := turns[step]):
            await asyncio.Future()
        thought = ContentReasoning(reasoning=f"Thought {step}", signature=f"signed {step}")
        message = ChatMessageAssistant(
            content=[thought], tool_calls=[ToolCall("0", turn.name, turn.arguments)]
        )
        output = ModelOutput.from_message(message)
        output.usage = ModelUsage(input_tokens=90, output_tokens=10, total_tokens=100)
        return output

    return get_model("mockllm/model", custom_outputs=answer)


async def evaluate(model, dataset=None, solver=None, **limits):
    dataset = dataset or [Sample("Make add add.", metadata={"project": str(task(Path("shop")))})]
    own = inspect_ai.Task(dataset, solver=solver or agent(), scorer=verdict(), **limits)
    (log,) = await asyncio.to_thread(inspect_ai.eval, own, model, display="none", ctl_server=False)
    assert log.status == "success", log.error
    return log


def trace_of(sample):
    return pa.load_trace(Path(sample.scores["verdict"].metadata["trace"]).read_bytes())


async def test_a_run_is_scored_by_its_verdict_and_its_trace_replays(runner):
    heard = []
    (sample,) = (await evaluate(scripted(edit("nothing", "x"), FIX, FINISH, heard=heard))).samples
    score, trace = sample.scores["verdict"], trace_of(sample)
    assert (score.value, score.explanation, score.metadata["tokens"]) == ("C", "Verified", 300)
    assert "Make add add." in heard[0][1].text and "assert -1 == 5" in heard[0][1].text
    _, _, first, missed, second, applied = heard[-1]
    assert [turn.content[0].signature for turn in (first, second)] == ["signed 0", "signed 1"]
    assert first.tool_calls[0].id == missed.tool_call_id != applied.tool_call_id == second.tool_calls[0].id
    assert missed.error and not applied.error
    assert [message.role for message in sample.messages][-2:] == ["assistant", "tool"]
    assert "Thought 1" in pa.dump_trace(trace)
    assert (await pa.replay(trace, warm(runner))).difference is None


async def test_the_agent_can_have_tools_of_ones_own():
    @pa.tool
    async def count_files(ctx: pa.Context) -> str:
        """Count the files."""
        return f"There are {len(ctx.files)}."

    heard, own = [], agent(extra_tools=[count_files])
    (sample,) = (
        await evaluate(scripted(pa.call("count_files"), FIX, FINISH, heard=heard), solver=own)
    ).samples
    assert (heard[1][-1].text, sample.scores["verdict"].value) == ("There are 2.", "C")


@pytest.mark.parametrize(
    ("limit", "kind", "steps", "tokens"),
    [
        ({"token_limit": 150}, "token", 1, 200),
        ({"message_limit": 4}, "message", 1, 100),
        ({"turn_limit": 2}, "turn", 2, 200),
        ({"time_limit": 12}, "time", 2, 200),
    ],
)
async def test_a_limit_of_inspect_ends_the_run_as_budget_and_keeps_its_work(limit, kind, steps, tokens):
    await PooledRunner(shared_pool()).run_tests(
        new_log().project
    )  # The browser is open before the clock runs.
    (sample,) = (await evaluate(scripted(FIX, READ, None), **limit)).samples
    trace = trace_of(sample)
    summary = pa.summarise(trace)
    assert (summary.status, summary.error, summary.steps, summary.tokens) == ("budget", None, steps, tokens)
    assert (sample.limit.type, sample.error, sample.scores["verdict"].value) == (kind, None, "I")
    assert trace.files["calc.py"] == FIXED.encode()
    assert f"its {kind} limit" in ending(trace.ended)


async def test_the_working_limit_leaves_out_the_queue_for_a_sandbox():
    other, queued = PooledRunner(shared_pool()), []

    async def answer(*_):
        if queued:
            await asyncio.Future()
        endless = other.run_python(pa.Project({}, timeout=3600), "while True: pass")
        queued.append(asyncio.ensure_future(endless))
        asyncio.get_running_loop().call_later(7, queued[0].cancel)
        await asyncio.sleep(0.1)
        return ModelOutput.for_tool_call("model", FIX.name, FIX.arguments).model_copy(
            update={"usage": ModelUsage()}
        )

    (sample,) = (await evaluate(get_model("mockllm/model", custom_outputs=answer), working_limit=5)).samples
    trace = trace_of(sample)
    assert (trace.ended.status, trace.ended.limit) == ("budget", "working time")
    assert trace.files["calc.py"] == FIXED.encode()


async def test_a_prompt_that_is_refused_as_too_long_is_no_error_of_the_batch():
    refusal = ModelOutput.from_content("model", "Too long.", stop_reason="model_length")
    refusal.usage = ModelUsage()
    (sample,) = (await evaluate(get_model("mockllm/model", custom_outputs=lambda *_: refusal))).samples
    score = sample.scores["verdict"]
    assert (score.value, score.metadata["error"]["kind"]) == ("I", "context_length")


async def test_hidden_tests_decide_and_doing_nothing_never_scores():
    hidden = "from calc import add\n\ndef test_text():\n    assert add(1, 1) == {}\n"
    task(
        Path("tasks/passes"), {"hidden_tests/test_calc.py": hidden.format(2), "hidden_tests/data.json": "{}"}
    )
    task(Path("tasks/fails"), {"hidden_tests/test_more.py": hidden.format(3)})
    task(
        Path("tasks/only-hidden"),
        {"tests/test_calc.py": "def test_it(): pass", "hidden_tests/test_a.py": hidden.format(2)},
    )
    task(Path("tasks/idle"), {"calc.py": FIXED, "task.toml": "mode = 'refactor'\ntask = 'Tidy up.'"})
    task(Path("tasks/green"), {"calc.py": FIXED, "hidden_tests/test_more.py": hidden.format(2)})
    others, heard = set(browsers_of(os.getpid())), []
    log = await evaluate(scripted(FIX, FINISH, FINISH, heard=heard), read_tasks("tasks"))
    scores = {sample.metadata["name"]: sample.scores["verdict"] for sample in log.samples}
    assert "already green" in scores.pop("green").explanation
    assert {name: score.value for name, score in scores.items()} == {
        "passes": "C",
        "fails": "I",
        "only-hidden": "C",
        "idle": "I",
    }
    assert scores["fails"].explanation == "Not verified: hidden tests fail"
    assert log.results.scores[0].metrics["accuracy"].value == 0.5
    assert not any("hidden_tests" in m.text or "task.toml" in m.text for messages in heard for m in messages)
    assert len(set(browsers_of(os.getpid())) - others) <= 1


def test_the_example_in_the_docs_runs_with_inspect_s_own_command():
    task(Path("tasks/shop"))
    Path("repairs.py").write_text(blocks("eval.md", "python")[0])
    options = "--model", "pocket/solver", "--epochs", "1", "--display", "none"
    subprocess.run([Path(sys.executable).with_name("inspect"), "eval", "repairs.py", *options], check=True)
    (log,) = map(read_eval_log, Path("logs").glob("*.eval"))
    assert log.results.scores[0].metrics["accuracy"].value == 1
