// Usage: node page_python.mjs PYODIDE_FOLDER RUNTIME_FOLDER < pack of the package > JSON [bytecode, layer], each {name: base64}
// Does at build time what the page's interpreter would do on every visit. It gives a layer of memory in
// which `preload.py` has run, and bytecode for the other modules. Only the browser's own Python can make them.

import nodeCrypto from "node:crypto";
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import pyscriptSources from "../../../node_modules/@pyscript/core/src/stdlib/pyscript.js";
import {
  HOME,
  makePack,
  readPack,
  startInterpreter,
  writePack,
} from "../../../static/sandbox/interpreter.js";
import { clearNewBlocks, takeSnapshot } from "./memory.mjs";

const COMPILE = `
import ast, base64, importlib.util, json, marshal, pathlib

CHECKED_HASH = (3).to_bytes(4, "little")
compiled = {}
for path in pathlib.Path().rglob("*.py"):
    # A demo's Python files are data: no chain of packages leads to them.
    if not all((up / "__init__.py").exists() for up in path.parents[:-1]):
        continue
    source = path.read_bytes()
    tree = ast.parse(source, path)
    # Columns serve only the carets in a traceback, and would add to every first visit.
    for node in ast.walk(tree):
        if hasattr(node, "col_offset"):
            node.col_offset, node.end_col_offset, node.end_lineno = -1, -1, node.lineno
    code = marshal.dumps(compile(tree, path, "exec", dont_inherit=True))
    header = importlib.util.MAGIC_NUMBER + CHECKED_HASH + importlib.util.source_hash(source)
    compiled[str(path)] = importlib.util.cache_from_source(path), base64.b64encode(header + code).decode()
json.dumps(compiled)
`;
const LOADED = `
import json, sys
json.dumps([getattr(module, "__file__", None) for module in sys.modules.values()])
`;

/** The words of `after` that differ from `before`, as `applyLayer` reads them. */
function difference(before, after) {
  const runs = [];
  for (let at = 0, end = 0; at < after.length; at++) {
    if (after[at] === before[at]) continue;
    const skipped = at - end;
    // A short gap costs less than a new run would.
    const differs = (index) => index < after.length && after[index] !== before[index];
    for (end = at; differs(end) || differs(end + 1) || differs(end + 2); ) end++;
    runs.push(Uint32Array.of(skipped, end - at), after.subarray(at, end));
    at = end;
  }
  return Buffer.concat(runs.map((run) => new Uint8Array(run.buffer, run.byteOffset, run.byteLength)));
}

// The same sources must give the same build, so no clock and no chance may reach the memory.
Date.now = performance.now = () => 0;
crypto.getRandomValues = nodeCrypto.randomFillSync = (bytes) => bytes;

const [folder, runtime] = process.argv.slice(2);
const read = (name) => new Uint8Array(readFileSync(`${runtime}/${name}.bin`)).buffer;
const { default: createModule } = await import(pathToFileURL(`${runtime}/pyodide.asm.mjs`));
const snapshot = read("snapshot");
const sources = new Uint8Array(await buffer(process.stdin)).buffer;
let initial;

async function startWithSources() {
  const pyodide = await startInterpreter(
    {
      loadPyodide: (await import(pathToFileURL(`${folder}/pyodide.mjs`))).loadPyodide,
      async createPyodideModule(settings) {
        const module = await createModule(settings);
        initial = module.HEAPU8.slice();
        return module;
      },
      folder,
      stdlib: read("stdlib"),
      packages: read("packages"),
      snapshot,
    },
    { _makeSnapshot: true },
  );
  writePack(pyodide.FS, HOME, sources);
  return pyodide;
}

// An interpreter of its own, so that compiling leaves nothing in the layer.
const compiler = await startWithSources();
// PyScript writes its own modules next to our package on every visit, and would compile them each time.
compiler.FS.mkdir(`${HOME}/pyscript`);
for (const [name, source] of Object.entries(pyscriptSources.pyscript)) {
  compiler.FS.writeFile(`${HOME}/pyscript/${name}`, source);
}
const compiled = Object.entries(JSON.parse(compiler.runPython(COMPILE)));

const pyodide = await startWithSources();
const caches = compiled.map(([, [cache, code]]) => [cache, Buffer.from(code, "base64")]);
writePack(pyodide.FS, HOME, makePack(caches));
const stopClearing = clearNewBlocks(pyodide._module);
pyodide.runPython("__import__('pocket_agent.web.preload').web.preload.preload()");
stopClearing();

const { header, memory } = takeSnapshot(pyodide);
const before = new Uint8Array(memory.length);
before.set(initial);
const [[id], ...stretches] = readPack(snapshot);
for (const [address, bytes] of stretches) before.set(bytes, Number(address));
const words = (bytes) => new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
const layer = {
  [id]: header,
  size: Buffer.from(`${memory.length}`),
  runs: difference(words(before), words(memory)),
};

const loaded = JSON.parse(pyodide.runPython(LOADED));
const bytecode = {};
for (const [path, [cache, code]] of compiled) {
  if (!loaded.includes(`${HOME}/${path}`)) bytecode[path.startsWith("pyscript/") ? cache : `${path}c`] = code;
}
const encoded = Object.entries(layer).map(([name, bytes]) => [name, Buffer.from(bytes).toString("base64")]);
process.stdout.write(JSON.stringify([bytecode, Object.fromEntries(encoded)]));
