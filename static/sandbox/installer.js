// The worker that asks a package index for wheels. It has the network, and runs no package's code.

const load = (blob) => import(URL.createObjectURL(blob));
const report = (fields, last) => postMessage({ event: JSON.stringify(fields), last });

self.onmessage = async ({ data: files }) => {
  try {
    const installer = await boot(files);
    self.onmessage = ({ data }) => run(installer, data.request);
    postMessage({ ready: true });
  } catch (error) {
    postMessage({ error: String(error?.message ?? error) });
  }
};

async function boot(files) {
  const { startInWorker, writePack, SITE_PACKAGES } = await load(files["interpreter.js"]);
  const pyodide = await startInWorker(files);
  writePack(pyodide.FS, SITE_PACKAGES, await files["installer.bin"].arrayBuffer());
  return pyodide.pyimport("_pocket_guest.installer.jobs").Installer(
    (event) => postMessage({ event }),
    (pin, pack) => postMessage({ pin, pack }, [pack]),
    await files.relay.text(),
  );
}

async function run(installer, request) {
  report({ kind: "started" });
  try {
    // Called synchronously: the promise of an asynchronous call never settles if the interpreter dies.
    if (JSON.parse(request).deliver) installer.deliver();
    else await installer.choose(request);
    report({ kind: "done" }, true);
  } catch (error) {
    report({ kind: "died", message: String(error?.message ?? error).slice(-1000) }, true);
  }
}
