// One Python interpreter in the isolated frame. Its first message holds the runtime, and the others jobs.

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
  const modules = ["interpreter.js", "limits.js", "rewind.js"].map((name) => load(files[name]));
  const [interpreter, limits, { checkpoint }] = await Promise.all(modules);
  limits.limitMemory();
  limits.useUniversalTime();
  const pyodide = await interpreter.startInWorker(files);
  limits.limitFiles(pyodide);
  // A crash is a test's result. Pyodide would also log it, as a fault of its own.
  console.error = console.warn = () => {};
  const { prepare, prepare_reuse, run, ROOT, PACKAGES } = pyodide.pyimport("_pocket_guest.jobs");
  prepare();
  const clock = limits.interruptWhenQuiet(pyodide, () => exists(files.lifeline));
  return {
    run,
    clock,
    writeProject: (pack) => interpreter.writePack(pyodide.FS, ROOT, pack),
    writePackage: (pack) => interpreter.writePack(pyodide.FS, PACKAGES, pack),
    save() {
      prepare_reuse(new Map());
      return checkpoint(pyodide);
    },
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
    guest.clock.start(JSON.parse(request).cut_after);
    // Called synchronously: the promise of an asynchronous call never settles if the interpreter dies.
    const keptToPython = guest.run(request, (event) => {
      guest.clock.reset();
      send({ event });
    });
    const isClean = rewinds && keptToPython && guest.saved.canRewind();
    report({ kind: "done" }, { last: true, rewinds: isClean });
    if (isClean) guest.saved.rewind();
  } catch (error) {
    report({ kind: "died", message: explain(error) }, { last: true });
    self.onmessage = null;
  }
}

function explain(error) {
  const message = String(error?.message ?? error);
  if (/call stack|too much recursion/i.test(message)) {
    return (
      "The browser's stack overflowed. It is far smaller than Python's at home. The usual causes are " +
      "recursion through __repr__, __getattr__, __eq__ or a sort key, and freeing a chain of " +
      "2,000 or more linked objects."
    );
  }
  if (error?.status !== undefined) return `The code ended the interpreter, with exit status ${error.status}.`;
  return `The interpreter died: ${message.slice(-1000)}`;
}
