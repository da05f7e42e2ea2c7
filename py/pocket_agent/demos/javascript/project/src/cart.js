/** What there is to pay, to the nearest cent. */
export function cartTotal(items, discountPct = 0) {
  let total = 0;
  for (const item of items) {
    let amount = item.price;
    const discount = (amount * discountPct) / 100;
    amount *= item.quantity;
    total += amount - discount;
  }
  return Math.round(total * 100) / 100;
}
