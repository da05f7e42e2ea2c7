// The page's own Python: the sandbox's snapshot, a layer in which the engine is imported, and our package's files.

import { HOME, readPack, writePack } from "./sandbox/interpreter.js";
import { fetchFile, inflate, loadInterpreter } from "./sandbox/runtime.js";

let python;

export function startPython() {
  python ??= start();
  return python;
}

/** What PyScript calls: pyscript.toml names this module in place of Pyodide's own. */
export async function loadPyodide({ stdout, stderr }) {
  const pyodide = await startPython();
  pyodide.setStdout({ batched: stdout });
  pyodide.setStderr({ batched: stderr });
  return pyodide;
}

async function start() {
  const layer = downloadLayer();
  const pyodide = await loadInterpreter(layer);
  writePack(pyodide.FS, HOME, (await layer).files.slice().buffer);
  return pyodide;
}

async function downloadLayer() {
  const blob = await inflate(await fetchFile("../../py/pocket_agent.bin"));
  return Object.fromEntries(readPack(await blob.arrayBuffer()));
}
