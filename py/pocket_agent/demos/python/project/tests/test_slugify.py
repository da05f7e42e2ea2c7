from src.slugify import slugify


def test_joins_words_and_numbers():
    assert slugify("top 10 tips") == "top-10-tips"


def test_lowercases():
    assert slugify("Hello World") == "hello-world"


def test_never_doubles_a_dash():
    assert slugify("salt & pepper") == "salt-pepper"


def test_trims_both_ends():
    assert slugify("(draft)") == "draft"
