// Reading and rewriting JavaScript source.

import { getLineInfo, parse } from "acorn";
import { analyze } from "eslint-scope";
import { LoadError } from "./unsupported.js";

export const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g;

export function parseModule(path, source) {
  try {
    return parse(source, { ecmaVersion: "latest", sourceType: "module", ranges: true });
  } catch (error) {
    if (!error.loc || /stack space/.test(error.message)) {
      throw new LoadError(`${path} is too deeply nested or too large to compile.`);
    }
    const { line } = error.loc;
    const quoted = quote(source, line);
    const cause = error.message.replace(/ \(\d+:\d+\)$/, "");
    throw new LoadError(`${path}, line ${line}: SyntaxError: ${cause}${quoted && `\n    ${quoted}`}`);
  }
}

/** Whether Node could run this as CommonJS, which allows what a module does not. */
export function isScript(path, source) {
  try {
    return path.endsWith(".js") && Boolean(parse(source, { ecmaVersion: "latest", sourceType: "commonjs" }));
  } catch {
    return false;
  }
}

/** Empty if there is none. */
export function syntaxError(path, source) {
  try {
    parseModule(path, source);
    return "";
  } catch (error) {
    return /\b(require\s*\(|module\.exports)/.test(source) && isScript(path, source) ? "" : error.message;
  }
}

export function lineOf(source, node) {
  return getLineInfo(source, node.start).line;
}

export function quote(source, line) {
  return (source.split(LINE_BREAK, line)[line - 1] ?? "").trim().slice(0, 200);
}

export function* walk(root) {
  const waiting = [root];
  while (waiting.length) {
    const node = waiting.pop();
    yield node;
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") waiting.push(child);
  }
}

/** `top` is the module's own scope, and `globals` are its references to names that it does not declare. */
export function scopesOf(tree) {
  const { scopes, globalScope } = analyze(tree, { ecmaVersion: 2025, sourceType: "module" });
  return { scopes, top: globalScope.childScopes[0], globals: globalScope.through };
}

/** An import or an export may be named by a string. */
export function nameOf(node) {
  return node.name ?? node.value;
}

/** Applies edits of `{ start, end, text }`. Every line keeps its number, so stack traces stay true. */
export function rewrite(source, edits) {
  let result = "";
  let at = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const breaks = source.slice(start, end).match(LINE_BREAK) ?? [];
    result += source.slice(at, start) + text + breaks.join("");
    at = end;
  }
  return result + source.slice(at);
}
