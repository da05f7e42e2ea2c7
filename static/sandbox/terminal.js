// Holds a terminal's files in the page, so that each job sends only those that have changed.

import { readPack } from "./interpreter.js";

/** A pack of the files that `listing` names. `address`, if there is one, has a pack of the new ones. */
export async function gather(frame, listing, address, startOver) {
  if (startOver) frame.files = new Map();
  const changed = address ? readPack(await (await fetch(address)).arrayBuffer()) : [];
  // Copies, so that a file that stays does not keep its whole pack in memory.
  for (const [path, bytes] of changed) frame.files.set(path, bytes.slice());
  return makePack(JSON.parse(listing).map((path) => [path, frame.files.get(path)]));
}

function makePack(files) {
  const index = new TextEncoder().encode(JSON.stringify(files.map(([path, bytes]) => [path, bytes.length])));
  const parts = [
    new Uint8Array(Uint32Array.of(index.length).buffer),
    index,
    ...files.map(([, bytes]) => bytes),
  ];
  const pack = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    pack.set(part, offset);
    offset += part.length;
  }
  return pack.buffer;
}
