// Downloads and keeps a project's packages. Their files stay here, as packs that only workers unpack.

import { Frame, packs, pythonRuntime } from "./host.js";
import { fetchFile, inflate } from "./runtime.js";

const CACHE = "pocket-agent-packages";
const notes = new Map();

/**
 * A frame with the network. It is given requirements, and never a key or a project.
 * In a terminal it can reach only `relay`, which makes its requests: see native/relay.py.
 */
export function openInstaller(relay = "") {
  return new Frame({
    connectTo: relay || "https: http:",
    runtimes: { python: () => installerRuntime(relay) },
    onPack: (pin, pack) => packs.set(pin, new Blob([pack])),
  });
}

async function installerRuntime(relay) {
  const code = fetchFile("../vendor/runtime/installer.bin").then(inflate);
  const [files, installer] = await Promise.all([pythonRuntime("installer.js"), code]);
  return { ...files, "installer.bin": installer, relay: new Blob([relay]) };
}

/** A frame without the network, for trying the installer's drafts. They go when it does. */
export function openTrials() {
  return new (class extends Frame {
    close() {
      super.close();
      for (const name of packs.keys()) if (name.startsWith("draft ")) packs.delete(name);
    }
  })();
}

export async function holds(pin) {
  const stored = packs.has(pin) ? undefined : await read(pin);
  if (stored) packs.set(pin, stored);
  return packs.has(pin);
}

export function keep(pin) {
  return write(pin, packs.get(pin));
}

export async function recall(key) {
  return notes.get(key) ?? (await (await read(key))?.text()) ?? "";
}

export function remember(key, text) {
  notes.set(key, text);
  return write(key, text);
}

// Where storage is refused or full, packages last as long as the page.
async function read(key) {
  try {
    return await (await caches.match(address(key), { cacheName: CACHE }))?.blob();
  } catch {
    return undefined;
  }
}

async function write(key, body) {
  try {
    await (await caches.open(CACHE)).put(address(key), new Response(body));
  } catch {}
}

function address(key) {
  return new URL(`kept/${encodeURIComponent(key)}`, import.meta.url);
}
