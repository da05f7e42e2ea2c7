import difflib
import random
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pocket_agent.workspace.diffs import alike, changed_lines
from pocket_agent.workspace.edits import Edit
from tests.sweeps import examples

any_input = examples(150)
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


def test_agreement_is_found_beyond_a_change_that_is_too_long_to_search_closely():
    old = list(range(70_000))
    new = [-1] * 31_234 + old[25_000:-1] + [-1]
    assert changed_lines(old, new) == [(0, 25_000, 0, 31_234), (69_999, 70_000, 76_233, 76_234)]


LONG = "".join(f"{n:05}," for n in range(20_000))


def test_of_a_long_line_each_change_shows_with_what_is_around_it():
    new = LONG.replace("00100,", "first,").replace("09000,", "").replace("19000,", "19000,third,")
    _, removed, added = diff([LONG], [new])
    assert added.startswith(f"+{LONG[:30]}[... 540 unchanged characters ...]{LONG[570:600]}first,00101,")
    assert ("08999,09000,09001" in removed, "08999,09001" in added, "19000,third," in added) == (True,) * 3
    assert max(len(removed), len(added)) < 700


def test_a_long_line_is_shortened_beside_a_change_but_never_when_it_is_all_new_or_all_gone():
    assert (
        diff([LONG, "a"], [LONG, "b"])[1] == f" {LONG[:30]}[... 119,940 unchanged characters ...]{LONG[-30:]}"
    )
    assert (diff([], [LONG])[1], diff([LONG], ["a"])[1]) == (f"+{LONG}", f"-{LONG}")


@any_input
@given(
    st.sampled_from([LONG[:6000], "a" * 6000, "ab " * 2000]),
    st.lists(st.tuples(st.integers(0, 6000), st.integers(0, 300), st.text("a0,\nX", max_size=9)), min_size=1),
)
def test_what_is_left_out_of_a_long_line_is_the_same_before_and_after(old, edits):
    new = old
    for at, length, text in edits:
        new = new[:at] + text + new[at + length :]
    assume(new != old)
    shown, left_out = diff([old], [new]), []
    for mark, text in ("-", old), ("+", new):
        pieces = re.split(
            r"\[\.\.\. (\S+) unchanged characters \.\.\.]",
            "\n".join(line[1:] for line in shown if line[0] in (mark, " ")),
        )
        pieces[1::2] = [f"(.{{{gap.replace(',', '')}}})" for gap in pieces[1::2]]
        left_out.append(re.fullmatch("".join(pieces), text).groups())
    assert left_out[0] == left_out[1]
