const show = (value) =>
  typeof value === "number" ? `${value}` : JSON.stringify(value);

function fail(actual, expected) {
  throw new Error(`expected ${show(expected)}, got ${show(actual)}`);
}

export function equal(actual, expected) {
  if (actual !== expected) fail(actual, expected);
}

/** For arrays and plain objects with their keys in one order. */
export function deepEqual(actual, expected) {
  if (show(actual) !== show(expected)) fail(actual, expected);
}
