// A reporter for `node --test` that prints each test's name and verdict.

import { relative } from "node:path";

export default async function* report(events) {
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const off = data.todo !== undefined || (data.skip !== undefined && type === "test:pass");
    if (data.details.type === "suite" && data.skip === undefined) continue;
    const path = relative(".", data.file).replaceAll("\\", "/");
    const isFile = relative(".", data.name) === relative(".", data.file);
    const name = isFile ? path : `${path}::${titles.slice(0, data.nesting + 1).join(" > ")}`;
    yield `${JSON.stringify([name, off ? "skipped" : type === "test:pass" ? "passed" : "red"])}\n`;
  }
}
