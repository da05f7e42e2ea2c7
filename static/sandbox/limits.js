// What a Python worker may use. These limits stop accidents. The frame is what stops attacks.

const MiB = 1024 * 1024;
const MAX_MEMORY = 1024 * MiB;
const MAX_FILES = 256 * MiB;
const MAX_OUTPUT = 8 * MiB;
const PAGE = 65536;
const CHECK_MS = 100;
const QUIET_MS = 400;
const STEPS_PER_POLL = 20_000;
const STEPS_PER_TURN = 200_000;
const USUAL_STEPS_PER_POLL = 50;
const SLOW_POLL_MS = 20;
const LONGEST_TURN_MS = 100;
const SIGINT = 2;
const SIGURG = 23;
const SIGXCPU = 24;

/** A refusal to grow reaches Python as `MemoryError`. */
export function limitMemory() {
  const { grow } = WebAssembly.Memory.prototype;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + pages * PAGE > MAX_MEMORY) throw new RangeError("Out of memory");
    return grow.call(this, pages);
  };
}

/** Files live outside the interpreter's memory, and pytest captures output in files. */
export function limitFiles(pyodide) {
  const { FS } = pyodide;
  const { MEMFS } = FS.filesystems;
  const { write } = FS;
  const { resizeFileStorage } = MEMFS;
  let claimed = 0;

  // Counting growth is cheap but misses deletions, so look at the real files before refusing.
  function claim(node, size) {
    const growth = Math.max(0, size - node.usedBytes);
    if (claimed + growth > MAX_FILES) claimed = bytesInUse(FS);
    if (claimed + growth > MAX_FILES) throw new FS.ErrnoError(pyodide.ERRNO_CODES.ENOSPC);
    claimed += growth;
  }

  FS.write = (stream, buffer, offset, length, position, canOwn) => {
    const { node } = stream;
    if (FS.isFile(node.mode)) {
      const size = (position ?? stream.position) + length;
      const captures = node === FS.streams[1]?.node || node === FS.streams[2]?.node;
      if (!captures) claim(node, size);
      else if (size > MAX_OUTPUT) return length;
    }
    return write(stream, buffer, offset, length, position, canOwn);
  };
  MEMFS.resizeFileStorage = (node, size) => {
    claim(node, size);
    resizeFileStorage(node, size);
  };

  const discard = { write: (bytes) => bytes.length };
  pyodide.setStdout(discard);
  pyodide.setStderr(discard);
  pyodide.setStdin({ read: () => 0 });
}

/**
 * Sends Python its signals. Call `reset` on each report.
 *
 * SIGINT, once the job has gone quiet: Chromium lets a terminated worker run on for two seconds, which starves
 * the next one. A busy worker takes no messages, but it can see that the frame has revoked a URL.
 *
 * SIGURG: when a thread's turn is over (guest/platform/scheduler.py). It goes by steps, so that runs repeat.
 * While there are other threads (`isAwaited`), a turn of few but slow steps is cut off too.
 *
 * SIGXCPU: after each `cutAfter` seconds, once the runner has shortened its time limits.
 */
export function sendSignals(pyodide, isAlive) {
  const module = pyodide._module;
  const canLook = isAlive();
  let [cutMs, lookAt, cutAt, terminated] = [Infinity, undefined, undefined, false];
  const turn = { steps: 0, isAwaited: false, began: 0, polled: 0 };
  // Python counts this down, and sets it to its usual value when it comes out here.
  const countdown = module.__Py_emscripten_signal_clock / 4;
  const stepsPerPoll = () => (turn.isAwaited ? USUAL_STEPS_PER_POLL : STEPS_PER_POLL);
  function nextSignal() {
    if (terminated) return SIGINT;
    if (module.HEAP32[countdown] === USUAL_STEPS_PER_POLL) {
      turn.steps += stepsPerPoll();
      module.HEAP32[countdown] = stepsPerPoll();
    }
    const now = performance.now();
    lookAt ??= now + QUIET_MS;
    cutAt ??= now + cutMs;
    if (now >= lookAt) {
      terminated = canLook && !isAlive();
      lookAt = performance.now() + CHECK_MS;
    }
    if (now >= cutAt) {
      cutAt = undefined;
      return SIGXCPU;
    }
    const isSlow = turn.isAwaited && now - turn.polled > SLOW_POLL_MS && now - turn.began > LONGEST_TURN_MS;
    turn.polled = now;
    if (turn.steps < STEPS_PER_TURN && !isSlow) return 0;
    startTurn(turn.isAwaited);
    return SIGURG;
  }
  pyodide.setInterruptBuffer({
    get 0() {
      const signal = nextSignal();
      // Python tells only its main thread. This is `_PY_SIGNALS_PENDING_BIT` in the running one's `eval_breaker`.
      if (signal) module.HEAPU32[module._PyThreadState_Get() / 4 + 3] |= 2;
      return signal;
    },
    set 0(_) {},
  });
  function startTurn(isAwaited) {
    Object.assign(turn, { steps: 0, isAwaited, began: performance.now() });
    module.HEAP32[countdown] = stepsPerPoll();
  }
  const reset = () => {
    lookAt = cutAt = undefined;
  };
  const start = (cutAfter) => {
    startTurn(false);
    cutMs = (cutAfter ?? Infinity) * 1000;
    reset();
  };
  return { start, reset, startTurn };
}

function bytesInUse(FS) {
  const nodes = new Set([FS.root, ...FS.streams.filter(Boolean).map((stream) => stream.node)]);
  let total = 0;
  for (const node of nodes) {
    if (FS.isDir(node.mode)) for (const child of Object.values(node.contents ?? {})) nodes.add(child);
    else total += node.usedBytes ?? 0;
  }
  return total;
}
