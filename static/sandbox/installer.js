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
  const { startInWorker } = await load(files["interpreter.js"]);
  return (await startInWorker(files)).pyimport("_pocket_guest.installer");
}

async function run(installer, request) {
  report({ kind: "started" });
  const deliver = (pin, pack) => postMessage({ pin, pack }, [pack]);
  try {
    const compile = await installer.run(request, (event) => postMessage({ event }), deliver);
    // Called synchronously: the promise of an asynchronous call never settles if the interpreter dies.
    compile();
    report({ kind: "done" }, true);
  } catch (error) {
    report({ kind: "died", message: String(error?.message ?? error).slice(-1000) }, true);
  }
}
