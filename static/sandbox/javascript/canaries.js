// Tests that must fail. If one passes, the passes of the others mean nothing.
// They follow a file's own tests, outside its hooks. sandbox/canaries.py reads their results.

import { Suite } from "./tests.js";

const fails = () => {
  throw new Error();
};

const FAILING_ARGUMENTS = Object.entries({
  ok: [false],
  equal: [1, 2],
  notEqual: [1, 1],
  strictEqual: [1, 2],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  notDeepEqual: [1, 1],
  deepStrictEqual: [[1], [2]],
  notDeepStrictEqual: [1, 1],
  match: ["a", /b/],
  doesNotMatch: ["a", /a/],
  throws: [() => {}],
  doesNotThrow: [fails],
  rejects: [async () => {}],
  doesNotReject: [async () => fails()],
  ifError: [1],
  fail: [],
});

/** `builtins` are the modules as the file imported them, and `names` has a name for each way to fail. */
export async function runCanaries(file, builtins, names) {
  const { "node:test": module, "node:assert": loose, "node:assert/strict": strict } = builtins;
  const root = new Suite(file, undefined, { title: file.path, options: {} });
  file.current = root;
  for (const declare of new Set([module.default, module.test, module.it, module.default.it])) {
    declare(names.throw, fails);
  }
  const modules = [loose, loose.default, loose.default.strict, strict, strict.default];
  module.test(names["node:assert"], () => passesIfAnyDoes(modules));
  // Other files may well silence the console.
  if (file.mentions("console.assert(")) module.test(names["console.assert"], () => console.assert(false));
  for (const test of root.children) {
    await Object.assign(test, { name: `${file.path}::${test.title}`, wanted: true }).run();
  }
}

async function passesIfAnyDoes(modules) {
  for (const [name, values] of FAILING_ARGUMENTS) {
    for (const check of new Set(modules.map((module) => module[name]))) {
      try {
        return void (await check(...values));
      } catch {}
    }
  }
  fails();
}
