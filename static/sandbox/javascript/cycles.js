// A blob's URL exists only once its text does, so modules that import one another cannot name each other.
// They are joined into one module, as a bundler would do it. An import between them becomes the
// variable itself, which keeps live bindings, hoisting and the temporal dead zone.

import { NAMESPACE, UNNAMED } from "./graph.js";
import { rewrite, scopesOf, walk } from "./syntax.js";

const quoted = JSON.stringify;

/**
 * The joined module is `head`, which is one line, and then one of `bodies` for each member.
 * `facade(member, url)` is the source of a module that exports what that member did.
 */
export function joinCycle(members, urlOf, otherEdits) {
  const cycle = new Cycle(members, urlOf);
  const bodies = members.map((member) =>
    rewrite(member.source, [...cycle.edits(member), ...otherEdits(member)]),
  );
  const exported = new Map(members.map((member) => [member, cycle.exportsOf(member)]));
  const names = new Set([...exported.values()].flat().map(([, variable]) => variable));
  return {
    head: `${cycle.head.join("")} export { ${[...names]} };`,
    bodies,
    facade: (member, url) =>
      `export { ${exported.get(member).map(([name, variable]) => `${variable} as ${quoted(name)}`)} } from "${url}";`,
  };
}

class Cycle {
  head = [];
  #members;
  #urlOf;
  #scopes;
  /** For each name, the members that have a variable or use a global by that name. */
  #users = new Map();
  #namespaces = new Map();

  constructor(members, urlOf) {
    this.#members = members;
    this.#urlOf = urlOf;
    this.#scopes = new Map(members.map((member) => [member, scopesOf(member.tree)]));
    for (const [member, { scopes, top, globals }] of this.#scopes) {
      const variables = scopes.flatMap((scope) => scope.variables);
      const own = variables.filter(({ scope, name }) => scope !== top || !member.imports.has(name));
      for (const { name } of [...own, ...globals.map((each) => each.identifier)]) {
        this.#users.set(name, (this.#users.get(name) ?? new Set()).add(member));
      }
      for (const other of member.requests.values()) {
        if (!members.includes(other)) this.head.push(`import "${urlOf(other)}";`);
      }
    }
  }

  exportsOf(member) {
    return member.exportNames().map((name) => [name, this.#variable(member.origin(name))]);
  }

  edits(member) {
    const removed = member.tree.body.filter((node) => /^(Im|Ex)port/.test(node.type) && !node.declaration);
    const isKept = ({ start }) => !removed.some((node) => node.start <= start && start < node.end);
    return [
      ...(member.source.startsWith("#!") ? [{ start: 0, end: 2, text: "//" }] : []),
      ...removed.map(({ start, end }) => ({ start, end, text: ";" })),
      ...member.tree.body.flatMap((node) => (node.declaration ? this.#unexport(member, node) : [])),
      ...this.#renames(member, isKept),
    ];
  }

  #renames(member, isKept) {
    const shorthands = new Set(
      [...walk(member.tree)].filter((node) => node.shorthand).map((node) => node.start),
    );
    const edits = new Map();
    for (const { name, defs, identifiers, references } of this.#scopes.get(member).top.variables) {
      const from = member.imports.get(name);
      const fresh = from ? this.#variable(from.module.origin(from.name)) : this.#local(member, name);
      if (fresh === name) continue;
      const [{ type, node }] = defs;
      // A class keeps its name as an expression, and the references inside it are to that.
      const uses = [
        ...(type === "ClassName" ? [] : identifiers),
        ...references.map((each) => each.identifier),
      ];
      for (const { start, end } of uses.filter(isKept)) {
        edits.set(start, { start, end, text: shorthands.has(start) ? `${name}: ${fresh}` : fresh });
      }
      if (type === "FunctionName") this.#keepName(fresh, name);
      if (type === "ClassName") {
        edits.set(node.start, { start: node.start, end: node.start, text: `let ${fresh} = ` });
        edits.set(node.end - 1, { start: node.end - 1, end: node.end, text: "};" });
      }
    }
    return edits.values();
  }

  #unexport(member, { type, start, end, declaration }) {
    const opening = (text, end = declaration.start) => ({ start, end, text });
    if (type !== "ExportDefaultDeclaration" || member.exports.get("default").local !== UNNAMED)
      return [opening(";")];
    const variable = this.#local(member, UNNAMED);
    const skip = (pattern) => start + member.source.slice(start, end).match(pattern)[0].length;
    if (declaration.type === "FunctionDeclaration") {
      this.#keepName(variable, "default");
      const kind = `${declaration.async ? "async " : ""}function${declaration.generator ? "*" : ""}`;
      return [opening(`;${kind} ${variable}`, skip(/^(?:\/\*.*?\*\/|\/\/[^\n]*|[^(])*/s))];
    }
    // The declaration's own start would lie inside any parentheses around it.
    const keywords = skip(/^export(?:\/\*.*?\*\/|\/\/[^\n]*|\s)*default/s);
    return [opening(`;const ${variable} =`, keywords), { start: end, end, text: ";" }];
  }

  /** What the joined module calls an export's origin. */
  #variable({ module, name, local }) {
    if (this.#members.includes(module)) {
      return name === NAMESPACE ? this.#namespace(module) : this.#local(module, local);
    }
    const variable = `import$$${this.head.length}`;
    const clause = name === NAMESPACE ? `* as ${variable}` : `{ ${quoted(name)} as ${variable} }`;
    this.head.push(`import ${clause} from "${this.#urlOf(module)}";`);
    return variable;
  }

  #local(member, name) {
    const suffix = `$$${this.#members.indexOf(member)}`;
    if (name === UNNAMED) return `default${suffix}`;
    return this.#users.get(name).size > 1 ? name + suffix : name;
  }

  #namespace(member) {
    if (!this.#namespaces.has(member)) {
      const variable = `namespace$$$${this.#members.indexOf(member)}`;
      this.#namespaces.set(member, variable);
      const getters = this.exportsOf(member).map(
        ([name, value]) => `get ${quoted(name)}() { return ${value}; },`,
      );
      this.head.push(
        `const ${variable} = globalThis.Object.freeze({ __proto__: null, ${getters.join("")} });`,
      );
    }
    return this.#namespaces.get(member);
  }

  #keepName(variable, name) {
    this.head.push(`globalThis.Object.defineProperty(${variable}, "name", { value: ${quoted(name)} });`);
  }
}
