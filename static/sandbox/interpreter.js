// Starts Pyodide from bytes that are already in memory: in the page, in a worker, and under Node
// when the snapshot is made. Options that begin with "_" are hidden APIs of the pinned version.

const INDEX_URL = "https://runtime.invalid/";
export const SITE_PACKAGES = "/lib/python3.14/site-packages";
/** The working folder, which is first on sys.path. */
export const HOME = "/home/pyodide";
const FILE_MODE = 0o100644;
const FOLDER_MODE = 0o40777;

/**
 * `runtime` holds the functions `loadPyodide` and `createPyodideModule`, the compiled `wasm`,
 * and the buffers `stdlib`, `packages` and, if there are any, `snapshot` and a `layer` on top of it.
 * `wrapImports` is optional: see missing.js. Under Node, Pyodide reads `wasm` from a `folder` instead.
 */
export async function startInterpreter(runtime, options = {}) {
  // Where this exists, Pyodide runs each asyncio step on a stack of its own (JSPI). Chromium's heap profiler,
  // which some launches turn on, reads past the end of such a stack and crashes the tab. Nothing here suspends.
  delete WebAssembly.Suspending;
  if (runtime.snapshot) {
    try {
      return await boot(runtime, options, readPack(runtime.snapshot));
    } catch (error) {
      console.warn("Python's snapshot could not be restored, so it starts the slow way.", error);
    }
  }
  return boot(runtime, options, null);
}

/** In a worker of an isolated frame, from the files that the frame gave it. */
export async function startInWorker(files) {
  // Pyodide takes a working `importScripts` as the sign of a classic worker, and refuses to load.
  self.importScripts = () => {
    throw new Error("importScripts is not available");
  };
  const load = (name) => import(URL.createObjectURL(files[name]));
  const [loader, module, { wrapImports }, stdlib, packages, snapshot] = await Promise.all([
    ...["pyodide.mjs", "pyodide.asm.mjs", "missing.js"].map(load),
    ...["stdlib.bin", "packages.bin", "snapshot.bin"].map((name) => files[name].arrayBuffer()),
  ]);
  return startInterpreter({
    loadPyodide: loader.loadPyodide,
    createPyodideModule: module.default,
    wasm: files["wasm.bin"],
    stdlib,
    packages,
    snapshot,
    wrapImports,
  });
}

/** A pack is a 4-byte length, a JSON list of [name, size], and then the contents in that order. */
export function readPack(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0, true);
  const index = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  return index.map(([name, size]) => {
    offset += size;
    return [name, new Uint8Array(buffer, offset - size, size)];
  });
}

/** The reverse of `readPack`. */
export function makePack(files) {
  const index = new TextEncoder().encode(JSON.stringify(files.map(([path, bytes]) => [path, bytes.length])));
  const parts = [
    new Uint8Array(Uint32Array.of(index.length).buffer),
    index,
    ...files.map(([, bytes]) => bytes),
  ];
  const pack = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    pack.set(part, offset);
    offset += part.length;
  }
  return pack.buffer;
}

/** Makes the nodes directly and shares the pack's memory: `FS.writeFile` is several times slower. */
export function writePack(FS, root, buffer) {
  const { createNode } = FS.filesystems.MEMFS;
  const enter = (folder, name) =>
    Object.hasOwn(folder.contents, name) ? folder.contents[name] : createNode(folder, name, FOLDER_MODE, 0);
  for (const [path, contents] of readPack(buffer)) {
    const names = `${root}/${path}`.split("/");
    const file = createNode(names.slice(1, -1).reduce(enter, FS.root), names.at(-1), FILE_MODE, 0);
    Object.assign(file, { contents, usedBytes: contents.length });
  }
}

async function boot(runtime, options, snapshot) {
  const [[id, header], ...stretches] = snapshot ?? [[]];
  // Just after a release, a cache can pair the layer with another snapshot. Python then imports from source.
  const layer = runtime.layer?.[id] && runtime.layer;
  let module;
  const { promise: failure, stop } = serveLocally(runtime, () => module);
  try {
    const loading = runtime.loadPyodide({
      ...options,
      indexURL: runtime.folder ?? INDEX_URL,
      stdLibURL: `${INDEX_URL}stdlib.zip`,
      lockFileContents: { info: { abi_version: "2026_0", python: "3.14" }, packages: {} },
      env: { LANG: "C.UTF-8" },
      _sysExecutable: "/bin/python",
      _loadSnapshot: (layer?.[id] ?? header)?.slice(),
      async createPyodideModule(settings) {
        delete settings.INITIAL_MEMORY;
        module = await runtime.createPyodideModule(settings);
        preserveTrampoline(module, () => {
          if (snapshot) restoreMemory(module, stretches);
          if (layer) applyLayer(module, layer);
        });
        return module;
      },
    });
    const pyodide = await Promise.race([loading, failure]);
    writePack(pyodide.FS, SITE_PACKAGES, runtime.packages);
    // `importlib.metadata` keeps its index of the archive for as long as this time stays the same.
    pyodide.FS.utime("/lib/python314.zip", 1, 1);
    // Every copy of a snapshot would otherwise draw the same random numbers.
    if (snapshot) pyodide.runPython("__import__('random').seed()");
    return pyodide;
  } finally {
    stop();
  }
}

/**
 * Python calls its C functions through a trampoline: a fast one in WebAssembly where the engine can run it,
 * or else one in JavaScript. That choice is this engine's, and not that of the one that made the snapshot.
 */
function preserveTrampoline(module, restore) {
  const offset = module.HEAP32[module.__PyEM_EMSCRIPTEN_TRAMPOLINE_OFFSET / 4];
  const word = (module.__PyRuntime + offset) / 4;
  const trampoline = module.HEAP32[word];
  restore();
  module.HEAP32[word] = trampoline;
}

/** Each stretch is named by its address. What lies between them is as a new instance has it. */
function restoreMemory(module, stretches) {
  growTo(module, Number(stretches.at(-1)[0]));
  for (const [address, bytes] of stretches) module.HEAPU8.set(bytes, Number(address));
}

/** `runs` are 32-bit words: how many to skip, how many follow, and then those. */
function applyLayer(module, { size, runs }) {
  growTo(module, Number(new TextDecoder().decode(size)));
  const words = new Uint32Array(runs.slice().buffer);
  const memory = new Uint32Array(module.HEAPU8.buffer);
  for (let from = 0, to = 0; from < words.length; ) {
    to += words[from++];
    for (let count = words[from++]; count > 0; count--) memory[to++] = words[from++];
  }
}

function growTo(module, size) {
  if (size > module.HEAPU8.length) module.growMemory(size);
}

/** Pyodide can only fetch its files, so answer those two requests from memory while it loads. */
function serveLocally({ stdlib, wasm, wrapImports }, getModule) {
  const { fetch } = globalThis;
  const { instantiateStreaming } = WebAssembly;
  const local = Promise.resolve({ ok: true, arrayBuffer: () => stdlib });
  globalThis.fetch = (url, ...rest) => (String(url).startsWith(INDEX_URL) ? local : fetch(url, ...rest));
  // Pyodide only logs a failure to instantiate, and then waits for ever.
  const promise = new Promise((_, reject) => {
    WebAssembly.instantiateStreaming = (source, imports) => {
      if (source !== local) return instantiateStreaming(source, imports);
      wrapImports?.(imports.env, getModule);
      return WebAssembly.instantiate(wasm, imports).then((instance) => ({ instance, module: wasm }), reject);
    };
  });
  const stop = () => {
    globalThis.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  };
  return { promise, stop };
}
