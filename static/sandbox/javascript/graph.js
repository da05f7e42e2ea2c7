// The project's modules, and what each imports and exports. Nothing here runs them.

import { packageOf, realPath, resolve } from "./resolve.js";
import { isScript, lineOf, nameOf, parseModule, quote, scopesOf, walk } from "./syntax.js";
import {
  COMMONJS_GLOBALS,
  LoadError,
  NO_COMMONJS,
  RUNNER_GLOBALS,
  Unsupported,
  whyNotLoadable,
  whyUndefined,
} from "./unsupported.js";

/** Stands for a module's namespace where the name of an export is expected. */
export const NAMESPACE = Symbol("namespace");
/** The local name of a default export that has none. */
export const UNNAMED = "*default*";

class Module {
  /** Each statement that names another module, with that module. */
  requests = new Map();
  /** By local name: `{ module, name }`. */
  imports = new Map();
  /** By exported name: `{ local }`, or `{ module, name }` if it is passed on. */
  exports = new Map();
  stars = [];

  constructor(path, query) {
    Object.assign(this, { path, query });
  }

  /** The `{ module, name }` of the variable or namespace behind an export, if there is exactly one. */
  origin(name, trail = []) {
    if (name === NAMESPACE) return { module: this, name };
    if (trail.some((step) => step.module === this && step.name === name)) return undefined;
    const longer = [...trail, { module: this, name }];
    const entry = this.exports.get(name);
    if (entry) {
      const from = entry.module ? entry : this.imports.get(entry.local);
      return from ? from.module.origin(from.name, longer) : { module: this, name, local: entry.local };
    }
    if (name === "default") return undefined;
    const [first, ...rest] = this.stars.flatMap((star) => star.origin(name, longer) ?? []);
    return rest.every((each) => each.module === first.module && each.local === first.local)
      ? first
      : undefined;
  }

  exportNames() {
    const modules = new Set([this]);
    for (const module of modules) for (const star of module.stars) modules.add(star);
    const names = new Set([...modules].flatMap((module) => [...module.exports.keys()]));
    return [...names].filter((name) => this.origin(name)).sort();
  }
}

export class Graph {
  #files;
  #builtins;
  #modules = new Map();

  /** Without `builtins`, imports from them are not checked. */
  constructor(files, builtins) {
    this.#files = files;
    this.#builtins = builtins;
  }

  /** The module, with all that it imports. Throws a `LoadError` if any of that could not be linked. */
  load({ path, query = "" }) {
    const added = new Map();
    const get = ({ path, query }) => {
      const key = `${path}\0${query}`;
      const known = this.#modules.get(key) ?? added.get(key);
      if (!known) added.set(key, this.#read(new Module(path, query)));
      return known ?? added.get(key);
    };
    const entry = get({ path: realPath(this.#files, path), query });
    for (const module of added.values()) if (module.tree) this.#connect(module, get);
    for (const module of added.values()) this.#checkImports(module);
    for (const [key, module] of added) this.#modules.set(key, module);
    return entry;
  }

  /** Throws if the file needs what the sandbox lacks, another runner's globals included. */
  checkTestFile(path) {
    const { tree } = this.load({ path });
    const used = scopesOf(tree).globals.find(({ identifier }) => RUNNER_GLOBALS.test(identifier.name));
    if (used) throw new Unsupported(whyUndefined(used.identifier.name));
  }

  #read(module) {
    const { path } = module;
    if (path.startsWith("node:")) {
      for (const name of Object.keys(this.#builtins?.[path] ?? {})) module.exports.set(name, { local: name });
      return module;
    }
    if (whyNotLoadable(path)) throw new Unsupported(whyNotLoadable(path));
    module.source = this.#files.get(path);
    if (!path.endsWith(".json")) return Object.assign(module, { tree: this.#parse(path, module.source) });
    try {
      JSON.parse(module.source);
    } catch (error) {
      throw new LoadError(`${path} is not JSON: ${error.message}`);
    }
    module.exports.set("default", { local: UNNAMED });
    return module;
  }

  #parse(path, source) {
    const manifest = path.endsWith(".js") ? packageOf(this.#files, path) : { fields: { type: "module" } };
    if (manifest.broken) throw new LoadError(`${manifest.path} is not JSON: ${manifest.broken}`);
    const { type } = manifest.fields;
    const commonJS = (why) => new Unsupported(`${path} is CommonJS${why}. ${NO_COMMONJS}`);
    if (type === "commonjs") throw commonJS(`, by "type" in ${manifest.path}`);
    const mayBeCommonJS = type !== "module" && isScript(path, source);
    let tree;
    try {
      tree = parseModule(path, source);
    } catch (error) {
      throw mayBeCommonJS ? commonJS("") : error;
    }
    const globals = mayBeCommonJS ? scopesOf(tree).globals.map(({ identifier }) => identifier.name) : [];
    const used = globals.find((name) => COMMONJS_GLOBALS.test(name));
    if (used) throw commonJS(`: it uses ${used}`);
    return tree;
  }

  #connect(module, get) {
    for (const node of module.tree.body) {
      const other = node.source && at(module, node, () => this.#request(module, node, get));
      if (other) module.requests.set(node, other);
      if (node.type === "ImportDeclaration") {
        for (const each of node.specifiers) {
          module.imports.set(each.local.name, { module: other, name: importedName(each) });
        }
      } else if (node.type === "ExportAllDeclaration") {
        if (node.exported) module.exports.set(nameOf(node.exported), { module: other, name: NAMESPACE });
        else module.stars.push(other);
      } else if (node.type === "ExportDefaultDeclaration") {
        const { type, id } = node.declaration;
        module.exports.set("default", { local: type.endsWith("Declaration") && id ? id.name : UNNAMED });
      } else if (node.type === "ExportNamedDeclaration") {
        for (const local of declaredNames(node.declaration)) module.exports.set(local, { local });
        for (const { local, exported } of node.specifiers) {
          module.exports.set(
            nameOf(exported),
            other ? { module: other, name: nameOf(local) } : { local: local.name },
          );
        }
      }
    }
  }

  #request(module, node, get) {
    const target = resolve(this.#files, node.source.value, module.path);
    const type = node.attributes.find(({ key }) => nameOf(key) === "type")?.value.value;
    const other = get(target);
    checkType(target.path, type);
    return other;
  }

  #checkImports(module) {
    for (const [node, other] of module.requests) {
      const isBuiltin = other.path.startsWith("node:");
      for (const each of node.specifiers ?? []) {
        const name = each.exported ? nameOf(each.local) : importedName(each);
        if (other.origin(name) || (isBuiltin && !this.#builtins)) continue;
        at(module, node, () => {
          if (isBuiltin) throw new Unsupported(`The sandbox's ${other.path} does not provide ${name}.`);
          throw new LoadError(`SyntaxError: ${other.path} does not provide an export named '${name}'`);
        });
      }
    }
  }
}

export function checkType(path, type) {
  if (path.endsWith(".json") ? type === "json" : !type) return;
  const problem = path.endsWith(".json") ? 'needs `with { type: "json" }`' : `cannot have the type "${type}"`;
  throw new LoadError(`An import of ${path} ${problem}.`);
}

export function importedName({ type, imported }) {
  return imported ? nameOf(imported) : type === "ImportDefaultSpecifier" ? "default" : NAMESPACE;
}

function declaredNames(node) {
  if (!node) return [];
  if (node.type === "Identifier") return [node.name];
  const parts = node.declarations ?? node.properties ?? node.elements;
  return (parts ?? [node.id ?? node.value ?? node.left ?? node.argument]).flatMap(declaredNames);
}

/** Adds the importing line to any error. */
function at({ path, source }, node, action) {
  try {
    return action();
  } catch (error) {
    const line = lineOf(source, node);
    error.message += `\n${path}:${line}: ${quote(source, line)}`;
    throw error;
  }
}

/** The places where a module uses `import()` or `import.meta`. */
export function dynamicParts({ source, tree }) {
  if (!/\bimport\s*[(./]/.test(source)) return [];
  const isDynamic = (node) => node.type === "ImportExpression" || node.meta?.name === "import";
  return [...walk(tree)].filter(isDynamic);
}
