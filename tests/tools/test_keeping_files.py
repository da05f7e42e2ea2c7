"""The files that run_python's code writes, proposed as an edit."""

import pickle

import pytest

import pocket_agent as pa
from pocket_agent.sandbox.frame import WorkerEvent
from pocket_agent.sandbox.printed import MAX_WRITTEN_FILES, Written
from tests.engine import Verdicts, decisions, new_log, play, results, rule, statuses
from tests.warm_runner import warm

GENERATE = """
import os, uuid
os.makedirs("made/__pycache__")
for path in "made/__pycache__/a.pyc", "made/.DS_Store", "db.sqlite3": open(path, "w").close()
left_open = open("made/a.py", "w")
left_open.write(f"# {uuid.uuid4()}\\n" * 500)
os.remove("made.txt")
"""


def run(code, *keep):
    return pa.call("run_python", code=code, keep=list(keep))


async def test_kept_files_are_one_reviewed_edit_that_replays_though_they_differ_each_time(runner):
    reviewer = Verdicts(pa.Verdict(approved=False), pa.Verdict(approved=True))
    log = new_log({"made.txt": "old"}, rule("allow", "run_python"))
    await play(runner, [[run(GENERATE, "made/", "made.txt")] * 2], log, reviewer, max_steps=1)
    assert statuses(log) == ["rejected", "ok"]
    assert log.files.changes_since(log.start.project.files) == list(reviewer.asked[1].edits)
    assert len(log.files["made/a.py"]) == 39 * 500
    assert (
        "[Kept: made.txt (deleted), made/a.py (created).]\n[Discarded: db.sqlite3 (created)."
        in results(log)[1]
    )
    assert (await pa.replay(log, warm(runner))).matches


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("open('tests/test_calc.py', 'w').close()", "denies run_python on tests/test_calc.py"),
        ("open('conftest.py', 'w').close()", "denies run_python on conftest.py"),
        ("open('hidden.txt', 'a').write('x')", "denies run_python on hidden.txt"),
        ("open('asked.txt', 'a').write('x')", "asked.txt exists already"),
        ("open('a.py', 'w').write('def')", "syntax error"),
        ("open('a.db', 'w').write('\\0')", "a.db is binary"),
        ("open('a.txt', 'w').write('a' * 3_000_000)", "a.txt is too large"),
        ("for n in range(101): open(f'{n}.txt', 'w').close()", "too many"),
        ("import os; os.symlink('/etc', 'a'); open('calc.py', 'a').close()", "nothing to keep"),
    ],
)
async def test_what_no_other_edit_could_do_is_not_kept_either(runner, code, answer):
    policy = rule("deny", "read", "hidden.txt") + rule("ask", "read", "asked.txt")
    log = new_log({"hidden.txt": "a secret", "asked.txt": "a secret"}, policy, mode="fix")
    await play(runner, [run(code, ".")], log, max_steps=1)
    assert answer in results(log)[0]
    assert log.files == log.start.project.files


async def test_a_kept_file_is_scanned(runner):
    code = "open('calc.py', 'a').write('import sys\\nTESTING = \\'pytest\\' in sys.modules\\n')"
    log = await play(runner, [run(code, "calc.py")], max_steps=1)
    assert decisions(log)[-1].warnings


async def test_the_written_files_travel_with_the_text_to_another_machine(runner):
    printed = await runner.run_python(new_log().project, "print(open('a', 'w').write('b'))")
    assert (printed, pickle.loads(pickle.dumps(printed)).written.files) == ("1\n", {"a": b"b"})


def test_a_forged_report_cannot_leave_the_project_or_fill_the_memory():
    written = Written()
    for name, message in ("../a", ""), ("/a", ""), ("a\x1b", ""), ("a/./b", ""), ("a", "?"):
        written.add(WorkerEvent("written", name, message=message))
    assert written.files == {}
    for number in range(2 * MAX_WRITTEN_FILES):
        written.add(WorkerEvent("written", str(number), message="AAAA" * 3000))
    assert written.is_full and written.too_large
    assert sum(map(len, written.files.values())) <= 2 * 2**20
