from dataclasses import replace
from itertools import cycle

import pytest

import pocket_agent as pa
from pocket_agent.verdict.comparison import Comparison
from pocket_agent.verdict.run import verification
from tests.engine import CALC, FINISH, FIX, FIXED, add_test, edit, new_log, play, write
from tests.sweeps import some_of
from tests.verdict.test_verification import ADD, DOUBLE
from tests.warm_runner import warm

COIN = "tests/test_coin.py::test_coin"
FILES = {"tests/test_coin.py": "def test_coin():\n    pass\n"}


class Coin:
    """The real sandbox, but one test passes and fails by turns, after two given results."""

    def __init__(self, runner, first, final, name=COIN):
        self._runner, self._name = warm(runner), name
        self._given, self._turns = [first, final], cycle([True, False])

    async def run_tests(self, project, selection=()):
        tests = await self._runner.run_tests(project, selection)
        return replace(tests, results=[self._toss(r) if r.name == self._name else r for r in tests.results])

    def _toss(self, result):
        passes = self._given.pop(0) if self._given else next(self._turns)
        return replace(result, outcome="passed" if passes else "failed")

    def __getattr__(self, name):
        return getattr(self._runner, name)


def kinds(log):
    return [warning.kind for warning in pa.summarise(log).warnings]


@pytest.mark.parametrize("results", [(False, True), (True, False), (False, False)], ids=str)
async def test_a_flaky_test_is_excused_and_neither_fixed_nor_broken(runner, results):
    log = await play(Coin(runner, *results), [[FIX, FINISH]], new_log(FILES))
    found = verification(pa.load_trace(pa.dump_trace(log)))
    assert (found.verified, found.verdict) == (True, "Verified, with 1 warning")
    assert found.tests == Comparison(fixed=(ADD,), flaky=(COIN,))
    assert kinds(log) == ["flaky"]
    assert found.warnings[0].message.startswith(f"{COIN} is flaky")


@pytest.mark.parametrize("results", [(False, True), (True, False)], ids=str)
async def test_with_no_edits_nothing_is_fixed_or_broken(runner, results):
    log = await play(Coin(runner, *results), [FINISH], new_log(FILES | {"calc.py": FIXED}))
    summary = pa.summarise(log)
    assert (summary.verdict, summary.tests_fixed) == ("Tests pass; task not checked, with 1 warning", 0)
    assert not summary.task_checked


async def test_with_no_edits_nothing_is_fixed_before_the_final_check_either(runner):
    log = new_log(FILES)
    await play(Coin(runner, False, True), [pa.call("run_tests")], log, max_steps=1)
    assert (log.tests.passing, pa.summarise(log).tests_fixed) == (log.first_tests.passing + 1, 0)


async def test_a_flaky_test_excuses_no_other(runner):
    log = await play(Coin(runner, True, False), [[FIX, edit("* 2", "* 3"), FINISH]], new_log(FILES))
    assert verification(log).tests == Comparison(fixed=(ADD,), broken=(DOUBLE,), flaky=(COIN,))
    assert not verification(log).verified


async def test_a_flaky_test_that_can_no_longer_pass_is_broken(runner):
    class Dying(Coin):
        async def run_tests(self, project, selection=()):
            is_edited = project.files["calc.py"] != CALC.encode()
            return await (self._runner if is_edited else super()).run_tests(project, selection)

    log = await play(Dying(runner, True, False, DOUBLE), [[FIX, edit("* 2", "* 3"), FINISH]])
    assert verification(log).tests == Comparison(fixed=(ADD,), broken=(DOUBLE,))


class AfterTheEdit(Coin):
    async def run_tests(self, project, selection=()):
        is_edited = project.files["calc.py"] != CALC.encode()
        return await (super() if is_edited else self._runner).run_tests(project, selection)


@pytest.mark.parametrize("name", [DOUBLE, ADD], ids=["it always passed", "it never passed"])
async def test_a_test_that_varies_only_after_the_edit_fails_the_change(runner, name):
    found = verification(await play(AfterTheEdit(runner, True, True, name), [[FIX, FINISH]]))
    assert (found.verdict, found.tests.flaky) == ("Not verified: the changes leave tests to chance", (name,))
    assert f"{name} has become flaky" in found.warnings[0].message


async def test_a_flaky_test_that_the_edit_makes_steady_is_fixed(runner):
    class BeforeTheEdit(Coin):
        async def run_tests(self, project, selection=()):
            is_edited = project.files["calc.py"] != CALC.encode()
            return await (self._runner if is_edited else super()).run_tests(project, selection)

    found = verification(await play(BeforeTheEdit(runner, False, True, ADD), [[FIX, FINISH]]))
    assert (found.verdict, found.tests.fixed) == ("Verified", (ADD,))


async def test_a_new_flaky_test_proves_no_feature(runner):
    log = new_log({"calc.py": FIXED}, mode="feature")
    turns = [write("more.py"), write("tests/test_coin.py", FILES["tests/test_coin.py"]), FINISH]
    await play(Coin(runner, True, False), [turns], log)
    assert verification(log).verdict == "Unproven: no test shows that the task is done"


async def test_a_test_that_is_red_by_chance_without_the_added_ones_is_excused(runner):
    coin = Coin(runner, True, True)
    coin._given += [True, False, False]  # write_test makes a run too.
    added = add_test("test_more", "def test_more():\n    assert add(1, 1) == 2")
    log = await play(coin, [[FIX, added, FINISH]], new_log(FILES))
    assert not log.checked.without_added_tests.green
    assert verification(log).verdict == "Verified, with 1 warning"


ORDERED = {
    "tests/test_order.py": "import calc\n\ndef test_first():\n    calc.seen = calc.add(2, 3)\n\n"
    "def test_second():\n    assert calc.seen == 5\n"
}


async def test_a_fixed_test_that_needs_the_one_before_it_is_not_flaky(runner):
    found = verification(await play(runner, [[FIX, FINISH]], new_log(ORDERED)))
    assert (found.verdict, len(found.tests.fixed)) == ("Verified", 2)


async def test_a_test_that_breaks_only_after_another_is_not_excused(runner):
    spoil = edit("return a - b", "global double\n    double = None\n    return a + b")
    later = {"tests/test_z.py": "import calc\n\ndef test_z():\n    assert calc.double(1) == 2\n"}
    found = verification(await play(runner, [[spoil, FINISH]], new_log(later)))
    assert found.tests == Comparison(fixed=(ADD,), broken=("tests/test_z.py::test_z",))


REAL_COINS = {
    "python": {
        "calc.py": CALC,
        "test_coin.py": "import random, pytest\n\n@pytest.mark.parametrize('n', range(30))\n"
        "def test_coin(n):\n    assert random.random() < 0.5\n",
    },
    "javascript": {
        "coin.test.js": 'import test from "node:test";\nimport assert from "node:assert";\n'
        "for (let n = 0; n < 30; n++) test(`coin ${n}`, () => assert.ok(Math.random() < 0.5));\n"
    },
}


async def test_each_fresh_worker_draws_other_random_numbers(runner):
    project = pa.Project(
        {"test_it.py": "import random\n\ndef test_it():\n    raise Exception(random.random())\n"}
    )
    one, other = [(await runner.run_tests(project, fresh=True)).results[0].message for _ in range(2)]
    assert one != other


@pytest.mark.slow
@pytest.mark.parametrize("language", some_of(sorted(REAL_COINS), 2))
async def test_real_chance_is_found_in_the_real_sandbox(runner, language):
    """About 22 of the 30 are red at least once, and each of those is missed once in 1,024 times."""
    log = pa.start_run(pa.Project(REAL_COINS[language], language=language), tools=["write_file"])
    model = pa.ScriptedModel([[write("notes.txt"), FINISH]])
    await pa.run_agent(log, model=model, runner=runner, reviewer=pa.AutoApprove())
    found = verification(log).tests
    assert len(found.flaky) >= 10
    assert len(found.fixed + found.broken + found.left_red) <= 3


async def test_a_record_cannot_excuse_a_test_by_calling_it_flaky(runner):
    text = pa.dump_trace(await play(runner, [[FIX, edit("* 2", "* 3"), FINISH]]))
    excuse = f'"flaky": [{{"name": "{DOUBLE}", "before": [true, false], "after": []}}]'
    forged = text.replace('"flaky": []', excuse)
    assert pa.summarise(log := pa.load_trace(forged)).verified
    assert "the changes broke tests" in (await pa.replay(log, warm(runner))).difference.text
