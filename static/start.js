// Starts everything at once: the download, the page's interpreter, PyScript, and the sandbox's first worker.

import { keepOffline } from "./offline.js";
import { startPyScript } from "./pyscript.js";
import { startPython } from "./python.js";
import { openFrame, prestart } from "./sandbox/host.js";
import { downloadRuntime } from "./sandbox/runtime.js";

// Python has no `import()` of its own.
globalThis.importEditor = () => import("./vendor/editor.js");
globalThis.pocketSandbox = { openFrame, importPackages: () => import("./sandbox/packages.js") };

export async function start(build, progress, fail) {
  const download = downloadRuntime((loaded, total) => {
    progress(`Loading Python (${Math.round(total / 1e6)} MB)…`, loaded / total);
  });
  const python = startPython().then((pyodide) => reportCrashes(pyodide, fail));
  prestart();
  await Promise.all([download.then(() => progress("Starting Python…", 1)), python, startPyScript(fail)]);
  if (globalThis.singleFile) return;
  document.getElementById("download-page").hidden = false;
  // Saving the site would compete with the first test run.
  await firstTestBar();
  await keepOffline(build, await download);
}

/** Every control is answered by Python, so the page would otherwise just freeze. The hook is private. */
function reportCrashes(pyodide, fail) {
  pyodide._api.on_fatal = (error) =>
    fail(`Python has crashed in this tab. Reload the page to go on from what was last saved. (${error})`);
}

function firstTestBar() {
  return new Promise((resolve) => {
    const check = () => "ready" in document.body.dataset && resolve();
    new MutationObserver(check).observe(document.body, { attributeFilter: ["data-ready"] });
    check();
  });
}
