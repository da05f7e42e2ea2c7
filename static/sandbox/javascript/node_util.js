// Stands in for node:util inside the assert package, with Node's own `inspect`.

import most from "util/support/types.js";

export { inspect } from "node-inspect-extracted";

// Bound now, since tests replace `Date`.
const isA = (type) => (value) => value instanceof type;

export const types = {
  ...most,
  isDate: isA(Date),
  isNativeError: isA(Error),
  isRegExp: isA(RegExp),
};

const WEB_STATE = [
  [Blob, ({ size, type }) => [size, type]],
  [FormData, (form) => [...form]],
  [Request, ({ url, method, headers, body }) => [url, method, [...headers], !body]],
  [Response, ({ status, statusText, headers, body }) => [status, statusText, [...headers], !body]],
  [Event, ({ type, detail }) => [type, detail]],
  [AbortSignal, ({ aborted, reason }) => [aborted, reason]],
  [TextDecoder, ({ encoding, fatal, ignoreBOM }) => [encoding, fatal, ignoreBOM]],
];

/** What Node keeps under symbols, where a strict comparison sees it, and a browser keeps behind getters. */
export function webState(value) {
  return WEB_STATE.find(([type]) => value instanceof type)?.[1](value);
}
