// What a failure says: the error, the values that were compared, and the project's own frames.

import { inspect } from "node-inspect-extracted";
import { quote } from "./syntax.js";
import { LoadError, whyUndefined } from "./unsupported.js";

const MAX_FRAMES = 6;
// Chromium writes `at name (url:1:2)`. Firefox and Safari write `name@url:1:2`.
const FRAME = /^(?:\s+at (?:async )?(?:(.+?) \()?|(?:async\*)?(.*)@)(blob:[^\s)]+?):(\d+):\d+\)?$/gm;

/** The project's frames in a stack, innermost first. `locate` is the loader's. */
export function framesOf(stack, locate) {
  return [...String(stack).matchAll(FRAME)].flatMap(([, chromium, other, url, line]) => {
    const place = locate(url, Number(line));
    const name = (chromium ?? other ?? "").replace(/\$\$\d+|^(Module|Object|TestContext)\./g, "");
    return place ? [{ ...place, name: name.includes("<") ? "" : name }] : [];
  });
}

export function describe(error, locate) {
  try {
    const frames = framesOf(error?.stack, locate).map(
      ({ path, source, line, name }) =>
        `${path}:${line}${name && ` in ${clip(name, 60)}`}: ${quote(source, line)}`,
    );
    const cause = error?.cause === undefined ? [] : [`Caused by ${clip(headline(error.cause), 300)}`];
    const innermost = [...new Set(frames)].slice(0, MAX_FRAMES).reverse();
    return [clip(headline(error), 1500), ...cause, ...innermost].join("\n");
  } catch {
    return "Something was thrown that cannot be shown.";
  }
}

function headline(error) {
  if (error instanceof LoadError) return error.message;
  if (!(error instanceof Error)) return `Thrown: ${show(error)}`;
  const text = `${error.name}: ${error.message}`.trimEnd();
  if (error.name === "AssertionError" && /equal|match|=/i.test(error.operator) && !error.generatedMessage) {
    return `${clip(text, 600)}\nactual: ${show(error.actual)}\nexpected: ${show(error.expected)}`;
  }
  const absent = error.name === "TypeError" && text.match(/: (process\.\w+) is not a function/);
  if (absent) return `${text}\nThe sandbox does not provide ${absent[1]}.`;
  const missing = error.name === "ReferenceError" && text.match(/(\w+) is not defined|variable: (\w+)/);
  return missing ? `${text}\n${whyUndefined(missing[1] ?? missing[2])}`.trimEnd() : text;
}

function show(value) {
  return clip(inspect(value, { depth: 6 }), 400);
}

export function clip(text, limit) {
  return text.length > limit ? `${text.slice(0, limit)}...` : text;
}
