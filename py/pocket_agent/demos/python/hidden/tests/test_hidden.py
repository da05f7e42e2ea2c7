"""The promises of the visible tests, on other values."""

from src.cart import cart_total
from src.dates import days_between, next_weekday
from src.slugify import slugify


def test_slugs_of_other_titles():
    assert slugify("Route 66 East") == "route-66-east"
    assert slugify("wait... what") == "wait-what"
    assert slugify("[new]") == "new"


def test_totals_of_other_carts():
    pens = {"price": 8, "quantity": 5}
    ink = {"price": 1.1, "quantity": 3}
    assert cart_total([pens], 25) == 30
    assert cart_total([pens, ink]) == 43.3
    assert cart_total([ink]) == 3.3


def test_days_between_other_dates():
    assert days_between("2023-07-04", "2023-07-04") == 0
    assert days_between("2024-02-28", "2024-03-01") == 2
    assert days_between("2024-01-01", "2023-01-01") == 365


def test_weekdays_after_other_dates():
    assert next_weekday("2025-01-07") == "2025-01-08"
    assert next_weekday("2025-01-10") == "2025-01-13"
