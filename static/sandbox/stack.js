// The browser's stack is far smaller than native Python's, and its overflow ends the interpreter.

const MAX_PLACES = 4;
/** Python keeps so much free below the point where it raises. */
const RESERVE = 16 * 1024;
/** Near its limit, Python frees a long chain of objects in stretches. It goes on only with 32 KiB to spare. */
const LEAST = 38 * 1024;

/** Has Python raise `RecursionError` past so many bytes of a thread's stack. See guest/platform/stack.py. */
export function stackLimiter(module) {
  let limit = Infinity;
  function protect(room) {
    const size = Math.min(room, limit);
    const start = module._emscripten_stack_get_base() - size;
    module._PyUnstable_ThreadState_SetStackProtection(module._PyThreadState_Get(), start, size);
  }
  function set(bytes) {
    limit = bytes ? Math.max(bytes, LEAST) + RESERVE : Infinity;
    if (bytes) protect(limit);
    else module._PyUnstable_ThreadState_ResetStackProtection(module._PyThreadState_Get());
  }
  return { set, protect };
}

/** The fields of the event that reports an overflow. */
export function describeOverflow(module, root) {
  const stack = module._emscripten_stack_get_base() - module._emscripten_stack_get_current();
  const frames = [...dumpTraceback(module).matchAll(/^ {2}File "(.+)", line (\d+) in (.+)$/gm)];
  const own = frames.filter(([, path]) => path.startsWith(`${root}/`));
  const places = own.map(([, path, line, name]) => `${path.slice(root.length + 1)}:${line} in ${name}`);
  const cause =
    "The browser's stack overflowed. It is far smaller than native Python's, so the cause is either a " +
    "recursion without end, or data nested more deeply than the sandbox can walk or free.";
  return { stack, message: [cause, ...[...new Set(places)].slice(0, MAX_PLACES).reverse()].join("\n") };
}

/** Python's frames, innermost first. A dead interpreter can only write them to its standard output. */
function dumpTraceback(module) {
  const bytes = [];
  module.FS.write = (_, buffer, offset, length) => {
    bytes.push(...buffer.subarray(offset, offset + length));
    return length;
  };
  try {
    module._dump_traceback();
  } catch {} // The overflow is reported anyway.
  return new TextDecoder().decode(Uint8Array.from(bytes));
}
