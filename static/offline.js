// Installs the service worker, says whether the site works offline, and offers updates.

const SAVING = "Saving for offline use…";
const UNAVAILABLE = "Not available offline";
const status = document.getElementById("offline-status");
const update = document.getElementById("update");

/** `runtime` holds the files of static/vendor/runtime/ that the page has downloaded, as blobs by name. */
export async function keepOffline(build, runtime) {
  const registration = await register(runtime);
  if (!registration) {
    status.textContent = UNAVAILABLE;
    return;
  }
  let latest = Promise.resolve();
  const refresh = () => {
    latest = latest.then(() => show(registration, build));
  };
  const watch = () => {
    for (const worker of [registration.installing, registration.waiting, registration.active]) {
      worker?.addEventListener("statechange", refresh);
    }
    refresh();
  };
  registration.addEventListener("updatefound", watch);
  watch();

  const lookForUpdate = () => registration.update().catch(() => {});
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    lookForUpdate();
    refresh();
  });
  lookForUpdate();

  const holdWhileBusy = () => {
    update.disabled = "busy" in document.body.dataset;
  };
  new MutationObserver(holdWhileBusy).observe(document.body, { attributeFilter: ["data-busy"] });
  holdWhileBusy();
  update.addEventListener("click", () => switchTo(registration.waiting));
}

async function register(runtime) {
  try {
    if (!navigator.serviceWorker.controller) await handOver(runtime);
    return await navigator.serviceWorker.register("service-worker.js");
  } catch {
    // Plain http, a private window or blocked storage. The page works without the worker.
    return undefined;
  }
}

/** Leave the large files where the worker looks first, so that it does not download them again. */
async function handOver(runtime) {
  status.textContent = SAVING;
  const cache = await caches.open(`pocket-agent ${new URL(".", location.href)} downloads`);
  const files = Object.entries(runtime);
  await Promise.all(
    files.map(([name, blob]) => cache.put(`static/vendor/runtime/${name}`, new Response(blob))),
  );
}

async function show({ installing, waiting, active }, build) {
  // After a hard reload, and under `pocket-agent serve`, the page is ahead of its worker.
  const catchingUp = waiting && (await ask(waiting, "holds", build));
  update.hidden = !waiting || catchingUp;
  // Chromium puts the switch off for minutes if the old worker is given more to do.
  if (catchingUp && (await ask(waiting, "takeOver"))) return;

  const ready = active?.state === "activated" && (await ask(active, "prepare", build));
  const saving = installing || (waiting && !active) || active?.state === "activating";
  if (ready) status.textContent = "Offline ready";
  else status.textContent = saving ? SAVING : UNAVAILABLE;
}

async function switchTo(worker) {
  worker.addEventListener("statechange", () => {
    if (worker.state === "activated") location.reload();
  });
  if (!(await ask(worker, "takeOver"))) status.textContent = "Close this page's other tabs, then update.";
}

/** The worker's yes or no. One that is replaced before it answers says no. */
function ask(worker, question, build) {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = (event) => resolve(event.data);
    const giveUpIfReplaced = () => worker.state === "redundant" && resolve(false);
    worker.addEventListener("statechange", giveUpIfReplaced);
    giveUpIfReplaced();
    worker.postMessage({ question, build }, [port2]);
  });
}
