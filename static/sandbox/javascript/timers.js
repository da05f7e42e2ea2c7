// Node's timers. They are tracked, because a test file has not finished while one is still to fire.

const { setTimeout, setInterval, clearTimeout, Promise: NativePromise } = globalThis;
const now = performance.now.bind(performance);
const LINGER_MS = 2000;

const pending = new Map();

class Timeout {
  #id;
  #start;
  #counts = true;

  constructor(callback, delay, repeats) {
    const fire = () => {
      if (repeats) this.due = now() + delay;
      else pending.delete(this.#id);
      callback();
    };
    this.#start = () => (repeats ? setInterval : setTimeout)(fire, delay);
    this.delay = delay;
    this.refresh();
  }

  refresh() {
    this.close();
    this.#id = this.#start();
    this.due = now() + this.delay;
    pending.set(this.#id, this);
    return this;
  }

  close() {
    clearTimeout(this.#id);
    pending.delete(this.#id);
    return this;
  }

  ref() {
    this.#counts = true;
    return this;
  }

  unref() {
    this.#counts = false;
    return this;
  }

  hasRef() {
    return this.#counts;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

/** The globals. `bind(callback)` ties a callback to the test that is running when it is scheduled. */
export function createTimers(bind) {
  const start = (callback, delay, args, repeats) => {
    if (typeof callback !== "function") throw new TypeError("A timer's callback must be a function.");
    const timer = new Timeout(
      bind(() => callback.apply(timer, args)),
      delay,
      repeats,
    );
    return timer;
  };
  // Node waits at least 1 ms, so an immediate goes first.
  const atLeastOne = (delay) => (delay >= 1 && delay < 2 ** 31 ? Number(delay) : 1);
  const clear = (timer) => void pending.get(Number(timer))?.close();
  return {
    setTimeout: (callback, delay, ...args) => start(callback, atLeastOne(delay), args, false),
    setInterval: (callback, delay, ...args) => start(callback, atLeastOne(delay), args, true),
    setImmediate: (callback, ...args) => start(callback, 0, args, false),
    clearTimeout: clear,
    clearInterval: clear,
    clearImmediate: clear,
  };
}

/** node:timers/promises. */
export function promisedTimers(timers) {
  const wait = (schedule, value, { signal, ref = true } = {}) =>
    new NativePromise((resolve, reject) => {
      const timer = schedule(() => resolve(value));
      const abort = () => {
        timer.close();
        const error = new Error("The operation was aborted", { cause: signal.reason });
        reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
      };
      if (!ref) timer.unref();
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort);
    });
  return {
    setTimeout: (delay, ...rest) => wait((fire) => timers.setTimeout(fire, delay), ...rest),
    setImmediate: (...rest) => wait(timers.setImmediate, ...rest),
  };
}

/** Waits for the timers that are due soon, and says whether any others are left. */
export async function lingerForTimers() {
  const deadline = now() + LINGER_MS;
  const counted = () => [...pending.values()].filter((timer) => timer.hasRef());
  while (now() < deadline && counted().some((timer) => timer.due < deadline)) {
    await new NativePromise((resolve) => setTimeout(resolve, 2));
  }
  return counted().length > 0;
}

/** A timer of the runner's own. Returns the function that cancels it. */
export function after(delay, callback) {
  const id = setTimeout(callback, Math.min(delay, 2 ** 31 - 1));
  return () => clearTimeout(id);
}
