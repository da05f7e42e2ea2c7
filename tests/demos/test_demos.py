import shutil
import subprocess
from dataclasses import replace
from hashlib import sha256

import pytest

from pocket_agent import demos
from pocket_agent.demos import DEMOS, all_bugs, bugs_for, demo_with, load_demo, next_seed
from pocket_agent.demos.bugs import SEEDS_PER_EDITION, has_lines, pick
from pocket_agent.errors import InputError
from tests.mocking import SANDBOXED, run_hidden

each_demo = pytest.mark.parametrize("demo", DEMOS)


def each_bug(names):
    cases = [pytest.param(demo, bug, id=f"{demo}-{bug.id}") for demo in names for bug in all_bugs(demo)]
    return pytest.mark.parametrize(("demo", "bug"), cases)


def outcome_of(run, test):
    [outcome] = [result.outcome for result in run.results if result.name.endswith(f"::{test}")]
    return outcome


def ids(bugs):
    return " ".join(bug.id for bug in bugs)


@each_demo
def test_a_demo_knows_its_name_seed_and_timeout(demo):
    project = load_demo(demo, 7)
    assert (project.demo, project.language, project.seed, project.timeout) == (demo, demo, 7, 0.5)
    assert load_demo(demo).seed is None
    assert project.hidden_tests and not project.hidden_tests.keys() & project.files.keys()


@pytest.mark.parametrize("name", ["", "ruby", "Python", "../demos/python", None])
@pytest.mark.parametrize("seed", [None, 1])
def test_an_unknown_demo_is_refused_with_the_choices(name, seed):
    with pytest.raises(InputError, match="Choose python or javascript"):
        load_demo(name, seed)


@pytest.mark.parametrize("seed", [-1, 10**30, 1.5, "42", True])
def test_a_bad_seed_is_refused_with_the_range(seed):
    with pytest.raises(InputError, match=r"whole number from 0 to \d+"):
        load_demo("python", seed)


def test_caches_beside_the_files_are_not_part_of_a_demo(tmp_path, monkeypatch):
    expected = load_demo("python")
    folder = shutil.copytree(demos._HERE / "python", tmp_path / "python")
    for litter in ("project/src/__pycache__/cart.pyc", "project/.pytest_cache/v", "hidden/.DS_Store"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"\xff")
    monkeypatch.setattr(demos, "_HERE", tmp_path)
    assert load_demo("python") == expected


@each_demo
def test_the_files_fit_a_narrow_column(demo):
    for project in (load_demo(demo), demo_with(demo, ())):
        assert max(len(line) for data in project.files.values() for line in data.splitlines()) <= 70


@each_demo
def test_the_files_hold_exactly_the_original_bugs(demo):
    originals = bugs_for(demo, None)
    assert ids(originals) == "no-lowercasing double-dashes discount-before-quantity off-by-one"
    assert demo_with(demo, originals) == load_demo(demo) != demo_with(demo, ())


@pytest.mark.parametrize(("demo", "least"), [("python", 12), ("javascript", 8)])
def test_there_are_enough_variants_and_seeds_reach_them_all(demo, least):
    first_edition = {bug for bug in all_bugs(demo) if bug.edition == 1}
    assert len(first_edition) >= least
    assert {bug for seed in range(100) for bug in bugs_for(demo, seed)} == first_edition


@pytest.mark.parametrize("demo", SANDBOXED)
async def test_the_original_starts_at_7_of_11_and_mended_passes_everything(runner, demo):
    assert (await runner.run_tests(load_demo(demo))).headline == "7 / 11 passing"
    assert (await runner.run_tests(demo_with(demo, ()))).headline == "11 / 11 passing"
    assert (await run_hidden(runner, demo_with(demo, ()))).headline == "4 / 4 passing"


def test_node_itself_agrees_about_the_javascript_demo(tmp_path):
    def counts(files):
        for path, data in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_bytes(data)
        command = ["node", "--test", "--test-reporter=tap"]
        lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
        return [line for line in lines if line.startswith(("# pass", "# fail"))]

    mended = demo_with("javascript", ())
    assert counts(load_demo("javascript").files) == ["# pass 7", "# fail 4"]
    assert counts(mended.files.overlaid(mended.hidden_tests)) == ["# pass 15", "# fail 0"]


@each_bug(SANDBOXED)
@pytest.mark.slow
async def test_each_variant_fails_its_test_on_its_own_in_the_sandbox(runner, demo, bug):
    run = await runner.run_tests(demo_with(demo, [bug]))
    assert outcome_of(run, bug.test) == ("timeout" if bug.id == "endless-loop" else "failed")
    assert len(run.results) == 11


@each_bug(DEMOS)
async def test_neither_a_variant_nor_its_guess_gets_past_its_test_or_the_hidden_ones(quick, demo, bug):
    for code in (bug.wrong, bug.guess):
        project = demo_with(demo, [replace(bug, wrong=code)])
        assert outcome_of(await quick.run_tests(project), bug.test) in ("failed", "timeout")
        assert not (await run_hidden(quick, project)).green


@each_demo
def test_a_seed_plants_three_or_four_bugs_that_are_all_really_there(demo):
    for seed in range(200):
        bugs, files = bugs_for(demo, seed), load_demo(demo, seed).files
        assert len(bugs) in (3, 4)
        assert {bug for bug in all_bugs(demo) if has_lines(files[bug.path].decode(), bug.wrong)} == set(bugs)


@pytest.mark.parametrize(
    ("demo", "seed", "expected"),
    [
        ("python", 1, "missing-return no-lowercasing wrong-key"),
        ("python", 3, "cents-lost double-dashes endless-loop off-by-one"),
        ("python", 42, "cents-lost double-dashes endless-loop total-overwritten"),
        ("python", 9_999_999_999, "discount-before-quantity no-lowercasing off-by-one weekend-boundary"),
        ("javascript", 1, "first-match-only no-lowercasing string-total"),
        ("javascript", 3, "double-dashes endless-loop off-by-one total-overwritten"),
        ("javascript", 42, "double-dashes keys-for-values string-total total-overwritten"),
    ],
)
def test_a_seed_in_a_link_means_the_same_bugs_for_ever(demo, seed, expected):
    assert ids(bugs_for(demo, seed)) == expected


@pytest.mark.parametrize(("demo", "digest"), [("python", "28bb3df032c5"), ("javascript", "44d218747c97")])
def test_none_of_the_first_thousand_seeds_has_changed(demo, digest):
    picks = "\n".join(ids(bugs_for(demo, seed)) for seed in range(1000))
    assert sha256(picks.encode()).hexdigest()[:12] == digest, "A new variant needs a new edition."


def test_a_variant_of_a_new_edition_changes_no_old_seed_and_shuffle_reaches_it(monkeypatch):
    old = all_bugs("python")
    edition = max(bug.edition for bug in old) + 1
    added = replace(old[0], id="added", right="another line", original=False, edition=edition)
    table = (added, *reversed(old))
    assert all(pick(table, seed) == pick(old, seed) for seed in range(300))

    monkeypatch.setattr(demos, "all_bugs", lambda name: table)
    seeds = [42]
    for _ in range(30):
        seeds.append(next_seed("python", seeds[-1]))
    assert any(added in bugs_for("python", seed) for seed in seeds)


@each_demo
def test_shuffle_always_changes_the_bugs(demo):
    for seed in (None, *range(600), SEEDS_PER_EDITION - 1):
        assert set(bugs_for(demo, next_seed(demo, seed))) != set(bugs_for(demo, seed))
