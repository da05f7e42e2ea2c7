// Runs before the page's own scripts, in most tests of the page. See lending.py.

const MAX_LENT_BYTES = 100_000;

Object.defineProperty(globalThis, "pocketSandbox", {
  configurable: true,
  set(sandbox) {
    Object.defineProperty(globalThis, "pocketSandbox", { value: lend(sandbox) });
  },
});

function lend(sandbox) {
  const Frame = sandbox.openFrame().constructor;
  Frame.prototype.prepare = () => {};

  class LentFrame extends Frame {
    #name = Math.random();
    #lent = new Set();
    #sent = Promise.resolve();

    start(id, spec, files) {
      // Only this page holds its packages, and Playwright is slow with long messages.
      if (JSON.parse(spec).pins.length || files.byteLength > MAX_LENT_BYTES)
        return super.start(id, spec, files);
      this.#lent.add(id);
      this.#send("start", id, spec, new Uint8Array(files).toBase64());
    }

    async read(id, seconds) {
      if (!this.#lent.has(id)) return super.read(id, seconds);
      await this.#sent;
      return globalThis.lentFrame("read", [this.#name, id], seconds);
    }

    stop(id, reuse) {
      if (this.#lent.delete(id)) this.#send("stop", id, reuse);
      else super.stop(id, reuse);
    }

    /** A time limit stretches to twice at most, as with the fixture `slowdown`. */
    measureSpeed() {
      return Math.max(super.measureSpeed(), 50);
    }

    #send(method, id, ...rest) {
      this.#sent = this.#sent.then(() => globalThis.lentFrame(method, [this.#name, id], ...rest));
    }
  }

  return { ...sandbox, openFrame: () => new LentFrame() };
}
