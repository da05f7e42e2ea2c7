// The promises of the visible tests, on other values.

import { test } from "node:test";
import { cartTotal } from "../src/cart.js";
import { daysBetween, nextWeekday } from "../src/dates.js";
import { slugify } from "../src/slugify.js";
import { equal } from "./assert.js";

test("slugs of other titles", () => {
  equal(slugify("Route 66 East"), "route-66-east");
  equal(slugify("wait... what"), "wait-what");
  equal(slugify("[new]"), "new");
});

test("totals of other carts", () => {
  const pens = { price: 8, quantity: 5 };
  const ink = { price: 1.1, quantity: 3 };
  equal(cartTotal([pens], 25), 30);
  equal(cartTotal([pens, ink]), 43.3);
  equal(cartTotal([ink]), 3.3);
});

test("days between other dates", () => {
  equal(daysBetween("2023-07-04", "2023-07-04"), 0);
  equal(daysBetween("2024-02-28", "2024-03-01"), 2);
  equal(daysBetween("2024-01-01", "2023-01-01"), 365);
});

test("weekdays after other dates", () => {
  equal(nextWeekday("2025-01-07"), "2025-01-08");
  equal(nextWeekday("2025-01-10"), "2025-01-13");
});
