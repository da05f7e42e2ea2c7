"""Sums with dates, written like "2024-03-01"."""

from datetime import date, timedelta

ONE_DAY = timedelta(days=1)
SATURDAY = 5


def days_between(a, b):
    """How many days apart two dates are."""
    span = abs(date.fromisoformat(b) - date.fromisoformat(a))
    return span.days + 1


def next_weekday(after):
    """The first Monday to Friday after a date."""
    day = date.fromisoformat(after) + ONE_DAY
    while day.weekday() >= SATURDAY:
        day += ONE_DAY
    return day.isoformat()
