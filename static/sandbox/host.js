// The page's end of the sandbox: it owns one isolated frame and queues what the frame's workers say.
// Timers live here because browsers throttle those of a hidden frame.

import { downloadRuntime, fetchFile, inflate } from "./runtime.js";

// The only markup is ours, so inline script is safe. Projects may use eval. Nothing allows a connection.
const POLICY =
  "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' 'wasm-unsafe-eval' blob:; worker-src blob:";
const ANSWER_MS = 30_000;
const ECHO_MS = 3000;
const BATCH_MS = 50;
const BATCH_SIZE = 500;
const MODULES = "interpreter limits missing processes rewind stack threads timezone"
  .split(" ")
  .map((name) => `${name}.js`);

/** For each language, the files that its workers are given. `worker.js` is the one that runs. */
const RUNTIMES = {
  python: () => pythonRuntime("worker.js"),
  async javascript() {
    const bundle = await script("../vendor/javascript/worker.js");
    return { "worker.js": bundle, script: bundle };
  },
  async ruff() {
    const wasm = fetchFile("../vendor/ruff/ruff.bin").then(inflate);
    const files = await Promise.all([script("ruff.js"), script("../vendor/ruff/ruff.js"), wasm]);
    return { "worker.js": files[0], "ruff.js": files[1], "wasm.bin": files[2] };
  },
};

/** The files of each installed package, by its pin. packages.js fills this. */
export const packs = new Map();

export async function pythonRuntime(main) {
  const scripts = [main, ...MODULES].map(script);
  const [files, worker, ...modules] = await Promise.all([downloadRuntime(), ...scripts]);
  return {
    ...files,
    "worker.js": worker,
    ...Object.fromEntries(MODULES.map((name, n) => [name, modules[n]])),
  };
}

export class Frame {
  #element;
  #port;
  #languages = new Map();
  #jobs = new Map();
  #installer;

  /** Only the frame that installs packages is given an argument. No project ever enters that one. */
  constructor(installer) {
    this.#installer = installer;
  }

  /** Have a worker ready before it is asked for. A failure comes up again with the first job. */
  prepare(language) {
    this.#connect(language).catch(() => this.#discard());
  }

  /** `spec` is the JSON of a `JobSpec` in sandbox/frame.py, and `files` is a pack. */
  start(id, spec, files) {
    const { language, request, pins, key } = JSON.parse(spec);
    const job = { events: [], ended: false, echoesDue: 0, language };
    this.#jobs.set(id, job);
    this.#connect(language).then(
      (port) => {
        if (!this.#jobs.has(id)) return;
        job.unanswered = setTimeout(() => this.#fail("its frame does not answer"), ANSWER_MS);
        const packages = { packs: pins.map((pin) => packs.get(pin)), installs: Boolean(this.#installer) };
        port.postMessage({ type: "start", id, language, request, key, files, ...packages }, [files]);
      },
      (error) => this.#fail(error.message),
    );
  }

  /** The job's next events, one to a line. Empty if there were none within `seconds`. */
  async read(id, seconds) {
    const job = this.#jobs.get(id);
    if (!job) return "";
    const hasEvents = () => job.ended || job.events.length > 0;
    await until(job, hasEvents, seconds * 1000);
    if (!hasEvents() && job.answered) {
      // The silent one may be the frame, on a busy device. Its echo comes after all that it still holds.
      job.echoesDue++;
      this.#tell({ type: "echo", id });
      await until(job, () => hasEvents() || !job.echoesDue, ECHO_MS);
    }
    if (job.events.length) await until(job, () => job.ended || job.events.length >= BATCH_SIZE, BATCH_MS);
    return job.events.splice(0, BATCH_SIZE).join("\n");
  }

  /** End the job. `reuse` makes its worker a spare again. */
  stop(id, reuse) {
    const job = this.#jobs.get(id);
    if (!job) return;
    this.#jobs.delete(id);
    clearTimeout(job.unanswered);
    // JavaScript that fills the heap ends the frame's whole process, and that looks like a timeout.
    if (job.language === "javascript" && job.answered && !job.ended && !this.#jobs.size) this.#discard();
    job.ended = true;
    job.wake?.();
    this.#tell({ type: "stop", id, reuse });
  }

  /** Millions of steps that this device manages in a second, with whatever else it is doing now. */
  measureSpeed() {
    const cells = new Int32Array(1024);
    const start = performance.now();
    let steps = 0;
    while (performance.now() - start < 40) {
      busyWork(cells);
      steps += 50_000;
    }
    return steps / (performance.now() - start) / 1000;
  }

  close() {
    this.#fail("it was closed");
  }

  async #connect(language) {
    this.#port ??= this.#open();
    if (!this.#languages.has(language)) this.#languages.set(language, this.#install(language));
    return this.#languages.get(language);
  }

  async #install(language) {
    const runtimes = this.#installer?.runtimes ?? RUNTIMES;
    const [port, files] = await Promise.all([this.#port, runtimes[language]()]);
    port.postMessage({ type: "install", language, files });
    return port;
  }

  async #open() {
    const element = document.createElement("iframe");
    this.#element = element;
    const source = await (await script("frame.js")).text();
    if (this.#element !== element) throw new Error("it was closed");
    element.setAttribute("sandbox", "allow-scripts");
    element.hidden = true;
    const policy = this.#installer ? `${POLICY}; connect-src ${this.#installer.connectTo}` : POLICY;
    // A frame that is loaded by URL does not start offline.
    element.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>${source}</script>`;
    await new Promise((resolve) => {
      element.onload = resolve;
      document.body.append(element);
    });
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => this.#receive(data);
    element.contentWindow.postMessage(null, "*", [port2]);
    return port1;
  }

  #tell(message) {
    this.#port?.then((port) => port.postMessage(message)).catch(() => {});
  }

  #receive({ id, event, last, pin, pack, echo }) {
    const job = this.#jobs.get(id);
    if (!job || job.ended) return;
    clearTimeout(job.unanswered);
    if (pack) this.#installer?.onPack(pin, pack);
    if (echo) job.echoesDue--;
    job.answered = true;
    if (event) job.events.push(event);
    job.ended = Boolean(last);
    job.wake?.();
  }

  #fail(message) {
    const event = JSON.stringify({ kind: "broken", message });
    for (const id of this.#jobs.keys()) this.#receive({ id, event, last: true });
    this.#discard();
  }

  /** The next job starts again with a new frame. */
  #discard() {
    this.#element?.remove();
    this.#element = this.#port = undefined;
    this.#languages.clear();
  }
}

function busyWork(cells) {
  for (let step = 0; step < 50_000; step++)
    cells[step & 1023] ^= cells[(cells[(step - 1) & 1023] + step) & 1023] + step;
}

function until(job, condition, ms) {
  if (condition()) return;
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.min(ms, 2 ** 31 - 1));
    job.wake = () => {
      if (!condition()) return;
      clearTimeout(timer);
      resolve();
    };
  });
}

async function script(name) {
  return new Blob([await (await fetchFile(name)).arrayBuffer()], { type: "text/javascript" });
}

let prestarted;

/** Start a frame and its first worker now, for the first `openFrame` to take. */
export function prestart(language = "python") {
  prestarted ??= new Frame();
  prestarted.prepare(language);
}

export function openFrame() {
  const frame = prestarted ?? new Frame();
  prestarted = undefined;
  return frame;
}
