from src.cart import cart_total


def item(price, quantity):
    return {"price": price, "quantity": quantity}


def test_empty_cart_is_free():
    assert cart_total([]) == 0


def test_adds_up_every_item():
    assert cart_total([item(4, 2), item(3, 1)]) == 11


def test_discount_covers_every_unit():
    assert cart_total([item(20, 3)], discount_pct=10) == 54


def test_rounds_to_cents():
    assert cart_total([item(0.1, 3)]) == 0.3
