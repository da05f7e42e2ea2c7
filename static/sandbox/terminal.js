// Holds a terminal's files in the page, so that each job sends only those that have changed.

import { makePack, readPack } from "./interpreter.js";

/** A pack of the files that `listing` names. `address`, if there is one, has a pack of the new ones. */
export async function gather(frame, listing, address, startOver) {
  if (startOver) frame.files = new Map();
  const changed = address ? readPack(await (await fetch(address)).arrayBuffer()) : [];
  // Copies, so that a file that stays does not keep its whole pack in memory.
  for (const [path, bytes] of changed) frame.files.set(path, bytes.slice());
  return makePack(JSON.parse(listing).map((path) => [path, frame.files.get(path)]));
}
