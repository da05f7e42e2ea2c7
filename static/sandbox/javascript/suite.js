// One run of a project's tests: load every file, so that the total is known, and then run each.
// The clock is outside, in sandbox/suite.py, which resumes in a new worker after a timeout or a crash.

import { parseEntry, Selection, selects } from "./selection.js";

// Files beyond this many are loaded again when their turn comes, to bound memory.
const MAX_WAITING = 24;

export async function runTests(job) {
  const { files, workers, send, test_paths, set_aside, selection, patterns, abandoned, started, canaries } =
    job;
  const chosen = new Selection(files, selection, test_paths, patterns);
  const setAside = set_aside.map((text) => parseEntry(files, text));
  const resumeAt = chosen.paths.findIndex((path) => started.at(-1)?.startsWith(`${path}::`));
  const paths = chosen.paths.slice(Math.max(resumeAt, 0)).filter((path) => !abandoned.includes(path));
  const unmatched = new Set(chosen.named);

  async function relay(path, worker, last) {
    let event;
    for await (event of worker.until(last)) {
      if (event.kind !== last) send(event.kind, event);
      for (const entry of unmatched) {
        const excused = event.kind === "uncollected" && entry.path === path;
        if (excused || event.names?.some((name) => selects(entry, path, name))) unmatched.delete(entry);
      }
    }
    return event;
  }

  async function load(path) {
    send("collecting", { name: path });
    const done = started.filter((name) => name.startsWith(`${path}::`)).length;
    const worker = workers.open({
      files,
      path,
      entries: chosen.entries,
      setAside,
      done,
      canaries,
      missed: job.records_lines,
    });
    if (path !== paths.at(-1)) workers.prepare(1);
    if ((await relay(path, worker, "loaded")).ok) return worker;
    worker.close();
  }

  for (const message of chosen.notes) send("note", { message });
  for (const [name, message] of chosen.refusals) send("uncollected", { name, outcome: "error", message });

  const loaded = new Map();
  for (const path of paths) {
    const worker = await load(path);
    if (worker) loaded.set(path, loaded.size < MAX_WAITING ? worker : worker.close());
  }
  send("collected");

  for (const [path, waiting] of loaded) {
    const worker = waiting ?? (await load(path));
    if (!worker) continue;
    send("collecting", { name: path });
    worker.post("run");
    await relay(path, worker, "finished");
    worker.close();
  }
  send("collecting", { name: "" });

  // A worker that resumes has not seen every file.
  for (const { text } of started.length || abandoned.length ? [] : unmatched) {
    const message = `No test matches ${text}. Give a path, or a name as the results show it.`;
    send("uncollected", { name: text, outcome: "error", message });
  }
}
