// What a project may need that the sandbox does not have. Each of these makes a result red.

/** A fault that was found in the project's files before they ran. Its message is complete. */
export class LoadError extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

export class Unsupported extends LoadError {}

export const PROVIDED = ["test", "assert", "assert/strict", "process", "timers/promises"];

const BUILT_IN = new RegExp(
  "^(node:|(assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|" +
    "diagnostics_channel|dns|domain|events|fs|http2?|https|inspector|module|net|os|path|perf_hooks|" +
    "punycode|querystring|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm|" +
    "worker_threads|zlib)(/|$))",
);
const OTHER_RUNNER = /^(@jest\/globals|jest|vitest|mocha|ava|tape?|uvu|jasmine|bun:test)(\/|$)/;
const USE_NODE_TEST = 'Only node:test runs here: import { test } from "node:test", and use node:assert.';
export const NO_COMMONJS = "The sandbox runs only ES modules, which use import and export.";

export const RUNNER_GLOBALS = /^(describe|it|test|expect|jest|vi|(before|after)(Each|All)?)$/;
export const COMMONJS_GLOBALS = /^(require|module|exports|__dirname|__filename)$/;
const NODE_GLOBALS = /^(Buffer|SharedArrayBuffer|CryptoKey|SubtleCrypto)$/;

export function whyNotImportable(specifier) {
  if (OTHER_RUNNER.test(specifier)) {
    return `${specifier} belongs to another test runner, such as Jest, Vitest or Mocha. ${USE_NODE_TEST}`;
  }
  if (BUILT_IN.test(specifier)) {
    const provided = PROVIDED.map((name) => `node:${name}`).join(", ");
    return `${specifier} is a Node built-in that the sandbox does not provide. It has ${provided}.`;
  }
  if (/^([a-z][\w+.-]*:|\/\/)/i.test(specifier)) {
    return `${specifier} is a URL, and the sandbox has no network. Import a file of the project.`;
  }
  return `${specifier} is an npm dependency, and the sandbox installs none. Only the project's own files can be imported.`;
}

/** Empty if a file by this name can be imported. */
export function whyNotLoadable(path) {
  if (/\.(m?js|json)$/.test(path)) return "";
  if (path.endsWith(".cjs")) return `${path} is CommonJS. ${NO_COMMONJS}`;
  const kind = /\.([cm]?ts|tsx)$/.test(path)
    ? "TypeScript"
    : path.endsWith(".jsx")
      ? "JSX"
      : "not JavaScript";
  return `${path} is ${kind}, which the sandbox does not run. It loads .js, .mjs and .json files.`;
}

/** Empty if nothing is known about this missing global. */
export function whyUndefined(name) {
  if (RUNNER_GLOBALS.test(name)) return `${name} is a global of Jest, Vitest or Mocha. ${USE_NODE_TEST}`;
  if (COMMONJS_GLOBALS.test(name)) return `${name} belongs to CommonJS. ${NO_COMMONJS}`;
  return NODE_GLOBALS.test(name) ? `${name} is a Node built-in that the sandbox does not provide.` : "";
}
