// Runs inline in the isolated frame. It holds each language's runtime, keeps workers ready,
// and passes on what workers say, within limits. Project code runs only in the workers.

const SPARES = 2;
const HURRIED_MS = 100;
const BREATH_MS = 30;
const LONG_JOB_MS = 1500;
const REWIND_MS = 2000;
const MAX_EVENT = 1_000_000;
const MAX_TOTAL = 100_000_000;
const EVENT_COST = 200;

const runtimes = new Map();
const jobs = new Map();
let page;

addEventListener("message", ({ source, ports }) => {
  if (page || source !== parent) return;
  page = ports[0];
  page.onmessage = ({ data }) => ({ install, start, echo, stop })[data.type](data);
});

function install({ language, files }) {
  // `kept` is the last worker that could be rewound, with the key of the jobs that may have it: sandbox/reuse.py.
  const runtime = { files: load(files), spares: [], kept: undefined };
  runtimes.set(language, runtime);
  addSpare(runtime);
}

/** Compiles WebAssembly once for all workers. Each reads the other files for itself. */
async function load(files) {
  // A page on a disk has the origin "null" too, but only an isolated frame is denied its own element.
  if (origin !== "null" || frameElement) throw new Error("this browser does not isolate sandboxed frames");
  const loading = Object.entries(files).map(async ([name, blob]) => {
    if (name === "worker.js") return [name, URL.createObjectURL(blob)];
    return [name, name === "wasm.bin" ? await WebAssembly.compile(await blob.arrayBuffer()) : blob];
  });
  return Object.fromEntries(await Promise.all(loading));
}

function addSpare(runtime) {
  // The first step lets a job that has just taken a spare go ahead of the copying.
  const spare = Promise.resolve()
    .then(() => runtime.files)
    .then(startWorker);
  // The job that takes this spare reports its failure.
  spare.catch(() => {});
  runtime.spares.push(spare);
}

function startWorker(files) {
  // Chromium starts no module worker at an opaque origin, so this is a classic one.
  const worker = new Worker(files["worker.js"]);
  // See `sendSignals` in limits.js.
  worker.lifeline = URL.createObjectURL(new Blob([], { type: "text/javascript" }));
  worker.postMessage({ ...files, lifeline: worker.lifeline });
  return whenReady(worker);
}

/** Resolves to the worker once it has said that it is ready. */
function whenReady(worker) {
  return new Promise((resolve, reject) => {
    const fail = (message) => {
      terminate(worker);
      reject(new Error(message));
    };
    worker.onmessage = ({ data }) => (data?.ready ? resolve(worker) : fail(data?.error));
    worker.onerror = (event) => fail(event.message ?? "this browser refused to start a worker");
  });
}

function terminate(worker) {
  URL.revokeObjectURL(worker.lifeline);
  worker.terminate();
}

async function start({ id, language, request, key, files, packs, installs }) {
  const job = { runtime: runtimes.get(language), key, total: 0, installs };
  jobs.set(id, job);
  page.postMessage({ id });
  try {
    const rewound = key && (await takeKept(job));
    if (!jobs.has(id)) return rewound && terminate(rewound);
    const worker = rewound || (await takeSpare(job));
    if (!jobs.has(id)) return;
    job.worker = worker;
    worker.onmessage = ({ data }) => relay(id, job, data);
    worker.onerror = (event) => {
      event.preventDefault();
      end(id, "died", String(event.message));
    };
    worker.postMessage({ request, files, packs, rewinds: Boolean(key) }, [files]);
  } catch (error) {
    jobs.delete(id);
    end(id, "broken", error.message);
  }
}

/** Project code has run in that worker, so it is given up unless it answers at once. */
async function takeKept({ runtime, key }) {
  const worker = runtime.kept?.worker;
  const fits = runtime.kept?.key === key;
  runtime.kept = undefined;
  if (fits) {
    worker.postMessage({ ping: true });
    const late = new Promise((resolve) => setTimeout(resolve, REWIND_MS));
    if (await Promise.race([whenReady(worker).catch(() => {}), late])) return worker;
  }
  if (worker) terminate(worker);
}

function takeSpare(job) {
  const { runtime } = job;
  if (!runtime.spares.length) addSpare(runtime);
  job.spare = runtime.spares.shift();
  // Restoring a spare slows a job on a small machine, so it waits, unless jobs keep coming back to back.
  runtime.inARow = performance.now() - runtime.lastStop < HURRIED_MS ? runtime.inARow + 1 : 1;
  restockAfter(runtime.inARow > SPARES ? 0 : LONG_JOB_MS, job);
  return job.spare;
}

function relay(id, job, data) {
  if (job.installs && data.pack) return page.postMessage({ id, pin: data.pin, pack: data.pack }, [data.pack]);
  const event = data?.event;
  if (typeof event !== "string") return end(id, "died", "The worker sent something that is not a report.");
  job.total += event.length + EVENT_COST;
  if (event.length > MAX_EVENT || job.total > MAX_TOTAL) return end(id, "died", "The worker sent too much.");
  job.rewinds = data.last === true && data.rewinds === true;
  page.postMessage({ id, event, last: data.last === true });
}

function echo({ id }) {
  page.postMessage({ id, echo: true });
}

function end(id, kind, message) {
  page.postMessage({ id, event: JSON.stringify({ kind, message }), last: true });
  stop({ id });
}

function stop({ id, reuse }) {
  const job = jobs.get(id);
  if (!job) return;
  jobs.delete(id);
  const { runtime, key, spare, worker } = job;
  if (worker) worker.onmessage = null;
  // A job that was stopped before its worker was ready has left that worker untouched.
  if (spare && (reuse || !worker) && runtime.spares.length <= SPARES) runtime.spares.unshift(spare);
  else if (key && job.rewinds) keep(job);
  else if (worker) terminate(worker);
  else spare?.then(terminate).catch(() => {});
  runtime.lastStop = performance.now();
  // After a timeout the rest of the run follows at once, and goes first.
  restockAfter(BREATH_MS, job);
}

function keep({ runtime, key, worker }) {
  if (runtime.kept) terminate(runtime.kept.worker);
  runtime.kept = { key, worker };
}

function restockAfter(ms, { runtime, installs }) {
  clearTimeout(runtime.restocking);
  runtime.restocking = setTimeout(() => {
    // A worker that is kept, or soon will be, takes the place of a spare.
    const wanted = runtime.kept || [...jobs.values()].some((job) => job.key) ? SPARES - 1 : SPARES;
    while (!installs && runtime.spares.length < wanted) addSpare(runtime);
  }, ms);
}
