// Keeps one complete copy of one build. The build publishes this file at the site's root, since a
// worker controls only its own folder, and defines SITE above it: { build, live, files: { path: sha256 } }.
// A hash is that of the inflated file.

importScripts("static/vendor/xz.js");

const ROOT = self.registration.scope;
// Sites under other paths of this origin share its Cache Storage.
const PREFIX = `pocket-agent ${ROOT} `;
const CACHE = PREFIX + SITE.build;
// A first visit leaves its large downloads here (offline.js), so that they are not fetched twice.
const DOWNLOADS = `${PREFIX}downloads`;
// Few visitors need this, and it is large. It is saved when it is first used.
const ON_DEMAND = "static/vendor/ruff/ruff.bin";

self.addEventListener("install", (event) => event.waitUntil(fillCache()));
self.addEventListener("activate", (event) => event.waitUntil(dropOtherBuilds()));

self.addEventListener("fetch", (event) => {
  const path = sitePath(event.request.url);
  // Everything else, and so every request to a model, is left to the browser.
  if (event.request.method === "GET" && Object.hasOwn(SITE.files, path)) {
    event.respondWith(respond(event.request, path));
  }
});

self.addEventListener("message", (event) => {
  const answer = { holds, prepare, takeOver }[event.data.question](event.data.build);
  event.waitUntil(answer.catch(() => false).then((value) => event.ports[0].postMessage(value)));
});

async function holds(build) {
  return build === SITE.build;
}

/** Whether a page of `build` will work offline. Puts back any file that the browser has evicted. */
async function prepare(build) {
  if (build !== SITE.build) return false;
  await fillCache();
  await self.clients.claim();
  return true;
}

/** Replace the running worker, unless that would change the files under another tab. */
async function takeOver() {
  const tabs = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (tabs.filter((tab) => sitePath(tab.url) === "index.html").length > 1) return false;
  self.skipWaiting();
  return true;
}

function sitePath(url) {
  const [address] = url.split(/[?#]/);
  return address.startsWith(ROOT) ? address.slice(ROOT.length) || "index.html" : null;
}

async function respond(request, path) {
  const saved = () => caches.match(ROOT + path, { cacheName: CACHE });
  // Under `pocket-agent serve` an edit must show on reload, so the server goes first while it is up.
  if (SITE.live) return fetch(request).catch(saved);
  if (path === ON_DEMAND) await fillCache([path]).catch(() => {});
  return (await saved().catch(() => undefined)) ?? fetch(request);
}

async function fillCache(paths = Object.keys(SITE.files).filter((path) => path !== ON_DEMAND)) {
  const cache = await caches.open(CACHE);
  const saved = new Set((await cache.keys()).map((request) => sitePath(request.url)));
  const missing = paths.filter((path) => !saved.has(path));
  await Promise.all(missing.map(async (path) => cache.put(ROOT + path, await obtain(path))));
  await caches.delete(DOWNLOADS);
}

/** This build's version of a file, from the cheapest place that has it. */
async function obtain(path) {
  const url = ROOT + path;
  const sources = [
    ...(await otherCaches()).map((cacheName) => () => caches.match(url, { cacheName })),
    () => fetch(url, { cache: "force-cache" }),
    () => fetch(url, { cache: "reload" }),
  ];
  for (const source of sources) {
    const response = await source();
    if (!response?.ok) continue;
    const body = await inflate(await response.blob());
    // A new response, because one that was redirected may not answer a navigation.
    const type = path.endsWith("/wasm.bin") ? "application/wasm" : response.headers.get("Content-Type");
    const headers = { "Content-Type": type ?? "", "X-Inflated": "yes" };
    if (await isOfThisBuild(path, body)) return new Response(body, { headers });
  }
  throw new Error(`The host does not have ${path} of build ${SITE.build}.`);
}

/** The runtime is kept inflated, so that a return visit does not wait for that. */
async function inflate(blob) {
  if (!(await blob.slice(0, 5).text()).endsWith("7zXZ")) return blob.arrayBuffer();
  // A damaged file then fails the check of its hash, like any other that is not this build's.
  return new Response(new xz.XzReadableStream(blob.stream())).arrayBuffer().catch(() => new ArrayBuffer());
}

async function isOfThisBuild(path, body) {
  // Some hosts add a snippet to every page, so a page is known by the build id in it.
  if (path.endsWith(".html")) return new TextDecoder().decode(body).includes(SITE.build);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", body));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") === SITE.files[path];
}

async function otherCaches() {
  return (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
}

async function dropOtherBuilds() {
  // A still newer build is filling its cache, and will clean up in its turn.
  if (self.registration.installing || self.registration.waiting) return;
  await Promise.all((await otherCaches()).map((name) => caches.delete(name)));
}
