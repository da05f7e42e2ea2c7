// Makes a worker look like Node to a test file, and catches what goes wrong outside a test's own call.

import { format } from "node-inspect-extracted";
import { completeCrypto } from "./crypto.js";
import { createTimers, promisedTimers } from "./timers.js";

const { Promise: NativePromise, queueMicrotask } = globalThis;
const now = performance.now.bind(performance);
const markers = new Map();

/**
 * `file` is told what happens, through `print(text)`, `fail(error)`, `interrupt(error, label)`,
 * `bind(callback)`, `cannotRun(reason)` and `exit(code)`.
 * Returns the built-in modules that go with the globals.
 */
export function installGlobals(file) {
  const timers = createTimers(file.bind);
  const process = createProcess(file);
  Object.assign(globalThis, timers, { process, global: globalThis });
  for (const name of ["close", "postMessage"]) delete globalThis[name];
  allowAssignment();
  completeCrypto(file.cannotRun);

  for (const name of Object.keys(console)) if (typeof console[name] === "function") console[name] = () => {};
  for (const name of ["log", "info", "debug", "dir", "table", "trace"]) {
    console[name] = (...values) => void process.stdout.write(`${format(...values)}\n`);
  }
  for (const name of ["warn", "error"]) {
    console[name] = (...values) => void process.stderr.write(`${format(...values)}\n`);
  }
  console.assert = (condition, ...values) => {
    if (!condition)
      file.fail(new Error(`console.assert failed${values.length ? `: ${format(...values)}` : ""}`));
  };

  addEventListener("error", (event) => {
    event.preventDefault();
    file.interrupt(event.error ?? event.message, "Uncaught");
  });
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    if (markers.has(event.promise)) markers.get(event.promise)();
    else file.interrupt(event.reason, "Unhandled rejection");
    markers.delete(event.promise);
  });
  Error.stackTraceLimit = 40;
  return { "node:process": process, "node:timers/promises": promisedTimers(timers) };
}

/** Browsers report unhandled rejections later, but in order. So reject one more, and wait for it. */
export function rejectionsReported() {
  return new NativePromise((resolve) => markers.set(NativePromise.reject(), resolve));
}

/** Node has no `location`, `navigator` and the like, so tests assign their own. A worker's are read-only. */
function allowAssignment() {
  const scope = WorkerGlobalScope.prototype;
  for (const [name, { get, set }] of Object.entries(Object.getOwnPropertyDescriptors(scope))) {
    // Node's `crypto` is read-only too.
    if (!get || set || name === "crypto") continue;
    const shadow = (value) =>
      Object.defineProperty(globalThis, name, {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
    Object.defineProperty(scope, name, { set: shadow });
  }
}

function createProcess(file) {
  const stream = () => ({
    write(text) {
      file.print(String(text));
      return true;
    },
  });
  const nanoseconds = () => BigInt(Math.round(now() * 1e6));
  const hrtime = ([seconds, nanos] = [0, 0]) => {
    const passed = Number(nanoseconds()) - seconds * 1e9 - nanos;
    return [Math.floor(passed / 1e9), passed % 1e9];
  };
  return {
    argv: ["node"],
    env: {},
    platform: "linux",
    versions: {},
    exitCode: undefined,
    stdout: stream(),
    stderr: stream(),
    cwd: () => "/project",
    hrtime: Object.assign(hrtime, { bigint: nanoseconds }),
    nextTick: (callback, ...args) => queueMicrotask(file.bind(() => callback(...args))),
    emitWarning: (warning) => file.print(`${warning}\n`),
    exit: file.exit,
  };
}
