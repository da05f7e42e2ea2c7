// What the two scripts that save an interpreter's memory share.

// Node's own report would quote the line of the error, which in Pyodide is a megabyte long.
process.on("uncaughtException", (error) => {
  console.error(error.stack ?? error);
  process.exit(1);
});

/** Freed memory still holds its old bytes, which would compress badly. Claim every gap and clear it. */
function clearFreedMemory(module) {
  const end = module._sbrk(0);
  const claimed = [];
  for (let size = 1 << 20; size >= 12; size = size > 256 ? size >> 1 : size - 4) {
    while (true) {
      const address = module._calloc(1, size);
      claimed.push(address);
      if (address + size > end) break;
    }
  }
  for (const address of claimed.reverse()) module._free(address);
}

/** A copy of the interpreter's memory, and the header that Pyodide needs to take it up again. */
export function takeSnapshot(pyodide) {
  clearFreedMemory(pyodide._module);
  const snapshot = pyodide.makeMemorySnapshot();
  const start = snapshot.length - pyodide._module.HEAPU8.length;
  return { header: snapshot.subarray(0, start), memory: snapshot.subarray(start) };
}
