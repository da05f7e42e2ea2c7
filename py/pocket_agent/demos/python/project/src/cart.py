"""Adds up a shopping cart."""


def cart_total(items, discount_pct=0):
    """What there is to pay, to the nearest cent."""
    total = 0
    for item in items:
        amount = item["price"]
        discount = amount * discount_pct / 100
        amount *= item["quantity"]
        total += amount - discount
    return round(total, 2)
