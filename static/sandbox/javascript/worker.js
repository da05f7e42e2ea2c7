// The JavaScript runner. sitegen/bundle.mjs joins this folder and its libraries into one classic script.
// The frame starts it to take jobs. That worker runs no project code: it starts the same script
// again for each test file, as `node --test` starts a process.

import { serveFile } from "./file.js";
import { serveJobs } from "./jobs.js";

self.onmessage = ({ data, ports }) => {
  self.onmessage = null;
  if (ports.length) serveFile(ports[0]);
  else serveJobs(data.script);
};
