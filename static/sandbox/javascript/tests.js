// Suites and tests: their hooks, their order and their outcomes, as Node 20 has them.

import { rejectionsReported } from "./globals.js";
import { TestContext } from "./node_test.js";
import { after } from "./timers.js";

class Failure {
  constructor(outcome, message) {
    Object.assign(this, { outcome, message });
  }
}

/** What a suite and a test share. `file` is the `TestFile` that they report to. */
class Group {
  children = [];
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  controller = new AbortController();
  #interrupts = new Set();

  constructor(file, parent, { title, options, body }) {
    Object.assign(this, { file, parent, title, options, body });
    this.fullTitle = parent?.parent ? `${parent.fullTitle} > ${title}` : title;
    this.skip = isSet(options.skip) && reason(options.skip, "Skipped");
    this.todo = isSet(options.todo) && reason(options.todo, "Marked as todo");
    this.timeout = options.timeout ?? parent?.timeout ?? Infinity;
    this.context = new TestContext(this, file);
    this.ended = new Promise((resolve) => (this.onEnded = resolve));
    if (options.only) file.note("`only` was ignored and every test ran, as under node --test.");
  }

  get lineage() {
    return this.parent ? [...this.parent.lineage, this] : [this];
  }

  create(isSuite, declaration) {
    this.file.count();
    const child = new (isSuite ? Suite : Test)(this.file, this, declaration);
    this.children.push(child);
    if (isSuite) child.declare();
    return child;
  }

  addHook(kind, run, options) {
    if (typeof run !== "function") throw new TypeError(`${kind}() needs a function.`);
    const hook = { kind, run, timeout: options?.timeout ?? Infinity };
    // Node runs such a hook at once when its owner is already under way.
    if (kind === "before" && this.running) hook.result = this.#runHook(hook);
    this.hooks[kind].push(hook);
  }

  /** Resolves to the first failure, if there is one. A `before` hook runs only once. */
  async runHooks(hooks) {
    for (const hook of hooks) {
      if (hook.kind === "before") hook.result ??= this.#runHook(hook);
      const failure = await (hook.result ?? this.#runHook(hook));
      if (failure) return failure;
    }
  }

  async #runHook({ kind, run, timeout }) {
    const failure = await this.call(run, timeout);
    return failure && new Failure("error", `The ${kind} hook failed. ${failure.message}`);
  }

  /** Calls a test's or a hook's function, and resolves to its failure if it has one. */
  call(run, timeout) {
    let end;
    const outcome = new Promise((resolve) => (end = resolve));
    const fail = (error) => end(new Failure("failed", this.file.describe(error)));
    const late = () => end(new Failure("timeout", `Timed out after ${timeout} ms, which is its own limit.`));
    const cancelTimer = timeout < Infinity && after(timeout, late);
    this.#interrupts.add(end);
    try {
      if (run.length < 2) Promise.resolve(run.call(this.context, this.context)).then(() => end(), fail);
      else this.#callWithDone(run, end, fail);
    } catch (error) {
      fail(error);
    }
    return outcome.finally(() => {
      this.#interrupts.delete(end);
      if (cancelTimer) cancelTimer();
    });
  }

  #callWithDone(run, end, fail) {
    let calls = 0;
    const done = (error) => {
      if (++calls > 1) throw new Error("done() was called more than once.");
      // Later, so that an error which follows the call still counts.
      Promise.resolve().then(() => (error ? fail(error) : end()));
    };
    if (run.call(this.context, this.context, done) instanceof Promise) {
      throw new Error("The function takes a done callback and also returns a promise. Use one or the other.");
    }
  }

  /** Stops waiting for the function that is running. Says whether there was one. */
  interrupt(message) {
    for (const end of this.#interrupts) end(new Failure("failed", message));
    return this.#interrupts.size > 0;
  }
}

export class Suite extends Group {
  #declaring;

  add(isSuite, declaration) {
    const child = this.create(isSuite, declaration);
    if (this.parent) return Promise.resolve();
    this.file.wake();
    // Not a promise, since the file must know if it is awaited: it cannot finish loading before it runs.
    const wait =
      (method) =>
      (...args) => {
        this.file.onAwaited();
        return child.ended[method](...args);
      };
    return Object.fromEntries(["then", "catch", "finally"].map((method) => [method, wait(method)]));
  }

  /** A worker cannot tell which suite resumed after an `await`, so async bodies take turns in `collect`. */
  declare() {
    if (this.body?.[Symbol.toStringTag] !== "AsyncFunction") this.#runBody();
  }

  #runBody() {
    const outer = this.file.current;
    this.file.current = this;
    const body = this.skip ? undefined : this.body;
    this.#declaring = this.call(() => body?.call(this.context, this.context), Infinity);
    this.file.current = outer;
  }

  /** Names the tests inside, and returns them. A suite that is switched off stands for its tests. */
  async collect() {
    if (this.skip) {
      this.children = [new Test(this.file, this.parent, { title: this.title, options: this.options })];
    } else {
      if (!this.#declaring) this.#runBody();
      const failure = await this.file.within(this, () => this.#declaring);
      this.failure = failure && new Failure("error", `describe("${this.title}") failed. ${failure.message}`);
      if (this.failure) this.file.failFile(this.failure.message);
    }
    this.tests = [];
    for (const child of this.children) this.tests = this.tests.concat(await child.collect());
    return this.tests;
  }

  async run(obstacle) {
    if (this.tests.some((test) => test.wanted)) {
      await this.file.within(this, async () => {
        const blocked = obstacle ?? this.failure;
        const failure = blocked ?? (await this.runHooks(this.hooks.before));
        for (const child of this.children) await child.run(failure);
        if (!blocked) await this.finish();
      });
    }
    this.onEnded();
  }

  async finish() {
    const failure = await this.runHooks(this.hooks.after);
    if (failure)
      this.file.failFile(this.parent ? `In ${this.fullTitle}: ${failure.message}` : failure.message);
  }
}

export class Test extends Group {
  assertions = 0;
  plan = this.options.plan;
  #failure;
  #queue;
  #closed = false;

  collect() {
    this.name = this.file.name(this);
    this.isSubtest = this.parent.lineage.some((each) => each instanceof Test);
    this.wanted = this.file.wants(this);
    return [this];
  }

  /** A subtest starts when the one before it has ended. */
  add(isSuite, declaration) {
    if (this.#closed) throw new Error(`"${declaration.title}" was declared after its parent test had ended.`);
    const child = this.create(isSuite, declaration);
    const start = async () => {
      const tooLate = this.#closed && new Failure("failed", CANCELLED);
      await child.collect();
      await child.run(tooLate || (await this.runHooks(this.hooks.before)));
    };
    const { concurrency } = this.options;
    const waits = this.#queue && !(concurrency === true || concurrency > 1);
    this.#queue = waits ? this.#queue.then(start) : start();
    return child.ended;
  }

  mark(flag, why) {
    this[flag] = reason(why, flag === "skip" ? "Skipped" : "Marked as todo");
    this.skipped_by_source ||= !this.file.calledFromTests();
  }

  fail(failure) {
    this.#failure ??= failure;
  }

  async run(obstacle) {
    if (this.wanted) {
      if (!this.isSubtest) this.file.begin(this);
      if (!this.skip) this.fail(obstacle ?? (await this.file.within(this, () => this.#execute())));
      this.result = this.#result();
      this.file.report(this);
    }
    this.onEnded();
  }

  async #execute() {
    const outer = this.parent.lineage;
    this.running = true;
    this.fail(await this.runHooks(outer.flatMap((each) => each.hooks.beforeEach)));
    if (!this.#failure && this.body) this.fail(await this.call(this.body, this.timeout));
    this.fail(await this.runHooks(this.hooks.before));
    await this.#endSubtests();
    if (this.plan !== undefined && this.plan !== this.assertions) {
      this.fail(
        new Failure("failed", `The plan expected ${this.plan} assertions, but got ${this.assertions}.`),
      );
    }
    this.fail(await this.runHooks(outer.toReversed().flatMap((each) => each.hooks.afterEach)));
    this.fail(await this.runHooks(this.hooks.after));
    this.mock?.reset();
    this.controller.abort();
    if (!this.isSubtest) await rejectionsReported();
    this.running = false;
  }

  async #endSubtests() {
    this.#closed = true;
    const inside = (group) => group.children.flatMap((child) => [child, ...inside(child)]);
    const unfinished = () => inside(this).filter((each) => each instanceof Test && !each.result);
    const allEnded = Promise.all(this.children.map((child) => child.ended)).then(() => true);
    if (unfinished().length) {
      while (!(await Promise.race([allEnded, rejectionsReported()]))) {
        for (const test of unfinished()) test.interrupt(CANCELLED);
      }
    }
    await allEnded;
    const red = inside(this).filter(
      ({ result }) => result && !["passed", "skipped"].includes(result.outcome),
    );
    if (red.length)
      this.fail(new Failure("failed", `Its subtest "${red[0].title}" failed. ${red[0].result.message}`));
  }

  #result() {
    const { skipped_by_source = false } = this;
    const todo =
      this.todo || (!this.#failure && this.lineage.find((each) => each instanceof Suite && each.todo)?.todo);
    if (this.#failure && !todo) return { ...this.#failure };
    return this.skip || todo
      ? { outcome: "skipped", message: this.skip || todo, skipped_by_source }
      : { outcome: "passed" };
  }
}

const CANCELLED = "It did not finish before its parent test, and was cancelled. Await t.test().";

function isSet(flag) {
  return flag !== undefined && flag !== false;
}

function reason(given, otherwise) {
  return (typeof given === "string" && given.slice(0, 500)) || otherwise;
}
