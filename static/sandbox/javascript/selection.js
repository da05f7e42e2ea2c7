// Which files and tests were asked for: by `path`, `folder`, `path::name`, or a name alone.

import { discover, isInside, scripts } from "./discovery.js";
import { Graph } from "./graph.js";
import { normalise } from "./resolve.js";
import { Unsupported } from "./unsupported.js";

export class Selection {
  notes = [];
  /** Files that are not run but must not be passed over, each with why. */
  refusals = [];

  constructor(files, chosen, testPaths, patterns) {
    const parse = (texts) => [...new Set(texts)].map((text) => parseEntry(files, text));
    const { paths, others, notes } = discover(files, patterns);
    const filesOf = ({ path, exists }) => {
      if (!exists) return [];
      if (files.has(path)) return scripts(files, patterns).filter((each) => each === path);
      const inside = (list) => list.filter((each) => isInside(path, each));
      return inside(paths).length ? inside(paths) : inside(others);
    };
    const defaults = testPaths.length ? parse(testPaths).flatMap(filesOf) : paths;

    this.entries = parse(chosen.length ? chosen : testPaths);
    /** The entries that are a mistake unless they match a test. */
    this.named = this.entries.filter((entry) => entry.test);
    const wanted = this.entries.flatMap((entry) => (entry.exists ? filesOf(entry) : defaults));
    this.paths = [...new Set(this.entries.length ? wanted : defaults)].sort();

    for (const entry of this.entries) {
      if (!entry.test && !filesOf(entry).length) this.notes.push(`${entry.text} holds no test files.`);
    }
    this.notes.push(...notes);
    if (!this.entries.length) for (const path of others) this.#passOver(files, path);
  }

  #passOver(files, path) {
    try {
      new Graph(files).checkTestFile(path);
    } catch (error) {
      if (error instanceof Unsupported) return this.refusals.push([path, error.message]);
    }
    this.notes.push(`${path} did not run, as node --test does not look for that name. Select it by path.`);
  }
}

export function parseEntry(files, text) {
  const [first, ...rest] = text.split("::");
  const path = normalise(first.replaceAll("\\", "/"));
  const exists = path !== undefined && [...files.keys()].some((each) => isInside(path, each));
  return exists ? { text, path, test: rest.join("::"), exists } : { text, path: "", test: text, exists };
}

/** Subtests are not known beforehand, so the name of one selects the test that holds it. */
export function selects(entry, path, name) {
  const holdsIt = isInside(entry.path, path) && `${entry.test} > `.startsWith(titleOf(path, name));
  return holdsIt || covers(entry, path, name);
}

/** Whether the entry names this test, or something that the test is in. */
export function covers({ path: folder, test, exists }, path, name) {
  const [title, wanted] = [titleOf(path, name), `${test} > `];
  return (
    isInside(folder, path) &&
    (!test || title.startsWith(wanted) || (!exists && title.includes(` > ${wanted}`)))
  );
}

function titleOf(path, name) {
  return `${name.slice(path.length + 2)} > `;
}
