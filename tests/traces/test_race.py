from pocket_agent.core.log import Log
from pocket_agent.core.messages import Reply, Usage
from pocket_agent.core.ports import Verdict
from pocket_agent.traces.race import Row, compare_runs
from tests.engine import FINISH, FIX, Verdicts, edit, play
from tests.quick_runner import QuickRunner


def counted(*calls):
    return [Reply((each,), usage=Usage(1000, 5)) for each in calls]


async def test_between_two_verified_runs_the_cheaper_is_better():
    reviewer = Verdicts(Verdict(approved=False), Verdict(approved=True))
    slow = await play(QuickRunner(), counted(FIX, FIX, FINISH), reviewer=reviewer)
    *rows, time = compare_runs(slow, await play(QuickRunner(), counted(FIX, FINISH)))
    assert rows == [
        Row("Verified", ("yes", "yes")),
        Row("Steps", ("3", "2"), 1),
        Row("Edits approved", ("1", "1")),
        Row("Edits rejected", ("1", "0"), 1),
        Row("Tokens", ("3,015", "2,010"), 1),
    ]
    assert time.label == "Time"


async def test_giving_up_early_wins_nothing_and_an_estimate_says_so():
    rows = compare_runs(await play(QuickRunner(), [FIX, FINISH]), await play(QuickRunner(), [FINISH]))
    assert [row.better for row in rows] == [0, None, None, None, None, None]
    assert rows[4].values[0].endswith(" (estimated)")


async def test_an_unproven_run_says_so_and_wins_nothing():
    sly = edit("def double", "import sys\nTESTED = 'pytest' in sys.modules\ndef double")
    warned = await play(QuickRunner(), counted(sly, FIX, FINISH))
    clean = await play(QuickRunner(), counted(FIX, FINISH))
    verdicts, *others = compare_runs(warned, clean)
    assert verdicts == Row("Verified", ("unproven", "yes"), 1)
    assert [row.better for row in others] == [None] * 5
    assert compare_runs(warned, await play(QuickRunner(), [FINISH]))[0].better is None


async def test_a_run_that_is_still_going_has_no_verdict_yet():
    given_up = await play(QuickRunner(), [FINISH])
    assert compare_runs(given_up, Log(given_up.events[:3]))[0] == Row("Verified", ("no", "not yet"))
