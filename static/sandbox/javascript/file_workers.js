// Starts the workers that run test files, and listens to them. file.js is the other end.

// A final check is up to three runs in a row.
const SPARES = 3;

export class FileWorkers {
  #url;
  #spares = [];

  constructor(script) {
    this.#url = URL.createObjectURL(script);
    this.prepare(1);
  }

  /** A fresh worker that is loading `request.path`. */
  open(request) {
    this.prepare(1);
    const worker = this.#spares.shift();
    worker.post(request);
    return worker;
  }

  /** Start workers before they are needed. That takes longer than a small file's tests do. */
  prepare(count = SPARES) {
    while (this.#spares.length < count) this.#spares.push(new FileWorker(this.#url));
  }
}

class FileWorker {
  #worker;
  #port;
  #events = [];
  #wake;

  constructor(url) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.#worker = new Worker(url);
    this.#worker.postMessage(null, [port2]);
    port1.onmessage = ({ data }) => this.#receive(data);
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#receive({ kind: "died", message: `The test file's worker died: ${event.message ?? "no cause"}` });
    };
  }

  post(message) {
    this.#port.postMessage(message);
  }

  /** What the worker says, up to an event of the kind `last`. Throws if it dies first. */
  async *until(last) {
    for (;;) {
      if (!this.#events.length) await new Promise((resolve) => (this.#wake = resolve));
      const event = this.#events.shift();
      if (event.kind === "died") throw new Error(event.message);
      yield event;
      if (event.kind === last) return;
    }
  }

  close() {
    this.#port.close();
    this.#worker.terminate();
  }

  #receive(event) {
    this.#events.push(event);
    this.#wake?.();
  }
}
