"""How many seeds or examples a sweep takes. `SWEEPS=8 make test-all` takes eight times as many."""

import os

from hypothesis import settings


def sweep(count):
    return count * int(os.environ.get("SWEEPS", "1"))


def examples(count):
    return settings(max_examples=sweep(count), derandomize=True, deadline=None, database=None)


def some_of(cases, one_in):
    """Evenly spread. `SWEEPS` of `one_in` or more takes them all."""
    return [case for number, case in enumerate(cases) if number % one_in < sweep(1)]
