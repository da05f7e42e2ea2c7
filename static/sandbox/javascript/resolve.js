// From an import's specifier to a file of the project, or to a built-in module.

import { LoadError, PROVIDED, Unsupported, whyNotImportable } from "./unsupported.js";

const ROOT_URL = "file:///project/";
// TypeScript is looked for so that the message can name it.
const ENDINGS = [
  "",
  ".js",
  ".mjs",
  "/index.js",
  "/index.mjs",
  ".json",
  ".cjs",
  ".ts",
  ".tsx",
  ".jsx",
  "/index.ts",
];
const CONDITIONS = ["node", "import", "default"];

/** Undefined if the path leaves the root. */
export function normalise(path) {
  const parts = [];
  for (const part of path.split("/")) {
    if (part === ".." && !parts.pop()) return undefined;
    if (part && part !== "." && part !== "..") parts.push(part);
  }
  return parts.join("/");
}

/** As in Node, a module that is reached through a symbolic link is known by its real path. */
export function realPath(files, path) {
  return files.get(path)?.real ?? path;
}

export function urlOf(path) {
  return new URL(path.replace(/[%?#\\]/g, encodeURIComponent).replace(/^/, "./"), ROOT_URL);
}

/** The nearest package.json above a file. One that is not JSON has `broken` set. */
export function packageOf(files, file) {
  const folders = file.split("/");
  while (folders.pop() !== undefined) {
    const path = [...folders, "package.json"].join("/");
    if (!files.has(path)) continue;
    try {
      return { path, fields: JSON.parse(files.get(realPath(files, path))) ?? {} };
    } catch (error) {
      return { path, fields: {}, broken: error.message };
    }
  }
  return { fields: {} };
}

/** A query makes a new instance of a module, as it does in Node. */
export function resolve(files, specifier, importer) {
  if (/^(\.\.?(\/|$)|\/(?!\/)|file:)/.test(specifier)) return findFile(files, specifier, importer);
  const name = specifier.replace(/^node:/, "");
  if (PROVIDED.includes(name) && specifier !== "test") return { path: `node:${name}`, query: "" };
  const { path, fields } = packageOf(files, importer);
  const isOwn = fields.name && `${specifier}/`.startsWith(`${fields.name}/`);
  const target = isOwn
    ? mapped(exportsMap(fields.exports), `.${specifier.slice(fields.name.length)}`)
    : mapped(fields.imports, specifier);
  if (target?.startsWith("./")) return findFile(files, target, path);
  throw new Unsupported(whyNotImportable(target ?? specifier));
}

function findFile(files, specifier, importer) {
  const url = new URL(specifier, urlOf(importer));
  if (url.href.startsWith(ROOT_URL)) {
    const base = decodeURIComponent(url.pathname).slice("/project/".length);
    const candidates = [
      ...ENDINGS.map((ending) => normalise(base + ending)),
      base.replace(/\.(m?)js$/, ".$1ts"),
    ];
    const path = candidates.find((each) => files.has(each));
    if (path) return { path: realPath(files, path), query: url.search + url.hash };
  }
  throw new LoadError(`Cannot find ${specifier} among the project's files.`, "ERR_MODULE_NOT_FOUND");
}

function exportsMap(exports) {
  return Object.keys(exports ?? {})[0]?.startsWith(".") ? exports : { ".": exports };
}

/** Looks a name up in package.json's `imports` or `exports`. The most specific pattern wins. */
function mapped(map, name) {
  if (Object.hasOwn(map ?? {}, name)) return chosen(map[name]);
  for (const key of Object.keys(map ?? {}).sort((a, b) => b.indexOf("*") - a.indexOf("*"))) {
    const [start, end] = key.split("*");
    if (end === undefined || !name.startsWith(start) || !name.endsWith(end)) continue;
    return chosen(map[key])?.replaceAll("*", () => name.slice(start.length, name.length - end.length));
  }
}

function chosen(target) {
  if (typeof target === "string") return target;
  return Object.entries(target ?? {})
    .filter(([condition]) => Array.isArray(target) || CONDITIONS.includes(condition))
    .map(([, each]) => chosen(each))
    .find(Boolean);
}
