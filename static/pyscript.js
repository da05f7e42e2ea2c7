// Loads PyScript, which reads pyscript.toml, takes its interpreter from python.js and runs py/main.py.

export async function startPyScript(fail) {
  const restoreIndexedDB = replaceIndexedDB();
  const { config, hooks } = await import("./vendor/pyscript/core.js");
  if (!config.py) throw new Error("pyscript.toml did not load");
  // PyScript only logs what goes wrong from here on: as a rejection until it is ready, then to `stderr`.
  const onRejection = (event) => fail(event.reason);
  addEventListener("unhandledrejection", onRejection);
  hooks.main.onReady.add(({ io }) => {
    restoreIndexedDB();
    removeEventListener("unhandledrejection", onRejection);
    const { stderr } = io;
    io.stderr = (problem) => {
      if (problem instanceof Error) fail(problem);
      stderr(problem);
    };
  });
}

/**
 * PyScript opens IndexedDB for packages and mounted folders, and never starts where storage is blocked.
 * We use neither, so while it starts it finds only empty databases.
 */
function replaceIndexedDB() {
  const real = Object.getOwnPropertyDescriptor(globalThis, "indexedDB");
  const store = { getAllKeys: () => succeed([]) };
  const database = { transaction: () => ({ objectStore: () => store }), close() {} };
  const empty = { open: () => succeed(database) };
  Object.defineProperty(globalThis, "indexedDB", { configurable: true, value: empty });
  return () => Object.defineProperty(globalThis, "indexedDB", real ?? { value: undefined });
}

function succeed(result) {
  const request = { result };
  queueMicrotask(() => request.onsuccess({ target: request }));
  return request;
}
