// Which files `node --test` would run.

import { normalise } from "./resolve.js";
import { readTestScript } from "./test_script.js";

/** `patterns` say which paths are scripts and tests. They come with the job, from languages/javascript.py. */
export function scripts(files, patterns) {
  const script = new RegExp(patterns.script);
  return [...files.keys()].filter((path) => script.test(path) && !/(^|\/)node_modules\//.test(path)).sort();
}

export function isInside(folder, path) {
  return !folder || `${path}/`.startsWith(`${folder}/`);
}

/**
 * `paths` are the test files. `others` are named as other runners name tests.
 * `notes` say where the run departs from package.json's test script.
 */
export function discover(files, patterns) {
  const all = scripts(files, patterns);
  const [nodeTest, otherTest] = [new RegExp(patterns.node), new RegExp(patterns.other)];
  const { targets, notes } = readTestScript(files);
  const found = targets.flatMap((target) => {
    const pattern = glob(normalise(target) ?? target);
    const reached = all.flatMap((path) => reach(pattern, path));
    if (all.length && !reached.length) {
      notes.push(`package.json's test script names ${target}, which holds no scripts.`);
    }
    return reached;
  });
  const picked = (test) => new Set(found.filter(test).map(({ path }) => path));
  const paths = picked(({ given, name }) => given || nodeTest.test(name));
  const others = picked(({ path, name }) => !paths.has(path) && otherTest.test(name));
  return { paths: [...paths].sort(), others: [...others].sort(), notes };
}

/**
 * Each way in which a pattern leads to a file: it is `given` itself, or a folder above it is.
 * Node judges a file in a folder by its `name` from that folder down, so `test/unit` is no `test` folder.
 */
function reach(pattern, path) {
  const parts = ["", ...path.split("/")];
  return parts.flatMap((_, at) => {
    if (!pattern.test(parts.slice(1, at + 1).join("/"))) return [];
    return { path, given: at === parts.length - 1, name: parts.slice(at).join("/") };
  });
}

function glob(pattern) {
  const escaped = (text) => text.replace(/[.+^$()|[\]{}\\]/g, "\\$&");
  const wild = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  const source = pattern.replace(/\*\*\/?|[*?]|\{[\w.,-]*\}|./g, (part) =>
    part.length > 1 && part[0] === "{"
      ? `(${part.slice(1, -1).split(",").map(escaped).join("|")})`
      : (wild[part] ?? escaped(part)),
  );
  return new RegExp(`^${source}$`);
}
