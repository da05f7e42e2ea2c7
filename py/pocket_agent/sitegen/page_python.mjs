// Usage: node page_python.mjs PYODIDE_FOLDER RUNTIME_FOLDER < pack of the package > JSON [bytecode, layer], each {name: base64}
// Does at build time what the page's interpreter would do on every visit. It gives a layer of memory in
// which `preload.py` has run, and bytecode for the other modules. Only the browser's own Python can make them.

import nodeCrypto from "node:crypto";
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import pyscriptSources from "../../../node_modules/@pyscript/core/src/stdlib/pyscript.js";
import { HOME, readPack, startInterpreter, writePack } from "../../../static/sandbox/interpreter.js";
import { clearNewBlocks, takeSnapshot } from "./memory.mjs";

const COMPILE = `
import base64, importlib.util, json, marshal, pathlib, sys

CHECKED_HASH = (3).to_bytes(4, "little")
loaded = {getattr(module, "__file__", None) for module in sys.modules.values()}
compiled = {}
for path in pathlib.Path().rglob("*.py"):
    # A demo's Python files are data: no chain of packages leads to them.
    if str(path.absolute()) in loaded or not all((up / "__init__.py").exists() for up in path.parents[:-1]):
        continue
    source = path.read_bytes()
    code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
    header = importlib.util.MAGIC_NUMBER + CHECKED_HASH + importlib.util.source_hash(source)
    name = importlib.util.cache_from_source(path) if path.parts[0] == "pyscript" else f"{path}c"
    compiled[name] = base64.b64encode(header + code).decode()
json.dumps(compiled)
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
let initial;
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
writePack(pyodide.FS, HOME, new Uint8Array(await buffer(process.stdin)).buffer);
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

// PyScript writes its own modules next to our package on every visit, and would compile them each time.
pyodide.FS.mkdir(`${HOME}/pyscript`);
for (const [name, source] of Object.entries(pyscriptSources.pyscript)) {
  pyodide.FS.writeFile(`${HOME}/pyscript/${name}`, source);
}
const bytecode = JSON.parse(pyodide.runPython(COMPILE));
const encoded = Object.entries(layer).map(([name, bytes]) => [name, Buffer.from(bytes).toString("base64")]);
process.stdout.write(JSON.stringify([bytecode, Object.fromEntries(encoded)]));
