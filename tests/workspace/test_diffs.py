import difflib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocket_agent.workspace import diffs
from pocket_agent.workspace.diffs import alike, changed_lines
from pocket_agent.workspace.edits import Edit

any_input = settings(max_examples=300, derandomize=True, deadline=None, database=None)
# Stretches that repeat, so that the passes for long runs find something too.
LINES = st.lists(st.tuples(st.text("abc", max_size=4), st.sampled_from([1, 1, 3, 20, 150])), max_size=8).map(
    lambda stretches: [line for lines, times in stretches for line in lines * times]
)


def diff(old, new):
    return Edit("a", *("".join(f"{line}\n" for line in lines).encode() for lines in (old, new))).diff()


def size(old, new):
    return sum(end - start + last - first for start, end, first, last in changed_lines(old, new))


@any_input
@given(LINES, LINES)
def test_the_changes_are_in_order_and_apart_and_turn_the_old_lines_into_the_new(old, new):
    made, done = [], 0
    for index, (start, end, first, last) in enumerate(changed_lines(old, new)):
        assert (start > done or not index) and old[start:end] != new[first:last]
        made += old[done:start] + new[first:last]
        done = end
    assert made + old[done:] == new


@any_input
@given(st.text("ab"), st.text("ab"), st.text("ab"))
def test_alike_counts_up_to_the_first_difference(same, one, two):
    assert alike(f"{same}x{one}", f"__{same}y{two}", 0, 2) == alike(same, same + one) == len(same)


SOURCE = [line for n in range(9) for line in (f"def f{n}():", f"    x = {n}", "    return x", "", "")]


@pytest.mark.parametrize("at", [0, 1, 5, 12, 20, 35, 40])
@pytest.mark.parametrize("removed", [0, 1, 5])
@pytest.mark.parametrize("added", [[], ["new"], ["def g():", "    return x", "", ""]])
def test_an_ordinary_edit_reads_as_in_difflib(at, removed, added):
    new = SOURCE[:at] + added + SOURCE[at + removed :]
    assert diff(SOURCE, new) == list(difflib.unified_diff(SOURCE, new, lineterm=""))[2:]


def test_a_new_file_and_an_emptied_one_have_the_usual_headers():
    assert (diff([], ["a"]), diff(["a", "b"], [])) == (
        ["@@ -0,0 +1 @@", "+a"],
        ["@@ -1,2 +0,0 @@", "-a", "-b"],
    )


FILES = {
    "one line again and again": lambda n: "x",
    "two lines in turn": lambda n: "ab"[n % 2],
    "bits": lambda n: str(random.Random(n).getrandbits(1)),
    "records": lambda n: "0" if n % 100 else str(n),
    "no line twice": str,
}


@pytest.mark.parametrize("line", FILES.values(), ids=FILES)
def test_a_diff_of_a_long_file_is_as_small_as_its_changes(line):
    old = [line(n) for n in range(6000)]
    far_apart = ["new" if n in (10, 3000, 5990) else each for n, each in enumerate(old)]
    assert changed_lines(old, far_apart) == [(n, n + 1, n, n + 1) for n in (10, 3000, 5990)]
    assert size(old, ["first", *old, "last"]) == 2
    assert size(old, old[:500] + old[600:5000] + old[5100:]) == 200
    assert size(old, old[403:] + old[:403]) <= 2 * 403
    assert size(old, [f"{each}!" if n % 2 else each for n, each in enumerate(old)]) == 6000


def test_agreement_is_found_beyond_the_places_that_are_all_remembered(monkeypatch):
    monkeypatch.setattr(diffs, "_NEAR", 10)
    old = list(range(2000))
    new = [-1] * 500 + old[500:1999] + [-1]
    assert changed_lines(old, new) == [(0, 500, 0, 500), (1999, 2000, 1999, 2000)]
