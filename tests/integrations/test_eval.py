"""`pocket-agent eval`, as a process of its own."""

import os
import re
import shutil
import signal
import subprocess
import threading
from functools import partial

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

import pocket_agent as pa
from pocket_agent.models.prices import known_model
from tests.cli.serving import WARM_COMMAND
from tests.engine import FINISH, FIX, FIXED, rule
from tests.integrations.forked import command
from tests.integrations.helpers import browsers_of, is_alive, task, until
from tests.integrations.provider import KEY, chat_provider
from tests.package_index import PackageIndex, wheel
from tests.sweeps import some_of

GPT = "--model", "openai/gpt-4o"
bookkeeping = partial(command, quick=True)


def traces(folder):
    return [pa.load_trace(path.read_bytes()) for path in folder.glob("logs/traces/*/*.json")]


def test_two_models_are_compared_and_a_task_of_no_use_is_only_reported(tmp_path):
    needs = {"task.toml": "requirements = ['tiny']", "tests/test_dep.py": "def test_it():\n    import tiny\n"}
    task(tmp_path / "tasks" / "easy", needs)
    task(tmp_path / "tasks" / "other bug", {"calc.py": FIXED.replace("a * 2", "a + 2")})
    task(tmp_path / "tasks" / "green\x1b[2J", {"calc.py": FIXED})
    task(tmp_path / "tasks" / "typo", {"task.toml": "mode = fix"})
    task(tmp_path / "tasks" / "unmet", {"task.toml": "requirements = ['absent']"})
    with chat_provider([FIX, FINISH]) as provider, PackageIndex(wheel("tiny")) as index:
        arguments = "eval", "tasks", *GPT, "--model", "solver", "--epochs", "2", "--index-url", index.url
        done = command(tmp_path, *arguments, "--json", **provider.variables)
        again = bookkeeping(tmp_path, *arguments, **provider.variables)
    gpt, solver = done.report["models"]
    cost = 2 * known_model("https://api.openai.com/v1", "gpt-4o").cost(pa.Usage(1000, 100, 400))
    counts = {"model": "openai/gpt-4o", "runs": 4, "verified": 2, "stderr": 0.5, "warnings": 0, "errors": 0}
    assert gpt == counts | {
        "steps": 2,
        "tokens": 2200,
        "cost_usd": pytest.approx(cost),
        "seconds": gpt["seconds"],
    }
    assert (solver["runs"], solver["verified"], solver["cost_usd"]) == (4, 4, None) and solver["seconds"] > 0
    reasons = [each["reason"] for each in done.report["skipped"]]
    assert (
        all(map(re.search, ["already green", "not valid TOML", "absent could not"], reasons))
        and len(reasons) == 3
    )
    assert done.returncode == 0 and "[20/20]" in done.stderr and "\x1b" not in done.stderr

    assert again.returncode == 0 and len(provider.requests) == 4 * 2
    assert re.search(
        r"openai/gpt-4o +2 / 4 +50% ± 50% +0 +0 +2\.0 +2,200 +\$0\.00\d+ +\d+\.\d s", again.stdout
    )
    assert "Skipped typo: task.toml is not valid TOML" in again.stdout

    assert sum(pa.summarise(trace).verified for trace in traces(tmp_path)) == 6 and len(traces(tmp_path)) == 8
    logs = {log.eval.model: log for log in map(read_eval_log, list_eval_logs(str(tmp_path / "logs")))}
    assert logs["openai/gpt-4o"].results.scores[0].metrics["stderr"].value == pytest.approx(gpt["stderr"])
    assert KEY not in logs["openai/gpt-4o"].model_dump_json()


def test_a_demo_s_seeds_are_tasks_and_other_limits_are_another_batch(tmp_path):
    arguments = "eval", "demo:javascript", "--seeds", "1-2", "--model", "mock", "--json"
    assert bookkeeping(tmp_path, *arguments).report["models"][0]["verified"] == 2
    assert {trace.project.seed for trace in traces(tmp_path)} == {1, 2}
    (score,) = bookkeeping(tmp_path, *arguments, "--budget", "100").report["models"]
    assert (score["runs"], score["verified"], score["steps"]) == (2, 0, 1)
    assert (
        sorted(pa.summarise(trace).status for trace in traces(tmp_path)) == ["budget"] * 2 + ["finished"] * 2
    )


@pytest.mark.parametrize("stop", some_of([signal.SIGINT, signal.SIGTERM, signal.SIGKILL], 2))
async def test_an_interrupted_batch_goes_on_where_it_stopped(tmp_path, stop):
    for name in "ab":
        task(tmp_path / "tasks" / name)
    arguments, stalled, release = ("eval", "tasks", *GPT, "--json"), threading.Lock(), threading.Event()
    with chat_provider([FIX, FINISH]) as provider, (tmp_path / "output").open("w") as output:
        provider.before_reply = lambda: stalled.acquire(blocking=False) and release.wait()
        options = {"env": os.environ | provider.variables, "stdout": output, "stderr": output}
        with subprocess.Popen(
            [*WARM_COMMAND, *arguments], cwd=tmp_path, start_new_session=True, **options
        ) as first:
            try:
                await until(lambda: "[1/2]" in (tmp_path / "output").read_text())
                browsers = browsers_of(first.pid)
                os.killpg(first.pid, stop) if stop == signal.SIGINT else first.send_signal(stop)
                await until(lambda: first.poll() is not None and not any(map(is_alive, browsers)))
            finally:
                first.kill()
                release.set()
        if stop != signal.SIGKILL:
            said = (tmp_path / "output").read_text()
            assert first.returncode == 1 and "Stopped with 1 run to go" in said and "Traceback" not in said
        provider.requests.clear()
        done = bookkeeping(tmp_path, *arguments, **provider.variables)
    assert (done.report["models"][0]["runs"], done.report["models"][0]["verified"]) == (2, 2)
    assert len(provider.requests) == 2 and "[2/2]" in done.stderr


def test_a_provider_s_failure_is_no_score_and_only_what_failed_or_changed_runs_again(tmp_path):
    for name in "ab":
        task(tmp_path / "tasks" / name)
    arguments = "eval", "tasks", *GPT, "--json"
    with chat_provider([FIX, FINISH]) as provider:
        failed = bookkeeping(tmp_path, *arguments, **provider.variables | {"OPENAI_API_KEY": "wrong"})
        assert (failed.returncode, failed.report["models"][0]["errors"]) == (1, 2)
        assert "Incorrect API key" in failed.report["error"]["message"] and "\x1b" not in failed.stderr
        assert bookkeeping(tmp_path, *arguments, **provider.variables).report["models"][0]["verified"] == 2
        provider.requests.clear()
        task(tmp_path / "tasks" / "b", {"hidden_tests/test_more.py": "def test_it():\n    assert False\n"})
        (score,) = bookkeeping(tmp_path, *arguments, **provider.variables).report["models"]
        assert (score["runs"], score["verified"], score["errors"], len(provider.requests)) == (2, 1, 0, 2)

        # The first b is in an earlier log than the latest, and c is new.
        shutil.rmtree(tmp_path / "tasks" / "b" / "hidden_tests")
        task(tmp_path / "tasks" / "c")
        (score,) = bookkeeping(tmp_path, *arguments, **provider.variables).report["models"]
        assert (score["runs"], score["verified"], len(provider.requests)) == (3, 3, 4)


def test_the_tools_the_prompt_and_the_policy_are_ones_own_and_make_another_batch(tmp_path):
    (tmp_path / "prompt.txt").write_text("Be brief.", "utf-8-sig")
    (tmp_path / "rules.toml").write_text(rule("deny", "edit"))
    batch = "eval", "demo:python", "--model", "mock", "--max-steps", "1"
    own = "--tools", "read_file,search", "--system", "prompt.txt", "--policy", "rules.toml"
    assert [bookkeeping(tmp_path, *batch, *more).returncode for more in ((), own, own)] == [0, 0, 0]
    _, start = sorted((trace.start for trace in traces(tmp_path)), key=lambda start: start.at)
    assert [tool.name for tool in start.tools] == ["read_file", "finish", "search"]
    assert (start.system, len(start.policy.rules)) == ("Be brief.", 1)


def test_a_log_that_is_damaged_or_that_a_model_could_read_is_refused(tmp_path):
    task(tmp_path, {"task.toml": "", "logs/cut.eval": "PK"})
    for tasks, message in (".", "is inside the task"), ("demo:python", "cut.eval cannot be read"):
        done = command(tmp_path, "eval", tasks, "--model", "mock", "--json")
        assert done.returncode == 2 and message in done.report["error"]["message"]


def test_the_cost_limit_ends_a_run_as_budget(tmp_path):
    task(tmp_path / "tasks" / "shop")
    with chat_provider([FIX, FINISH]) as provider:
        done = bookkeeping(tmp_path, "eval", "tasks", *GPT, "--max-cost", "0.004", **provider.variables)
    assert done.returncode == 0 and "did not finish (budget)" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["--model", "gpt-4o"], {}, 2, "Give mock, solver, or PROVIDER/MODEL"),
        (GPT, {"OPENAI_API_KEY": ""}, 2, "OPENAI_API_KEY"),
        (["--model", "mockllm/model", "--max-cost", "1"], {}, 2, "No price is known"),
        (["--model", "mock"], {"POCKET_AGENT_CHROMIUM": "nowhere"}, 1, "is not a program"),
    ],
)
def test_what_would_fail_every_run_is_said_once(tmp_path, arguments, variables, status, message):
    done = command(tmp_path, "eval", "demo:python", *arguments, "--json", **variables)
    assert (done.returncode, done.report["models"]) == (status, [])
    assert message in done.report["error"]["message"]
