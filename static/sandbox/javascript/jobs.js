// The jobs that the frame can give to a JavaScript worker.

import { readPack } from "../interpreter.js";
import { FileWorkers } from "./file_workers.js";
import { splitBodies } from "./functions.js";
import { checkNewTest } from "./new_test.js";
import { runTests } from "./suite.js";
import { syntaxError } from "./syntax.js";

const JOBS = {
  run_tests: runTests,
  check_syntax: ({ files, path, send }) =>
    send("output", { message: syntaxError(path, files.get("source")) }),
  split_bodies({ files, send }) {
    const pieces = JSON.stringify(splitBodies(files.get("source")));
    for (const [message] of pieces.matchAll(/.{1,2000}/gsu)) send("output", { message });
  },
  check_new_test: async (job) => job.send("output", { message: await checkNewTest(job) }),
};

export function serveJobs(script) {
  const workers = new FileWorkers(script);
  const send = (kind, fields, last) => postMessage({ event: JSON.stringify({ kind, ...fields }), last });
  self.onmessage = async ({ data }) => {
    send("started");
    try {
      const request = JSON.parse(data.request);
      await JOBS[request.job]({ ...request, files: readFiles(data.files, request.links), workers, send });
      send("done", {}, true);
      // After a pause, so that the answer does not have to compete for the processor.
      setTimeout(() => workers.prepare(), 20);
    } catch (error) {
      send("died", { message: error.message }, true);
    }
  };
  postMessage({ ready: true });
}

/** Every path, with its text if it can be imported, or its `real` path. Each test file's worker gets a copy. */
function readFiles(pack, links = {}) {
  const decoder = new TextDecoder();
  const isText = (path) => path === "source" || /\.(m?js|json)$/.test(path);
  return new Map([
    ...readPack(pack).map(([path, bytes]) => [path, isText(path) ? decoder.decode(bytes) : ""]),
    ...Object.entries(links).map(([path, real]) => [path, { real }]),
  ]);
}
