from src.dates import days_between, next_weekday


def test_counts_the_days():
    assert days_between("2024-03-01", "2024-03-08") == 7


def test_order_does_not_matter():
    may, june = "2024-05-01", "2024-06-01"
    assert days_between(june, may) == days_between(may, june)


def test_monday_follows_friday():
    assert next_weekday("2024-03-01") == "2024-03-04"
