// Gives each of Python's threads a stack of its own (JSPI). guest/platform/scheduler.py says which one runs.

// Taken now, because interpreter.js hides them from Pyodide.
const { Suspending, promising } = WebAssembly;
const STACK_BYTES = 512 * 1024;
const METH_FASTCALL = 0x80;

export const canPause = Boolean(Suspending);

/** A thread is its Python state and its part of the memory for C's variables. JSPI keeps the rest. */
export function currentStack(module) {
  const [base, end] = [module._emscripten_stack_get_base(), module._emscripten_stack_get_end()];
  const pointer = module.stackSave();
  return () => useStack(module, base, end, pointer);
}

function useStack(module, base, end, pointer) {
  module._emscripten_stack_set_limits(base, end);
  module.stackRestore(pointer);
}

/** `onStart` is called as a new thread begins, with the size of its stack. */
export function makeThreads(module, onStart) {
  let process;

  /** Calls a Python function as a process's main thread. What kills any of its threads is thrown here. */
  function runMain(callable, argument, pauses) {
    if (!pauses) return module._PyObject_CallOneArg(callable, argument);
    const parent = process;
    return new Promise((resolve, reject) => {
      process = { paused: new Map(), reject };
      promising(module._PyObject_CallOneArg)(callable, argument).then(resolve, reject);
    }).finally(() => {
      process = parent;
    });
  }

  /** Each of these is the address of a Python object. The first thread to pause is the main one. */
  async function switchThread(from, to) {
    const [state, useOwnStack] = [module._PyThreadState_Get(), currentStack(module)];
    process.main ??= from;
    await new Promise((wake) => {
      process.paused.set(from, wake);
      queueMicrotask(() => resume(to));
    });
    useOwnStack();
    module._PyThreadState_Swap(state);
    return module._Py_GetConstant(0);
  }

  function resume(thread) {
    const wake = process.paused.get(thread);
    process.paused.delete(thread);
    if (wake) wake();
    else runThread(thread).catch(process.reject);
  }

  async function runThread(thread) {
    const end = module._memalign(16, STACK_BYTES);
    if (!end) throw new Error("there is no memory left for another thread");
    useStack(module, end + STACK_BYTES, end, end + STACK_BYTES);
    const state = module._PyThreadState_New(module._PyInterpreterState_Get());
    module._Py_IncRef(thread);
    module._PyThreadState_Swap(state);
    onStart(STACK_BYTES);
    await promising(module._PyObject_CallNoArgs)(thread);
    // This frees the thread's local data, whose finalizers may wait.
    await promising(module._PyThreadState_Clear)(state);
    module._Py_DecRef(thread);
    module._PyThreadState_DeleteCurrent();
    module._free(end);
    resume(process.main);
  }

  return { runMain, switchThread };
}

/**
 * Adds a function to a Python module as if it were written in C: it takes and gives the addresses of objects.
 * Through Pyodide there would be JavaScript on the stack, which cannot be paused.
 */
export function addToPython(module, owner, name, action, pauses) {
  const call = (_, array, count) => action(...module.HEAPU32.subarray(array / 4, array / 4 + count));
  const [text, definitions] = [module.stringToNewUTF8, module._calloc(2, 16)];
  const address = module.addFunction(pauses ? new Suspending(call) : call, "iiii");
  module.HEAPU32.set([text(name), address, METH_FASTCALL], definitions / 4);
  module._PyModule_AddFunctions(module._PyImport_AddModule(text(owner)), definitions);
}
