import { test } from "node:test";
import { cartTotal } from "../src/cart.js";
import { daysBetween, nextWeekday } from "../src/dates.js";
import { slugify } from "../src/slugify.js";
import { deepEqual, equal } from "./assert.js";

const item = (price, quantity) => ({ price, quantity });

test("slugify: joins words and numbers", () => {
  equal(slugify("top 10 tips"), "top-10-tips");
});

test("slugify: lowercases", () => {
  equal(slugify("Hello World"), "hello-world");
});

test("slugify: never doubles a dash", () => {
  equal(slugify("salt & pepper"), "salt-pepper");
});

test("slugify: trims both ends", () => {
  deepEqual(["#tag", "why?"].map(slugify), ["tag", "why"]);
});

test("cart: is free when empty", () => {
  equal(cartTotal([]), 0);
});

test("cart: adds up every item", () => {
  equal(cartTotal([item(4, 2), item(3, 1)]), 11);
});

test("cart: discount covers every unit", () => {
  equal(cartTotal([item(20, 3)], 10), 54);
});

test("cart: rounds to cents", () => {
  equal(cartTotal([item(0.1, 3)]), 0.3);
});

test("dates: counts the days", () => {
  equal(daysBetween("2024-03-01", "2024-03-08"), 7);
});

test("dates: order does not matter", () => {
  const [may, june] = ["2024-05-01", "2024-06-01"];
  equal(daysBetween(june, may), daysBetween(may, june));
});

test("dates: Monday follows Friday", () => {
  equal(nextWeekday("2024-03-01"), "2024-03-04");
});
