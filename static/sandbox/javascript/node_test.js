// node:test's API: the module's functions, and the context that a test is given.

import assert from "assert";
import { MockTracker } from "./mock.js";

const HOOKS = ["before", "after", "beforeEach", "afterEach"];
const ASSERTIONS = Object.keys(assert).filter((name) => !["AssertionError", "strict"].includes(name));

export function createTestModule(file) {
  const declare = (isSuite) => {
    const variant =
      (flags) =>
      (...args) =>
        file.current.add(isSuite, readArguments(args, flags));
    const flagged = ["skip", "todo", "only"].map((flag) => [flag, variant({ [flag]: true })]);
    return Object.assign(variant({}), Object.fromEntries(flagged));
  };
  const [test, suite] = [declare(false), declare(true)];
  for (const kind of HOOKS) test[kind] = (run, options) => file.current.addHook(kind, run, options);
  return Object.assign(test, { test, it: test, suite, describe: suite, mock: new MockTracker(file.lacks) });
}

/** Any of the title, the options and the function may be left out. */
function readArguments(args, flags) {
  const body = args.find((each) => typeof each === "function");
  const options = { ...args.find((each) => each && typeof each === "object"), ...flags };
  return { title: (typeof args[0] === "string" && args[0]) || body?.name || "<anonymous>", options, body };
}

export class TestContext {
  #test;
  #file;

  constructor(test, file) {
    this.#test = test;
    this.#file = file;
    this.name = test.title;
    this.filePath = `/project/${file.path}`;
    for (const kind of HOOKS) this[kind] = (run, options) => test.addHook(kind, run, options);
  }

  get fullName() {
    return this.#test.fullTitle;
  }

  get signal() {
    return this.#test.controller.signal;
  }

  get mock() {
    this.#test.mock ??= new MockTracker(this.#file.lacks);
    return this.#test.mock;
  }

  get assert() {
    const counted = ASSERTIONS.map((name) => [
      name,
      (...args) => {
        this.#test.assertions++;
        return assert[name](...args);
      },
    ]);
    return { ...Object.fromEntries(counted), snapshot: () => this.#file.lacks("t.assert.snapshot") };
  }

  test(...args) {
    this.#test.assertions++;
    return this.#test.add(false, readArguments(args, {}));
  }

  plan(count) {
    this.#test.plan = count;
  }

  skip(reason) {
    this.#test.mark("skip", reason);
  }

  todo(reason) {
    this.#test.mark("todo", reason);
  }

  diagnostic(message) {
    this.#file.print(`${message}\n`);
  }

  runOnly() {}
}
