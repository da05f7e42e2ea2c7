// A module's functions and statements, as the verdict needs them. guest/parsing.py does the same for Python.

import { LINE_BREAK, nameOf, parseModule, scopesOf, walk } from "./syntax.js";

/** The source in pieces. Each outermost function's body has its name and parameters. */
export function splitBodies(source) {
  const [tree, pieces] = [parseModule("", source), []];
  const variables = new Map(scopesOf(tree).scopes.map((scope) => [scope.block, scope.variables]));
  let at = 0;
  function visit(node, names) {
    const own = node.id ?? node.key;
    const path = own ? [...names, nameOf(own)] : names;
    if (!/Function/.test(node.type)) {
      for (const child of Object.values(node).flat()) if (typeof child?.type === "string") visit(child, path);
      return;
    }
    const brace = Number(node.body.type === "BlockStatement");
    const [start, end] = [node.body.start + brace, node.body.end - brace];
    if (start < at || !path.length) return;
    const parameters = variables.get(node).filter(({ defs }) => defs[0]?.type === "Parameter");
    const body = [source.slice(start, end), path.join("."), parameters.map(nameOf)];
    pieces.push([source.slice(at, start)], body);
    at = end;
  }
  visit(tree, []);
  return [...pieces, [source.slice(at)]];
}

/** Records which statements of the modules are run, by code that is put in front of each. */
export class MissedLines {
  #modules = [];

  /** `share(value)` gives an expression for the value. */
  edits({ path, source, tree }, share) {
    const starts = [0, ...[...source.matchAll(LINE_BREAK)].map(({ index }) => index + 1)];
    const [lines, ran, edits] = [[], [], []];
    const shared = share(ran);
    const mark = ({ start }) =>
      `${shared}[${lines.push(starts.findLastIndex((at) => at <= start) + 1) - 1}]=1`;
    const wrap = ({ start, end }, before, after) =>
      edits.push({ start, end: start, text: before }, { start: end, end, text: after });
    for (const node of walk(tree)) {
      if (node.expression === true) wrap(node.body, `(${mark(node.body)},`, ")");
      for (const inner of [node.consequent, node.alternate, node.body].flat()) {
        const isStatement = /^(?!Block).*Statement$|^VariableDeclaration$/.test(inner?.type);
        if (!isStatement || inner.directive || /Program|Labeled/.test(node.type)) continue;
        if (/Block|SwitchCase/.test(node.type)) wrap(inner, `${mark(inner)};`, "");
        else wrap(inner, `{${mark(inner)};`, "}");
      }
    }
    this.#modules.push({ path, lines, ran });
    return edits;
  }

  report(send) {
    for (const { path, lines, ran } of this.#modules) {
      send("missed", { name: path, lines: lines.filter((_, index) => !ran[index]) });
    }
  }
}
