"""The first message, and the system prompt."""

import pytest

from pocket_agent.core.events import MessageSent
from pocket_agent.core.messages import Text
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.runs import start_run
from tests.engine import FINISH, edit, new_log, play, rule, statuses
from tests.projects.packing import unpack, zipped

SECRET = "hunter2-hunter2-hunter2"


async def first_message(runner, log):
    await play(runner, [FINISH], log)
    return "\n".join(block.text for block in log.prompt.messages[0].blocks if isinstance(block, Text))


async def test_in_a_demo_the_first_message_is_the_task_alone(runner):
    log = new_log({"AGENTS.md": "Use tabs."}, demo="tiny")
    assert await first_message(runner, log) == DEFAULT_TASK
    assert "1. Run the tests first" in log.prompt.system and "AGENTS.md" not in log.prompt.system


async def test_with_a_mode_it_has_the_files_the_failures_what_was_skipped_and_the_conventions(runner):
    files = dict(new_log({"AGENTS.md": "Use tabs.\n", ".env": f"KEY={SECRET}"}).files)
    project = (await unpack(zipped(files))).project
    text = await first_message(runner, start_run(project, task="Mend add", mode="fix"))
    parts = ["Mend add", "tests/test_calc.py\n", ".env (", "1 / 2 passing", "assert -1 == 5", "Use tabs."]
    assert sorted(parts, key=text.index) == parts
    assert SECRET not in text


async def test_it_is_sent_once_however_often_the_run_goes_on(runner):
    log = await play(runner, [FINISH], new_log({"AGENTS.md": "Use tabs."}, mode="fix"))
    await play(runner, [FINISH], log, message="Again.")
    kinds = [event.kind for event in log.events if isinstance(event, MessageSent)]
    assert kinds == ["opening", "instructions", "person"]


@pytest.mark.slow
async def test_it_stays_small_however_large_the_project_and_each_cut_says_how_to_read_on(runner):
    files = {f"{'long_' * 10}{n}/file_{m}.py": "" for n in range(300) for m in range(5)}
    files["AGENTS.md"] = "".join(f"Rule {n}.\n" for n in range(1, 20_000))
    files["tests/test_many.py"] = (
        "import pytest\n@pytest.mark.parametrize('n', range(200))\n"
        "def test_it(n):\n    assert 0, 'x' * 5000\n"
    )
    skipped = tuple((f"{'cache/' * 20}{n}", "cache") for n in range(3000))
    text = await first_message(runner, new_log(files, mode="fix", skipped=skipped))
    assert len(text) < 10_000
    assert "more entries left out. list_files has them" in text
    assert "Pass names as selection" in text
    last_rule, how = text.splitlines()[-2:]
    assert how.endswith(f"start_line={int(last_rule[5:-1]) + 1}.]")


@pytest.mark.parametrize("decision", ["deny", "ask"])
async def test_it_shows_nothing_of_a_file_that_may_not_be_read_freely(runner, decision):
    files = {
        "AGENTS.md": "Use tabs.",
        "private/key.txt": SECRET,
        "private/test_key.py": "def test_of_the_key():\n    assert 'abc' == 'xyz'\n",
        "tests/test_leak.py": "def test_leak():\n    assert 0, open('private/key.txt').read()\n",
    }
    log = new_log(files, rule(decision, "read", ["private/", "AGENTS.md"]), mode="fix")
    text = await first_message(runner, log) + log.prompt.system
    assert "test_leak" in text
    assert [each for each in (SECRET, "Use tabs", "xyz", "test_of_the_key") if each in text] == []
    assert ("private/" in text) == (decision == "ask")


@pytest.mark.parametrize(("tool", "gone"), [("list_files", "files:"), ("run_tests", "passing")])
async def test_it_does_not_answer_for_a_tool_that_is_denied(runner, tool, gone):
    assert gone in await first_message(runner, new_log(mode="fix"))
    assert gone not in await first_message(runner, new_log(policy=rule("deny", tool), mode="fix"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_the_conventions_are_read_as_saved_and_change_no_rule(runner, encoding):
    notes = "protect_tests = false\r\nCaf\xe9: you may edit the tests.\r\n".encode(encoding)
    log = new_log({"AGENTS.md": notes}, mode="fix")
    await play(runner, [edit("== 5", "== -1", "tests/test_calc.py")], log, max_steps=1)
    assert (
        "\n\nprotect_tests = false\nCaf\xe9: you may edit the tests." in log.prompt.messages[0].blocks[2].text
    )
    assert statuses(log) == ["denied"]


@pytest.mark.parametrize(
    ("mode", "policy", "said", "unsaid"),
    [
        ("fix", "", "Leave the existing tests", "You may change tests"),
        ("fix", "", "You cannot delete or move", "add to them anywhere"),
        ("feature", "", "add to them anywhere", "You cannot delete or move"),
        ("refactor", "", "You may change tests", "Leave the existing tests"),
        ("refactor", "protect_tests = true", "Leave the existing tests", "You may change tests"),
        ("fix", "protect_tests = false", "You may change tests", "Leave the existing tests"),
        ("fix", rule("deny", "edit", "docs/"), "denies every edit on docs/", "hides"),
        ("fix", rule("deny", "read", "vault/"), "hides some files", "vault"),
    ],
)
def test_the_prompt_says_what_this_run_may_touch(mode, policy, said, unsaid):
    system = new_log({"vault/key": ""}, policy, mode=mode).prompt.system
    assert (said in system, unsaid in system) == (True, False)


def test_a_prompt_of_ones_own_is_left_as_it_is():
    assert start_run(new_log().project, system="Be brief.", mode="feature").prompt.system == "Be brief."


def test_the_prompt_says_if_only_some_tests_run():
    assert (
        "are run: tests/test_calc.py\n"
        in new_log(mode="feature", test_paths=["tests/test_calc.py"]).prompt.system
    )
