// Downloads the Python runtime once, for both the page's interpreter and the sandbox.

import { startInterpreter } from "./interpreter.js";
import { wrapImports } from "./missing.js";

const FILES = ["pyodide.mjs", "pyodide.asm.mjs", "wasm.bin", "stdlib.bin", "packages.bin", "snapshot.bin"];
const XZ_MAGIC = [0xfd, 0x37, 0x7a, 0x58];

let download;

/** Resolves to the runtime's files by name, as blobs: those pass to a frame without being copied. */
export function downloadRuntime(onProgress) {
  download ??= downloadAll(onProgress).catch((error) => {
    download = undefined;
    throw error;
  });
  return download;
}

/** The page's own interpreter. `loadingLayer` resolves to the memory that it has beyond the snapshot. */
export async function loadInterpreter(loadingLayer) {
  const compiled = compileSaved().catch(() => undefined);
  const files = await downloadRuntime();
  const [loader, module, wasm, stdlib, packages, snapshot, layer] = await Promise.all([
    importBlob(files["pyodide.mjs"]),
    importBlob(files["pyodide.asm.mjs"]),
    compiled.then((module) => module ?? files["wasm.bin"].arrayBuffer().then(WebAssembly.compile)),
    files["stdlib.bin"].arrayBuffer(),
    files["packages.bin"].arrayBuffer(),
    files["snapshot.bin"].arrayBuffer(),
    loadingLayer,
  ]);
  const { loadPyodide } = loader;
  const createPyodideModule = module.default;
  return startInterpreter({
    loadPyodide,
    createPyodideModule,
    wasm,
    stdlib,
    packages,
    snapshot,
    layer,
    wrapImports,
  });
}

/** A browser keeps the machine code of a module that it streams, which saves a return visit a second of work. */
async function compileSaved() {
  if (!navigator.serviceWorker.controller) return undefined;
  return WebAssembly.compileStreaming(fetchFile("../vendor/runtime/wasm.bin"));
}

export async function fetchFile(path) {
  const url = new URL(path, import.meta.url);
  const response = await fetch(locate(url)).catch(() => null);
  if (response?.ok) return response;
  const cause = response ? `the server answered ${response.status}` : "there was no answer";
  throw new Error(`Could not load ${url.pathname}: ${cause}. Check the connection, then reload.`);
}

/** The single file holds the site's files as blobs: see single-file.js. */
function locate(url) {
  return globalThis.singleFile?.locate(url) ?? url;
}

async function downloadAll(onProgress) {
  let loaded = 0;
  let total = 0;
  const files = FILES.map(async (name) => {
    const response = await fetchFile(`../vendor/runtime/${name}`);
    // Where the host gzips a file, more bytes come than this says.
    let left = Number(response.headers.get("Content-Length"));
    total += left;
    const blob = await inflate(response, (count) => {
      const step = Math.min(count, left);
      left -= step;
      loaded += step;
      if (total) onProgress?.(loaded, total);
    });
    return [name, name.endsWith(".mjs") ? blob.slice(0, blob.size, "text/javascript") : blob];
  });
  return Object.fromEntries(await Promise.all(files));
}

/** Only a published site's files are compressed, so go by the first bytes. */
export async function inflate(response, onBytes) {
  // The service worker's copy is a file on disk, which becomes a blob without being read.
  if (response.headers.has("X-Inflated")) return response.blob();
  const reader = response.body.getReader();
  const first = await reader.read();
  async function* chunks() {
    for (let chunk = first; !chunk.done; chunk = await reader.read()) {
      onBytes?.(chunk.value.length);
      yield chunk.value;
    }
  }
  const isXz = XZ_MAGIC.every((byte, at) => first.value?.[at] === byte);
  const blob = await (isXz ? inflateXz(chunks()) : collect(chunks())).catch(() => null);
  if (blob) return blob;
  throw new Error(`${new URL(response.url).pathname} arrived damaged. Check the connection, then reload.`);
}

async function collect(chunks) {
  const parts = [];
  for await (const chunk of chunks) parts.push(chunk);
  return new Blob(parts);
}

async function inflateXz(chunks) {
  const worker = new Worker(locate(new URL("../xz-worker.js", import.meta.url)));
  const answer = new Promise((resolve) => {
    worker.onmessage = worker.onerror = ({ data }) => resolve(data);
  });
  try {
    for await (const chunk of chunks) worker.postMessage(chunk);
    worker.postMessage(null);
    return await answer;
  } finally {
    worker.terminate();
  }
}

function importBlob(blob) {
  return import(URL.createObjectURL(blob));
}
