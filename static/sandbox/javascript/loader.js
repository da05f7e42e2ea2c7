// Hands the project's modules to the browser as real ES modules, each at a blob URL.

import { joinCycle } from "./cycles.js";
import { checkType, dynamicParts, Graph } from "./graph.js";
import { resolve, urlOf } from "./resolve.js";
import { LINE_BREAK, rewrite } from "./syntax.js";
import { Unsupported } from "./unsupported.js";

const { Blob, URL } = globalThis;
/** The global list through which rewritten code reaches what the loader has for it. */
const SHARED = "__pocket__";

export class Loader {
  #files;
  #builtins;
  #graph;
  #onUnsupported;
  #missed;
  #shared = [];
  #urls = new Map();
  /** For each URL, the modules in it and the line at which each starts. */
  #contents = new Map();

  /** `onUnsupported` is told of such an `import()` even if the code goes on to catch the error. */
  constructor(files, builtins, onUnsupported, missed) {
    this.#missed = missed;
    this.#files = files;
    this.#builtins = builtins;
    this.#graph = new Graph(files, builtins);
    this.#onUnsupported = onUnsupported;
    Object.defineProperty(globalThis, SHARED, { value: this.#shared });
  }

  read(target) {
    return this.#graph.load(target);
  }

  run(module) {
    if (!this.#urls.has(module)) for (const group of components(module, this.#urls)) this.#link(group);
    return import(this.#urls.get(module));
  }

  /** The project's `{ path, source, line }` behind a line of a URL, if there is one. */
  locate(url, line) {
    const part = this.#contents.get(url)?.findLast(({ start }) => start <= line);
    return part && { path: part.module.path, source: part.module.source, line: line - part.start + 1 };
  }

  #link(group) {
    const [module] = group;
    if (!module.tree) this.#urls.set(module, publish(this.#standIn(module)));
    else if (group.length > 1 || [...module.requests.values()].includes(module)) this.#linkCycle(group);
    else {
      const edits = [...module.requests].map(([{ source, end }, other]) => {
        return { start: source.start, end, text: `"${this.#urls.get(other)}";` };
      });
      const url = publish(rewrite(module.source, [...edits, ...this.#edits(module)]));
      this.#urls.set(module, url);
      this.#contents.set(url, [{ module, start: 1 }]);
    }
  }

  #linkCycle(group) {
    const urlOfModule = (module) => this.#urls.get(module);
    const { head, bodies, facade } = joinCycle(group, urlOfModule, (module) => this.#edits(module));
    const url = publish([head, ...bodies].join("\n;"));
    let start = 2;
    const contents = group.map((module, index) => {
      const part = { module, start };
      start += `${bodies[index]}\n`.match(LINE_BREAK).length;
      return part;
    });
    this.#contents.set(url, contents);
    for (const module of group) this.#urls.set(module, publish(facade(module, url)));
  }

  /** The source of a JSON file's module, or of a built-in one. */
  #standIn({ path, source }) {
    const values = this.#builtins[path] ?? { default: JSON.parse(source) };
    const shared = this.#share(values);
    return Object.keys(values)
      .map((name, index) => `const v${index} = ${shared}.${name}; export { v${index} as ${name} };`)
      .join("");
  }

  #edits(module) {
    const marks = this.#missed?.edits(module, (value) => this.#share(value)) ?? [];
    return [...marks, ...this.#dynamicEdits(module)];
  }

  #dynamicEdits(module) {
    const parts = dynamicParts(module);
    if (!parts.length) return [];
    const filename = `/project/${module.path}`;
    const shared = this.#share({
      load: (specifier, options) => this.#import(module, specifier, options),
      meta: {
        __proto__: null,
        url: urlOf(module.path).href + module.query,
        filename,
        dirname: filename.slice(0, filename.lastIndexOf("/")),
        resolve: (specifier) => {
          const { path, query } = resolve(this.#files, String(specifier), module.path);
          return path.startsWith("node:") ? path : urlOf(path).href + query;
        },
      },
    });
    return parts.map(({ start, end, meta }) =>
      meta
        ? { start, end, text: `${shared}.meta` }
        : { start, end: start + "import".length, text: `${shared}.load` },
    );
  }

  async #import(importer, specifier, options) {
    let module;
    try {
      module = this.read(resolve(this.#files, String(specifier), importer.path));
      checkType(module.path, options?.with?.type);
    } catch (error) {
      if (error instanceof Unsupported) this.#onUnsupported(error);
      throw error;
    }
    return this.run(module);
  }

  #share(value) {
    return `${SHARED}[${this.#shared.push(value) - 1}]`;
  }
}

function publish(source) {
  return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}

/**
 * Tarjan's algorithm: the groups of modules that import one another, each after those that it needs.
 * A group's members are in the order in which they run. Modules that are `linked` are left out.
 */
function components(entry, linked) {
  const groups = [];
  const lowest = new Map();
  const finished = [];
  function visit(module) {
    const [index, mark] = [lowest.size, finished.length];
    lowest.set(module, index);
    for (const other of module.requests.values()) {
      if (linked.has(other)) continue;
      if (!lowest.has(other)) visit(other);
      lowest.set(module, Math.min(lowest.get(module), lowest.get(other)));
    }
    finished.push(module);
    if (lowest.get(module) < index) return;
    groups.push(finished.splice(mark));
    for (const member of groups.at(-1)) lowest.set(member, Infinity);
  }
  visit(entry);
  return groups;
}
