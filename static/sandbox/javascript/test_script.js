// Reads the `node --test` commands out of package.json's test script. No shell runs it.

import { packageOf } from "./resolve.js";

const TOKEN = /(?<redirection>\d?[<>]+&?\s*[^\s&|;]+)|(?<operator>[&|;]+)|("[^"]*"|'[^']*'|[^\s&|;<>])+/g;
const RUNS_A_SCRIPT = /^(?:npm|pnpm|yarn) (?:run |run-script )?(\S+)(?: -- .*)?$/;
const TAKES_A_VALUE =
  /^(-r|--(import|require|loader|env-file|test-(reporter.*|concurrency|timeout|\w+-pattern|coverage-\w+)))$/;

/** `targets` are the paths and globs that `node --test` is given. `notes` say what was not followed. */
export function readTestScript(files) {
  const scripts = new Map(Object.entries(packageOf(files, "").fields.scripts ?? {}));
  if (!scripts.get("test")) return { targets: ["."], notes: [] };
  const read = commandsOf(scripts, "test").map(readCommand);
  const targets = read.flatMap((each) => each.targets);
  if (!targets.length) {
    const note =
      "package.json's test script was not run, as no node --test command was found in it: " +
      `${scripts.get("test")}. Test files were found by their names.`;
    return { targets: ["."], notes: [note] };
  }
  const dropped = [...new Set(read.flatMap((each) => each.dropped))].join(", ");
  return { targets, notes: dropped ? [`Left out of package.json's test script: ${dropped}.`] : [] };
}

/** The commands of `npm run name -- args`, each as its words, with those of the scripts that it runs. */
function commandsOf(scripts, name, args = [], seen = new Set()) {
  const own = (key) => split(String(scripts.get(key) ?? ""));
  const main = own(name);
  main.at(-1)?.push(...args);
  return [...own(`pre${name}`), ...main, ...own(`post${name}`)].flatMap((words) => {
    const call = words.filter((word) => !isAssignment(word) && !/^(-s|--silent|--if-present)$/.test(word));
    const called = call.join(" ").match(RUNS_A_SCRIPT)?.[1];
    if (!scripts.has(called) || seen.has(called)) return [words];
    const passed = words.includes("--") ? words.slice(words.indexOf("--") + 1) : [];
    const assignments = words.filter(isAssignment).map((word) => [word]);
    return [...assignments, ...commandsOf(scripts, called, passed, new Set([...seen, called]))];
  });
}

function split(script) {
  const commands = [[]];
  for (const { 0: token, groups } of script.matchAll(TOKEN)) {
    if (groups.operator) commands.push([]);
    else if (!groups.redirection) commands.at(-1).push(token.replace(/["']/g, ""));
  }
  return commands.filter((words) => words.length);
}

/** `dropped` is what would have changed the run. */
function readCommand(words) {
  const start = words.indexOf("node");
  if (start < 0 || !words.includes("--test", start)) return { targets: [], dropped: [words.join(" ")] };
  const targets = [];
  const dropped = words.slice(0, start).filter(isAssignment);
  for (let at = start + 1; at < words.length; at++) {
    const word = TAKES_A_VALUE.test(words[at]) ? `${words[at]} ${words[++at]}` : words[at];
    if (!word.startsWith("-")) targets.push(word);
    else if (!/^--test$|reporter|coverage|concurrency|warnings/.test(word)) dropped.push(word);
  }
  return { targets: targets.length ? targets : ["."], dropped };
}

function isAssignment(word) {
  return /^\w+=/.test(word);
}
