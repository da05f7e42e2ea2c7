// Checks that code for the end of a test file adds one test, and changes nothing that is there.

import { importedName } from "./graph.js";
import { parseModule, scopesOf, walk } from "./syntax.js";
import { LoadError } from "./unsupported.js";

class InvalidTest extends Error {}

/** Why not, or nothing. The form of the code is checked first, and then what loading it gives. */
export async function checkNewTest({ files, workers, path, name, code }) {
  const old = files.get(path) ?? "";
  const joined = `${old}\n\n${code}\n`;
  try {
    const [before, added] = [parseModule(path, old), parseModule("The code", code)];
    checkForm(added, name, [...before.body, ...added.body]);
    checkNames(before, added, path);
    if (parseModule(path, joined).body.length !== before.body.length + added.body.length) {
      throw new InvalidTest(
        `The code would become part of the last statement of ${path}. Begin it with test(.`,
      );
    }
    const load = (source) => collect(workers, new Map(files).set(path, source), path);
    // A file that never loaded loses nothing, and the next run reports it.
    const was = await load(old).catch((error) => ({ error }));
    if (!was.error) checkTests(was, await load(joined), path, name, old);
    return "";
  } catch (error) {
    if (error instanceof InvalidTest || error instanceof LoadError) return error.message;
    throw error;
  }
}

function checkForm(added, name, statements) {
  const others = added.body.filter(({ type }) => type !== "ImportDeclaration" && type !== "EmptyStatement");
  const { type, callee, arguments: args } = others[0]?.expression ?? {};
  const isFunction = (node) => node.type.endsWith("FunctionExpression");
  if (
    others.length !== 1 ||
    type !== "CallExpression" ||
    callee.type !== "Identifier" ||
    args.length !== 2 ||
    textOf(args[0]) !== name ||
    !isFunction(args[1])
  ) {
    const example = `test(${JSON.stringify(name)}, () => { ... })`;
    throw new InvalidTest(
      `The code must hold only imports and one call, ${example}, without only, skip or options.`,
    );
  }
  const isTest = (specifier) =>
    specifier.local.name === callee.name && ["default", "test", "it"].includes(importedName(specifier));
  const fromNodeTest = statements.filter(
    (node) => node.type === "ImportDeclaration" && node.source.value === "node:test",
  );
  if (!fromNodeTest.some((node) => node.specifiers.some(isTest))) {
    throw new InvalidTest(
      `${callee.name} is not node:test's test or it. Use one of those, imported from "node:test".`,
    );
  }
  const isOnly = (node) => node.type === "CallExpression" && isOnlyCall(node.callee, callee.name);
  if ([...walk(args[1])].some(isOnly)) throw new InvalidTest("The test may not use only.");
}

function isOnlyCall({ object, property }, testName) {
  const isRunner = [testName, "test", "it", "describe", "suite"].includes(object?.name);
  return property?.name === "runOnly" || (isRunner && property.name === "only");
}

function textOf(node) {
  return node.type === "TemplateLiteral" && !node.expressions.length
    ? node.quasis[0].value.cooked
    : node.value;
}

function checkNames(before, added, path) {
  const { top, globals } = scopesOf(before);
  const used = new Set(globals.map(({ identifier }) => identifier.name));
  for (const node of added.body.filter(({ type }) => type === "ImportDeclaration")) {
    if (!node.specifiers.length) {
      throw new InvalidTest(
        `Importing ${node.source.value} for its effects could change the file's other tests.`,
      );
    }
    for (const { local } of node.specifiers) {
      if (top.set.has(local.name)) {
        throw new InvalidTest(
          `${path} already has ${local.name}, and cannot declare it twice. Leave that import out.`,
        );
      }
      if (used.has(local.name)) {
        throw new InvalidTest(
          `Importing ${local.name} would change what the file's other tests see. Rename it with as.`,
        );
      }
    }
  }
}

async function collect(workers, files, path) {
  const worker = workers.open({ files, path, entries: [], setAside: [], done: 0 });
  const found = { names: [] };
  try {
    for await (const event of worker.until("loaded")) {
      if (event.kind === "found") found.names.push(...event.names);
      if (event.kind === "uncollected") found.error = event.message;
      if (event.kind === "loaded") found.complete = event.complete;
    }
    return found;
  } finally {
    worker.close();
  }
}

function checkTests(was, now, path, name, old) {
  const full = `${path}::${name}`;
  if (was.names.includes(full))
    throw new InvalidTest(`${path} already has a test called ${name}. Choose another name.`);
  if (now.error) {
    if (!old.trim()) return;
    throw new InvalidTest(
      `With this code the file's other tests could not load. Use import() inside the test for what does not exist yet.\n${now.error}`,
    );
  }
  // A file that awaits a test has not yet come to the new one.
  const expected = was.complete ? [...was.names, full] : was.names;
  if (JSON.stringify(now.names) !== JSON.stringify(expected)) {
    throw new InvalidTest(
      `The code must add exactly one test, ${name}, but the tests of ${path} would change otherwise.`,
    );
  }
}
