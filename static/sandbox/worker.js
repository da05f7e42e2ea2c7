// One Python interpreter in the isolated frame. Its first message holds the runtime, and the others jobs.

const MAX_READ_CHARS = 500_000;

const send = postMessage.bind(self);
const loadScript = importScripts.bind(self);
const load = (blob) => import(URL.createObjectURL(blob));

self.onmessage = async ({ data: files }) => {
  try {
    const guest = await boot(files);
    self.onmessage = ({ data }) => (data.ping ? send({ ready: true }) : run(guest, data));
    send({ ready: true });
  } catch (error) {
    send({ error: String(error?.message ?? error) });
  }
};

async function boot(files) {
  const names = ["interpreter", "limits", "processes", "rewind", "stack", "threads", "timezone"];
  const modules = await Promise.all(names.map((name) => load(files[`${name}.js`])));
  const [interpreter, limits, { runChild }, rewind, stack, threads, { controlTimeZone }] = modules;
  limits.limitMemory();
  const zone = controlTimeZone();
  const pyodide = await interpreter.startInWorker(files);
  limits.limitFiles(pyodide);
  // A crash is a test's result. Pyodide would also log it, as a fault of its own.
  console.error = console.warn = () => {};
  const { prepare, prepare_reuse, address_of_run, ROOT, PACKAGES } = pyodide.pyimport("_pocket_guest.jobs");
  const { _module: module, FS } = pyodide;
  const clock = limits.sendSignals(pyodide, () => exists(files.lifeline));
  const limiter = stack.stackLimiter(module);
  const { runMain, switchThread } = threads.makeThreads(module, limiter.protect);
  const post = (event) => {
    clock.reset();
    send({ event });
  };
  const setZone = (...names) => zone.set(module, ...names);
  zone.offset = prepare(post, setZone, limiter.set, threads.canPause, new Map());
  const entry = address_of_run();

  const guest = {
    reads: watchReads(FS, ROOT),
    clock,
    overflow: () => stack.describeOverflow(module, ROOT),
    writeProject: (pack) => interpreter.writePack(FS, ROOT, pack),
    writePackage: (pack) => interpreter.writePack(FS, PACKAGES, pack),
    run(request) {
      zone.isUniversal = true;
      const text = module._PyUnicode_FromString(module.stringToNewUTF8(request));
      return runMain(entry, text, threads.canPause && JSON.parse(request).multitasking);
    },
    save() {
      const restorers = [rewind.saveProcess(module), threads.currentStack(module)];
      const { isUniversal } = zone;
      return () => {
        for (const restore of restorers) restore();
        zone.isUniversal = isUniversal;
      };
    },
    checkpoint() {
      prepare_reuse();
      guest.restart = guest.save();
      return rewind.checkpoint(pyodide, guest.restart);
    },
    isTrue: (result) => result === module.__Py_TrueStruct,
  };

  const add = (...parts) => threads.addToPython(module, "_pocket_guest.platform.worker", ...parts);
  const spawn = (request) => runChild(FS, guest, module.UTF8ToString(module._PyUnicode_AsUTF8(request)));
  const number = module._PyLong_FromLong;
  add("start_turn", (isAwaited) => {
    clock.startTurn(guest.isTrue(isAwaited));
    return number(0);
  });
  if (threads.canPause) {
    add("switch", switchThread, true);
    add("spawn", async (request) => number(await spawn(request)), true);
  } else add("spawn", (request) => number(spawn(request)));
  return guest;
}

/** Which of the project's files a job reads, in Python or in C. A file is known even if it has been moved. */
function watchReads(FS, root) {
  const [paths, read] = [new Map(), new Set()];
  for (const name of ["read", "mmap"]) {
    const original = FS[name];
    FS[name] = (stream, ...rest) => {
      if (paths.has(stream.node)) read.add(paths.get(stream.node));
      return original(stream, ...rest);
    };
  }
  function note(folder, prefix) {
    for (const [name, node] of Object.entries(folder.contents)) {
      if (FS.isDir(node.mode)) note(node, `${prefix}${name}/`);
      else paths.set(node, prefix + name);
    }
  }
  return {
    start() {
      paths.clear();
      read.clear();
      const { object } = FS.analyzePath(root);
      if (object) note(object, "");
    },
    // The runner takes none for "not known".
    paths: () => (JSON.stringify([...read]).length < MAX_READ_CHARS ? [...read] : []),
  };
}

function exists(url) {
  try {
    loadScript(url);
    return true;
  } catch {
    return false;
  }
}

async function run(guest, { request, files, packs, rewinds }) {
  const report = (fields, more) => send({ event: JSON.stringify(fields), ...more });
  report({ kind: "started" });
  try {
    if (!guest.saved) {
      for (const pack of packs) guest.writePackage(await pack.arrayBuffer());
      guest.saved = rewinds && guest.checkpoint();
    }
    const { cut_after, multitasking } = JSON.parse(request);
    if (multitasking) guest.restart ??= guest.save();
    guest.writeProject(files);
    guest.reads.start();
    guest.clock.start(cut_after);
    const keptToPython = guest.isTrue(await guest.run(request));
    const isClean = rewinds && keptToPython && guest.saved.canRewind();
    report({ kind: "done", names: guest.reads.paths() }, { last: true, rewinds: isClean });
    if (isClean) guest.saved.rewind();
  } catch (error) {
    report({ kind: "died", ...explain(error, guest) }, { last: true });
    self.onmessage = null;
  }
}

function explain(error, guest) {
  const text = String(error?.message ?? error);
  if (/call stack|too much recursion/i.test(text)) return guest.overflow();
  const ended = `The code ended the interpreter, with exit status ${error?.status}.`;
  return { message: error?.status === undefined ? `The interpreter died: ${text.slice(-1000)}` : ended };
}
