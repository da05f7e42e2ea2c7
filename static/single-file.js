// The only script of the single file, which sitegen/single_file.py writes. The site's files are inside it as text.
// They are made to seem to lie beside it, so that the page and the sandbox run from the same code as on a host.

(() => {
  const ROOT = new URL(".", location.href).href;
  const STATIC_IMPORT = /(\b(?:from|import)\s*")(\.\.?\/[^"]+)"/g;
  const DYNAMIC_IMPORT = /(?<![\w$.])import\(/g;
  const files = new Map();
  const modules = new Map();

  /** The blob URL that stands for `url`. */
  function locate(url) {
    return files.get(url.href).url;
  }

  /** A module in a blob has no neighbours, so each of its imports is pointed at another blob. */
  function link(specifier, base) {
    const url = new URL(specifier, base).href;
    if (!files.has(url)) return url;
    if (!modules.has(url)) {
      const source = text(url)
        .replace(STATIC_IMPORT, (_, opening, path) => `${opening}${link(path, url)}"`)
        .replace(DYNAMIC_IMPORT, "singleFile.load(import.meta.url, ");
      modules.set(url, blobUrl([`import.meta.url = ${JSON.stringify(url)};`, source], "text/javascript"));
    }
    return modules.get(url);
  }

  function load(base, specifier) {
    return import(link(specifier, base));
  }

  function text(url) {
    return new TextDecoder().decode(files.get(url).bytes);
  }

  function blobUrl(parts, type) {
    return URL.createObjectURL(new Blob(parts, { type }));
  }

  async function unpack(element) {
    const { path } = element.dataset;
    const binary = atob(element.text);
    element.remove();
    const packed = new Uint8Array(binary.length);
    for (let at = 0; at < binary.length; at++) packed[at] = binary.charCodeAt(at);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    const bytes = await new Response(stream).arrayBuffer();
    const type = path.endsWith(".js") ? "text/javascript" : "";
    // The runtime is large, and is only ever fetched.
    files.set(ROOT + path, { url: blobUrl([bytes], type), bytes: path.endsWith(".bin") ? null : bytes });
  }

  /** A page of the manual takes the place of the whole document. Its own styles are the first sheet. */
  function showPage(url) {
    const page = new DOMParser().parseFromString(text(url), "text/html");
    for (const style of document.querySelectorAll("style ~ style")) style.remove();
    document.title = page.title;
    document.body.replaceWith(page.body);
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
  }

  /** Says what this browser lets a page without a server keep. Only a write shows that. */
  async function describeStorage() {
    const works = (attempt) => new Promise(attempt).catch(() => false);
    const settings = await works((resolve) => {
      localStorage.setItem("pocket-agent:probe", "");
      localStorage.removeItem("pocket-agent:probe");
      resolve(true);
    });
    const runs = await works((resolve) => {
      // Deleting a database is refused wherever opening one is, and leaves nothing behind.
      const request = indexedDB.deleteDatabase("pocket-agent:probe");
      request.onsuccess = request.onerror = ({ type }) => resolve(type === "success");
    });
    // Packages go into Cache Storage, which takes only web addresses.
    const onDisk = location.protocol === "file:";
    const kept = Object.entries({ settings, runs, "installed packages": !onDisk && "caches" in globalThis });
    const [saved, lost] = [true, false].map((wanted) => {
      const names = kept.filter(([, isKept]) => isKept === wanted).map(([name]) => name);
      return new Intl.ListFormat("en-GB").format(names);
    });
    const sentences = [
      "This page is one file.",
      saved && `The browser saves your ${saved}${onDisk ? ", and other local pages may read them" : ""}.`,
      lost && `Your ${lost} last until you reload or close the tab.`,
    ];
    return sentences.filter(Boolean).join(" ");
  }

  async function start() {
    try {
      if (!document.getElementById("end-of-file")) throw new Error("it is cut short");
      await Promise.all(Array.from(document.querySelectorAll("script[data-path]"), unpack));
      // The browser's "Save page as" writes the running document, from which `unpack` has removed the files.
      if (!files.size) throw new Error("it holds no files");
    } catch {
      const loading = document.getElementById("loading");
      loading.dataset.failed = "";
      loading.hidden = false;
      document.querySelector("#loading progress").hidden = true;
      document.getElementById("loading-text").textContent =
        "This file is incomplete or damaged. Copy or download the original again.";
      return;
    }
    const page = `${ROOT}${new URLSearchParams(location.search).get("page")}.html`;
    if (files.has(page)) return showPage(page);
    globalThis.singleFile = { locate, load };
    await load(ROOT, "static/boot.js");
    document.getElementById("offline-status").textContent = await describeStorage();
  }

  addEventListener("DOMContentLoaded", start);
})();
