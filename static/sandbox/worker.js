// One Python interpreter in the isolated frame. Its first message holds the runtime, and the next a job.

const send = postMessage.bind(self);
const loadScript = importScripts.bind(self);
const load = (blob) => import(URL.createObjectURL(blob));

self.onmessage = async ({ data: files }) => {
  try {
    const guest = await boot(files);
    self.onmessage = ({ data }) => run(guest, data);
    send({ ready: true });
  } catch (error) {
    send({ error: String(error?.message ?? error) });
  }
};

async function boot(files) {
  const [interpreter, limits] = await Promise.all([load(files["interpreter.js"]), load(files["limits.js"])]);
  limits.limitMemory();
  limits.useUniversalTime();
  const pyodide = await interpreter.startInWorker(files);
  limits.limitFiles(pyodide);
  // A crash is a test's result. Pyodide would also log it, as a fault of its own.
  console.error = console.warn = () => {};
  const jobs = pyodide.pyimport("_pocket_guest.jobs");
  jobs.prepare();
  const onReport = limits.stopWhenCut(pyodide, () => exists(files.lifeline));
  return { jobs, onReport, write: (folder, pack) => interpreter.writePack(pyodide.FS, folder, pack) };
}

function exists(url) {
  try {
    loadScript(url);
    return true;
  } catch {
    return false;
  }
}

async function run({ jobs, onReport, write }, { request, files, packs }) {
  const report = (fields, last) => send({ event: JSON.stringify(fields), last });
  report({ kind: "started" });
  try {
    write(jobs.ROOT, files);
    for (const pack of packs) write(jobs.PACKAGES, await pack.arrayBuffer());
    // Called synchronously: the promise of an asynchronous call never settles if the interpreter dies.
    jobs.run(request, (event) => {
      onReport();
      send({ event });
    });
    report({ kind: "done" }, true);
  } catch (error) {
    report({ kind: "died", message: explain(error) }, true);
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
