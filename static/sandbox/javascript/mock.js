// node:test's `mock`, for functions, methods and accessors.

export class MockTracker {
  #mocks = [];
  #lacks;

  /** `lacks(what)` fails the test for using something that is not provided. */
  constructor(lacks) {
    this.#lacks = lacks;
  }

  fn(...args) {
    const [original = () => {}, implementation = original] = args.filter(isFunction);
    return this.#create(original, implementation, optionsIn(args));
  }

  method(object, name, ...args) {
    const options = optionsIn(args);
    const slot = options.getter ? "get" : options.setter ? "set" : "value";
    const descriptor = findProperty(object, name);
    const original = descriptor?.[slot];
    if (!isFunction(original))
      throw new TypeError(`${String(name)} is not a method, so it cannot be mocked.`);
    const restore = () => Object.defineProperty(object, name, descriptor);
    const mock = this.#create(original, args.find(isFunction) ?? original, options, restore);
    Object.defineProperty(object, name, { ...descriptor, [slot]: mock });
    return mock;
  }

  getter(object, name, ...args) {
    return this.method(object, name, args.find(isFunction), { ...optionsIn(args), getter: true });
  }

  setter(object, name, ...args) {
    return this.method(object, name, args.find(isFunction), { ...optionsIn(args), setter: true });
  }

  restoreAll() {
    for (const mock of this.#mocks.toReversed()) mock.restore();
  }

  reset() {
    this.restoreAll();
    this.#mocks = [];
  }

  get timers() {
    return { enable: () => this.#lacks("mock.timers"), reset() {} };
  }

  module() {
    this.#lacks("mock.module");
  }

  #create(original, implementation, { times = Infinity }, putBack) {
    let calls = [];
    const once = new Map();
    const mock = {
      get calls() {
        return [...calls];
      },
      callCount: () => calls.length,
      mockImplementation(next) {
        implementation = next;
      },
      mockImplementationOnce: (next, onCall = calls.length) => void once.set(onCall, next),
      resetCalls() {
        calls = [];
      },
      restore() {
        if (putBack) putBack();
        else implementation = original;
      },
    };
    function record(args, self, target, invoke) {
      const chosen = once.get(calls.length) ?? implementation;
      once.delete(calls.length);
      if (calls.length + 1 === times) mock.restore();
      const call = {
        arguments: args,
        error: undefined,
        result: undefined,
        stack: new Error(),
        target,
        this: self,
      };
      try {
        call.result = invoke(chosen);
        if (target) call.this = call.result;
        return call.result;
      } catch (error) {
        call.error = error;
        throw error;
      } finally {
        calls.push(call);
      }
    }
    this.#mocks.push(mock);
    return new Proxy(original, {
      apply: (_, self, args) => record(args, self, undefined, (chosen) => Reflect.apply(chosen, self, args)),
      construct: (target, args, newTarget) =>
        record(args, undefined, target, (chosen) => Reflect.construct(chosen, args, newTarget)),
      get: (target, key, receiver) => (key === "mock" ? mock : Reflect.get(target, key, receiver)),
    });
  }
}

function isFunction(value) {
  return typeof value === "function";
}

function optionsIn(args) {
  return args.find((each) => each && typeof each === "object") ?? {};
}

function findProperty(object, name) {
  return (
    object &&
    (Object.getOwnPropertyDescriptor(object, name) ?? findProperty(Object.getPrototypeOf(object), name))
  );
}
