// Usage: node snapshot.mjs PYODIDE_FOLDER STDLIB PACKAGES OUTPUT [SPEEDUP TO LEAVE OUT]...
// Warms up an interpreter and writes its memory as a pack: Pyodide's header, named by a hash of the memory,
// and then stretches by address.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { makePack, startInterpreter } from "../../../static/sandbox/interpreter.js";
import { clearNewBlocks, takeSnapshot } from "./memory.mjs";

const BLOCK = 4096;
const [folder, stdlib, packages, output, ...without] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${folder}/pyodide.mjs`));
const { default: createModule } = await import(pathToFileURL(`${folder}/pyodide.asm.mjs`));

/** The parts of `memory` that a new instance does not already hold, such as all but its constants. */
function* changedStretches(memory, fresh) {
  const changed = (at) =>
    Buffer.compare(memory.subarray(at, at + BLOCK), fresh.subarray(at, at + BLOCK)) !== 0;
  for (let start = 0; start < memory.length; start += BLOCK) {
    let end = start;
    while (end < memory.length && changed(end)) end += BLOCK;
    if (end > start) yield [String(start), memory.subarray(start, end)];
    start = end;
  }
  yield [String(memory.length), new Uint8Array()];
}

let initial;
let stopClearing;
const pyodide = await startInterpreter(
  {
    loadPyodide,
    createPyodideModule(settings) {
      settings.preRun.unshift((module) => {
        initial = module.HEAPU8.slice();
        // The last moment before Python starts.
        module.onRuntimeInitialized = () => {
          stopClearing = clearNewBlocks(module);
        };
      });
      return createModule(settings);
    },
    folder,
    stdlib: new Uint8Array(readFileSync(stdlib)).buffer,
    packages: new Uint8Array(readFileSync(packages)).buffer,
  },
  { _makeSnapshot: true },
);
pyodide.runPython("__import__('importlib').invalidate_caches()");
pyodide.runPython(`__import__('_pocket_guest.warmup').warmup.warm_up(*${JSON.stringify(without)})`);
stopClearing();

const { header, memory } = takeSnapshot(pyodide);
const fresh = new Uint8Array(memory.length);
fresh.set(initial);
const id = createHash("sha256").update(memory).digest("hex");
writeFileSync(output, new Uint8Array(makePack([[id, header], ...changedStretches(memory, fresh)])));
