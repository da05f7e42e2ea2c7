// Joins the JavaScript runner and its libraries into one script, since a worker in the isolated frame
// can load nothing by a relative URL, and likewise the editor and CodeMirror, and the xz decoder.
// Prints JSON: the scripts by their path in static/vendor/, and the licence of each package in them.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const [root] = process.argv.slice(2);
const guest = join(root, "static/sandbox/javascript");

// The assert package follows Node 12. These bring its verdicts up to Node 20's, which the tests compare.
const UPDATES = {
  "assert.js": [
    ["if (actual != expected) {", "if (actual != expected && !Object.is(actual, expected)) {"],
    ["if (actual == expected) {", "if (actual == expected || Object.is(actual, expected)) {"],
    [
      "message, stackStartFn)) {\n    throw actual;",
      `message, stackStartFn)) {
        message ??= "The error should match " + inspect(error) + ", but is " + (actual instanceof Error ? actual : inspect(actual));
        innerFail({ actual, expected: error, message, operator: stackStartFn.name, stackStartFn });`,
    ],
  ],
  "comparisons.js": [
    ["return val1 == val2;", "return val1 == val2 || Object.is(val1, val2);"],
    ["if (!hasOwnProperty(val2, aKeys[i])) {", "if (!propertyIsEnumerable(val2, aKeys[i])) {"],
    [
      "function keyCheck(val1, val2, strict, memos, iterationType, aKeys) {",
      `$&
        const hidden = val1 instanceof Error ? ["cause", "errors"] : isRegExp(val1) ? ["lastIndex"] : val1 instanceof URL ? ["href"] : [];
        const differs = (key) => !propertyIsEnumerable(val1, key) && !innerDeepEqual(val1[key], val2[key], strict, memos);
        if (hidden.some(differs)) return false;
        const { webState } = require("util/");
        if (strict && !innerDeepEqual(webState(val1), webState(val2), strict, memos)) return false;`,
    ],
  ],
  "errors.js": [
    [
      `'The "%s" argument is ambiguous. %s'`,
      `(name, why) => 'The "' + name + '" argument is ambiguous. ' + why`,
    ],
  ],
};

const updateAssert = {
  name: "update-assert",
  setup(bundler) {
    bundler.onResolve({ filter: /^util\/$/ }, () => ({ path: join(guest, "node_util.js") }));
    bundler.onLoad(
      { filter: /assert[\\/]build[\\/].*\b(assert|comparisons|errors)\.js$/ },
      async ({ path }) => {
        let contents = await readFile(path, "utf8");
        for (const [before, after] of UPDATES[path.split(/[\\/]/).at(-1)]) {
          if (contents.split(before).length !== 2)
            throw new Error(`${path} no longer has one \`${before}\`.`);
          contents = contents.replace(before, after);
        }
        return { contents };
      },
    );
  },
};

const BUNDLES = {
  "javascript/worker.js": {
    entryPoints: [join(guest, "worker.js")],
    // The assert package words its messages by the names of its functions.
    keepNames: true,
    plugins: [updateAssert],
  },
  "editor.js": { entryPoints: [join(root, "static/editor.js")], format: "esm" },
  "xz.js": { entryPoints: ["xz-decompress"], globalName: "xz" },
};

const scripts = {};
const licenses = {};
for (const [target, options] of Object.entries(BUNDLES)) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
    ...options,
  });
  scripts[target] = outputFiles[0].text;
  for (const path of Object.keys(metafile.inputs)) {
    const [folder, name] = path.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/) ?? [];
    if (folder) licenses[name.replace("/", "-")] ??= await licenseIn(join(root, folder));
  }
}
console.log(JSON.stringify({ scripts, licenses }));

async function licenseIn(folder) {
  const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
  if (file) return readFile(join(folder, file), "utf8");
  const { license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  return `Its package has no licence text, and names ${license}.`;
}
