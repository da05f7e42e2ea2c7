// Puts an interpreter back as it was: its memory, and the files and streams that Emscripten keeps outside it.

const MOST_MEMORY = 256 * 1024 * 1024;

/**
 * Saves the interpreter's state, while no Python is running. No PyProxy may be made after this, since its
 * object would be rewound from under it.
 */
export function checkpoint({ FS, _module: module }) {
  const memory = module.HEAPU8.slice(0, module._sbrk(0));
  const functions = module.wasmTable.length;
  const streams = FS.streams.filter(Boolean);
  const nodes = FS.nameTable.flatMap(chain);
  const folders = nodes.filter((node) => FS.isDir(node.mode) && node.contents);
  const changed = nodes.filter((node) => FS.isFile(node.mode)).map((file) => [file, file.ctime]);
  const { currentPath, nextInode } = FS;
  const restorers = [
    ...[FS.streams, FS.nameTable, ...folders.map((folder) => folder.contents)],
    ...[...nodes, ...streams, ...streams.map((stream) => stream.shared)],
  ].map(restorer);

  return {
    /** Memory never shrinks, a compiled library cannot be unloaded, and a file is written in place. */
    canRewind: () =>
      module.HEAPU8.length <= MOST_MEMORY &&
      module.wasmTable.length === functions &&
      changed.every(([file, time]) => file.ctime === time),
    rewind() {
      module.HEAPU8.set(memory);
      for (const restore of restorers) restore();
      Object.assign(FS, { currentPath, nextInode });
    },
  };
}

function restorer(object) {
  const saved = Object.assign(Object.create(null), object);
  return () => {
    for (const key of Object.keys(object)) if (!(key in saved)) delete object[key];
    Object.assign(object, saved);
  };
}

/** The files and folders in one bucket of Emscripten's table of names. */
function chain(node) {
  return node ? [node, ...chain(node.name_next)] : [];
}
