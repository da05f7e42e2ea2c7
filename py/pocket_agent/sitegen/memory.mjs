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

/**
 * The padding and spare room in Python's objects would hold old bytes too: 0.4 MB of a first visit.
 * So Python's allocators hand out cleared blocks until the function that this returns is called. That must
 * be before the snapshot, since no other instance has these hooks.
 */
export function clearNewBlocks(module) {
  const room = (block) => (block ? module._malloc_usable_size(block) : 0);
  const cleared = (block, kept = 0) => {
    module.HEAPU8.fill(0, block + kept, block + room(block));
    return block;
  };
  const malloc = (_, size) => cleared(module._malloc(size || 1));
  const calloc = (_, count, size) => cleared(module._calloc(count || 1, size || 1));
  const realloc = (_, block, size) => {
    const kept = Math.min(room(block), size);
    return cleared(module._realloc(block, size || 1), kept);
  };
  const hooks = [malloc, calloc, realloc].map((hook) =>
    module.addFunction(hook, "i".repeat(hook.length + 1)),
  );

  // A PyMemAllocatorEx is five words: a context, the three above, and free. Pyodide has no pymalloc, so all
  // three of Python's domains have the same one, on top of the C library's.
  const [usual, clearing] = [module._malloc(20), module._malloc(20)];
  for (const allocator of [usual, clearing]) module._PyMem_GetAllocator(0, allocator);
  module.HEAPU32.set(hooks, clearing / 4 + 1);
  const use = (allocator) => {
    for (const domain of [0, 1, 2]) module._PyMem_SetAllocator(domain, allocator);
  };
  use(clearing);
  return () => {
    use(usual);
    // tracemalloc has kept a copy in `_PyRuntime`, which is static data, below all that is allocated.
    const words = module.HEAPU32;
    for (let at = 0; at < usual / 4; at++) {
      const isCopy = hooks.every((hook, n) => words[at + n] === hook);
      if (isCopy) words.copyWithin(at, usual / 4 + 1, usual / 4 + 4);
    }
  };
}

/** A copy of the interpreter's memory, and the header that Pyodide needs to take it up again. */
export function takeSnapshot(pyodide) {
  clearFreedMemory(pyodide._module);
  const snapshot = pyodide.makeMemorySnapshot();
  const start = snapshot.length - pyodide._module.HEAPU8.length;
  return { header: snapshot.subarray(0, start), memory: snapshot.subarray(start) };
}
