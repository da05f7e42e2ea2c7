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
  const names = ["interpreter.js", "limits.js", "rewind.js", "stack.js", "timezone.js"];
  const modules = await Promise.all(names.map((name) => load(files[name])));
  const [interpreter, limits, { checkpoint }, stack, { controlTimeZone }] = modules;
  limits.limitMemory();
  const zone = controlTimeZone();
  const pyodide = await interpreter.startInWorker(files);
  limits.limitFiles(pyodide);
  // A crash is a test's result. Pyodide would also log it, as a fault of its own.
  console.error = console.warn = () => {};
  const { prepare, prepare_reuse, run, ROOT, PACKAGES } = pyodide.pyimport("_pocket_guest.jobs");
  const module = pyodide._module;
  zone.offset = prepare((...names) => zone.set(module, ...names), stack.stackLimiter(module));
  const clock = limits.interruptWhenQuiet(pyodide, () => exists(files.lifeline));
  return {
    run,
    reads: watchReads(pyodide.FS, ROOT),
    clock,
    zone,
    overflow: () => stack.describeOverflow(module, ROOT),
    writeProject: (pack) => interpreter.writePack(pyodide.FS, ROOT, pack),
    writePackage: (pack) => interpreter.writePack(pyodide.FS, PACKAGES, pack),
    save() {
      prepare_reuse(new Map());
      return checkpoint(pyodide);
    },
  };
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
      guest.saved = rewinds && guest.save();
    }
    guest.writeProject(files);
    guest.reads.start();
    guest.zone.isUniversal = true;
    guest.clock.start(JSON.parse(request).cut_after);
    // Called synchronously: the promise of an asynchronous call never settles if the interpreter dies.
    const keptToPython = guest.run(request, (event) => {
      guest.clock.reset();
      send({ event });
    });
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
