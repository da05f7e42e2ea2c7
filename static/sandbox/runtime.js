// Downloads the Python runtime once, for both the page's interpreter and the sandbox.

import { startInterpreter } from "./interpreter.js";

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
  return startInterpreter({ loadPyodide, createPyodideModule, wasm, stdlib, packages, snapshot, layer });
}

/** A browser keeps the machine code of a module that it streams, which saves a return visit a second of work. */
async function compileSaved() {
  if (!navigator.serviceWorker.controller) return undefined;
  return WebAssembly.compileStreaming(fetchFile("../vendor/runtime/wasm.bin"));
}

export async function fetchFile(path) {
  const url = new URL(path, import.meta.url);
  const response = await fetch(url).catch(() => null);
  if (response?.ok) return response;
  const cause = response ? `the server answered ${response.status}` : "there was no answer";
  throw new Error(`Could not load ${url.pathname}: ${cause}. Check the connection, then reload.`);
}

async function downloadAll(onProgress) {
  const sizes = await (await fetchFile("../vendor/runtime/sizes.json")).json();
  const total = Object.values(sizes).reduce((sum, size) => sum + size);
  let loaded = 0;
  const files = Object.entries(sizes).map(async ([name, size]) => {
    let left = size;
    const blob = await inflate(await fetchFile(`../vendor/runtime/${name}`), (count) => {
      const step = Math.min(count, left);
      left -= step;
      loaded += step;
      onProgress?.(loaded, total);
    });
    return [name, name.endsWith(".mjs") ? blob.slice(0, blob.size, "text/javascript") : blob];
  });
  return Object.fromEntries(await Promise.all(files));
}

/** A host or a cache may have inflated the file already, so go by its first byte. */
export async function inflate(response, onBytes) {
  // The service worker's copy is a file on disk, which becomes a blob without being read.
  if (response.headers.has("X-Inflated")) return response.blob();
  const reader = response.body.getReader();
  let chunk = await reader.read();
  const gzipped = chunk.value?.[0] === 0x1f;
  const stream = new ReadableStream({
    async pull(controller) {
      if (chunk.done) return controller.close();
      onBytes?.(chunk.value.length);
      controller.enqueue(chunk.value);
      chunk = await reader.read();
    },
  });
  try {
    return await new Response(gzipped ? stream.pipeThrough(new DecompressionStream("gzip")) : stream).blob();
  } catch {
    throw new Error(`${new URL(response.url).pathname} arrived damaged. Check the connection, then reload.`);
  }
}

function importBlob(blob) {
  return import(URL.createObjectURL(blob));
}
