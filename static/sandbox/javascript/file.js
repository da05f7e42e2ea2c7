// One test file, in a worker of its own. It loads, says which tests it has, and runs them when told to.

import assert from "assert";
import { runCanaries } from "./canaries.js";
import { clip, describe, framesOf } from "./failures.js";
import { MissedLines } from "./functions.js";
import { installGlobals, rejectionsReported } from "./globals.js";
import { Loader } from "./loader.js";
import { createTestModule } from "./node_test.js";
import { realPath } from "./resolve.js";
import { covers, selects } from "./selection.js";
import { parseModule } from "./syntax.js";
import { Suite, Test } from "./tests.js";
import { lingerForTimers } from "./timers.js";
import { Unsupported } from "./unsupported.js";

const MAX_TESTS = 20_000;
const MAX_NAME = 400;
const MAX_OUTPUT = 600;
const NAMES_AT_ONCE = 200;
const TEST_SUPPORT = /(^|[/._-])(tests?|specs?)[/._-]/;

export function serveFile(port) {
  const post = port.postMessage.bind(port);
  // Has the parser compiled while this worker waits to be needed.
  parseModule(
    "",
    'import { a } from "a"; export function b(c = [1]) { const d = { c }; if (!c) a(d.c, () => /e/); }',
  );
  port.onmessage = async ({ data: request }) => {
    const told = new Promise((resolve) => (port.onmessage = resolve));
    const send = (kind, fields) => post({ kind, ...fields });
    try {
      const file = new TestFile(request, send);
      send("loaded", await file.load());
      await told;
      await file.run();
      file.missed?.report(send);
      if (request.canaries) await runCanaries(file, file.builtins, request.canaries);
      send("finished");
    } catch (error) {
      send("died", { message: `The test runner broke, perhaps on a changed built-in object: ${error}` });
    }
  };
}

class TestFile {
  /** The suite or test that new tests and hooks belong to, and that is blamed for stray errors. */
  current;
  #request;
  #send;
  #loader;
  #root;
  #module;
  #names = new Set();
  #notes = new Set();
  #declared = 0;
  #selected = 0;
  #collected = 0;
  #ran = 0;
  #output = "";
  #loading = true;
  #failed = false;
  #woken;

  /** `entries` are the selection. The first `done` of the tests that it picks ran in an earlier worker. */
  constructor(request, send) {
    this.#request = request;
    this.#send = send;
    this.path = request.path;
    this.current = this.#root = new Suite(this, undefined, { title: this.path, options: {} });
    this.#root.running = true;
    const modules = {
      ...installGlobals(this),
      "node:test": createTestModule(this),
      "node:assert": assert,
      "node:assert/strict": assert.strict,
    };
    const builtins = Object.entries(modules).map(([name, value]) => [name, { ...value, default: value }]);
    this.builtins = Object.fromEntries(builtins);
    this.missed = request.missed ? new MissedLines() : undefined;
    this.#loader = new Loader(request.files, this.builtins, (error) => this.fail(error), this.missed);
  }

  /** Resolves when the file has loaded or awaits a test. If it is not `ok`, there is nothing to run. */
  async load() {
    const awaited = new Promise((resolve) => (this.onAwaited = () => resolve(true)));
    const ok = await Promise.race([this.#import(), awaited]);
    if (ok) await this.#collect();
    return { ok, complete: !this.#loading };
  }

  async #import() {
    try {
      this.#module = this.#loader.read({ path: this.path });
      await this.#loader.run(this.#module);
      return true;
    } catch (error) {
      this.failFile(this.describe(error));
      return false;
    } finally {
      this.#loading = false;
      this.wake();
    }
  }

  async run() {
    await rejectionsReported();
    await this.#runDeclared();
    await this.#root.finish();
    if (await lingerForTimers()) this.note(`${this.path} left a timer running, which was not waited for.`);
    await this.#runDeclared();
    await rejectionsReported();
    if (process.exitCode) this.failFile(`The code set process.exitCode to ${process.exitCode}.`);
    if (this.#declared || this.#failed) return;
    if (this.#isScript()) this.#send("subtest", { name: this.path, outcome: "passed" });
    else this.note(`${this.path} holds no tests.`);
  }

  /** Node passes any file that loads. Here one must at least do something, and not be a helper. */
  #isScript() {
    const { exports, stars, requests, tree } = this.#module;
    const acts = tree.body.some(({ type }) => type.endsWith("Statement") && type !== "EmptyStatement");
    const usesTests = [...requests.values()].some(({ path }) => path === "node:test");
    return acts && !usesTests && !exports.size && !stars.length && this.#isSelected(`${this.path}::`);
  }

  async #runDeclared() {
    const { children, hooks } = this.#root;
    while (this.#loading || this.#ran < children.length) {
      if (this.#ran === children.length) await new Promise((resolve) => (this.#woken = resolve));
      await this.#collect();
      if (this.#ran === children.length) continue;
      await children[this.#ran++].run(await this.#root.runHooks(hooks.before));
      // Code that awaited this test goes on before the next one starts.
      if (this.#loading) await rejectionsReported();
    }
    const failure = await this.#root.runHooks(hooks.before);
    if (failure && !children.length) this.failFile(failure.message);
  }

  async #collect() {
    const names = [];
    while (this.#collected < this.#root.children.length) {
      const tests = await this.#root.children[this.#collected++].collect();
      for (const test of tests) if (test.wanted) names.push(test.name);
    }
    while (names.length) this.#send("found", { names: names.splice(0, NAMES_AT_ONCE) });
  }

  #isSelected(name) {
    const { entries } = this.#request;
    return !entries.length || entries.some((entry) => selects(entry, this.path, name));
  }

  // For the suites and tests.

  wake() {
    this.#woken?.();
  }

  count() {
    if (++this.#declared > MAX_TESTS) throw new RangeError(`A file may declare at most ${MAX_TESTS} tests.`);
  }

  name(test) {
    const holder = test.parent.lineage.findLast((each) => each instanceof Test);
    const title = clip(test.fullTitle.slice(holder?.fullTitle.length), MAX_NAME).toWellFormed();
    const plain = (holder?.name ?? `${this.path}::`) + title;
    let name = plain;
    for (let number = 2; this.#names.has(name); number++) name = `${plain} (${number})`;
    this.#names.add(name);
    return name;
  }

  wants({ name, isSubtest }) {
    if (!isSubtest && !this.#isSelected(name)) return false;
    const isAside = this.#request.setAside.some((entry) => covers(entry, this.path, name));
    if (isAside) this.#send("set_aside", { names: [name] });
    return !isAside && (isSubtest || ++this.#selected > this.#request.done);
  }

  mentions(text) {
    return this.#module.source.includes(text);
  }

  async within(group, action) {
    this.current = group;
    try {
      return await action();
    } finally {
      this.current = group.parent;
    }
  }

  begin({ name }) {
    this.#output = "";
    this.#send("testing", { name });
  }

  report({ name, result, isSubtest }) {
    const red = !["passed", "skipped"].includes(result.outcome);
    const message = red && !isSubtest ? this.#withOutput(result.message) : result.message;
    this.#send(isSubtest ? "subtest" : "result", { ...result, name, message });
    if (!isSubtest) this.#send("collecting", { name: this.path });
  }

  failFile(message) {
    if (this.#failed) return;
    this.#failed = true;
    this.#send("uncollected", { name: this.path, outcome: "error", message: this.#withOutput(message) });
  }

  #withOutput(message) {
    return this.#output ? `${message}\nPrinted last:\n${this.#output.trimEnd()}` : message;
  }

  note(message) {
    if (!this.#notes.has(message)) this.#send("note", { message });
    this.#notes.add(message);
  }

  describe(error) {
    return describe(error, (url, line) => this.#loader.locate(url, line));
  }

  calledFromTests() {
    const [frame] = framesOf(new Error().stack, (url, line) => this.#loader.locate(url, line));
    return !frame || frame.path === realPath(this.#request.files, this.path) || TEST_SUPPORT.test(frame.path);
  }

  // For the globals.

  print = (text) => {
    this.#output = (this.#output + text.slice(-MAX_OUTPUT)).slice(-MAX_OUTPUT);
  };

  /** Fails the test, and lets it go on. */
  fail = (error) => this.#blame(this.current, this.describe(error));

  interrupt = (error, label, owner = this.current) => {
    const message = `${label}: ${this.describe(error)}`;
    this.#blame(owner, message);
    owner.interrupt(message);
  };

  #blame(owner, message) {
    if (!(owner instanceof Test)) this.failFile(message);
    else if (owner.running) owner.fail({ outcome: "failed", message });
    else this.failFile(`After the test "${clip(owner.fullTitle, MAX_NAME)}" had ended: ${message}`);
  }

  bind = (callback) => {
    const owner = this.current;
    return () => {
      try {
        callback();
      } catch (error) {
        this.interrupt(error, "Uncaught", owner);
      }
    };
  };

  lacks = (what) => {
    const error = new Unsupported(`The sandbox's node:test does not provide ${what}.`);
    this.fail(error);
    throw error;
  };

  /** The test fails even if the code catches the error. */
  cannotRun = (reason) => {
    const error = new Unsupported(reason);
    this.#blame(this.current, this.describe(error));
    throw error;
  };

  exit = (code = 0) => {
    const error = new Error(`The code called process.exit(${code}) before the tests had reported.`);
    this.#send("died", { message: this.describe(error) });
    throw error;
  };
}
