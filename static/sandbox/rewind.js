// Puts an interpreter back as it was: its memory, and the files, streams and references kept outside it.

const MAX_REWIND_MEMORY = 256 * 1024 * 1024;

/** Saves all that a process has to itself, and gives a function that puts it back. */
export function saveProcess(module) {
  const memory = module.HEAPU8.slice(0, module._sbrk(0));
  const { loadedLibsByName: libraries, loadedLibsByHandle } = module.LDSO;
  // A compiled library keeps its data in the memory, so each process must link its own.
  const links = [libraries, loadedLibsByHandle, libraries.__main__.exports, module.GOT];
  const restorers = [...links.map(restorer), referenceRestorer(module)];
  return () => {
    module.HEAPU8.set(memory);
    for (const restore of restorers) restore();
  };
}

/**
 * Saves the files too, while no Python is running. `restoreProcess` is from the same moment.
 * No PyProxy may be made after this, since its object would be rewound from under it.
 */
export function checkpoint({ FS, _module: module }, restoreProcess) {
  const countLibraries = () => Object.keys(module.LDSO.loadedLibsByName).length;
  const libraries = countLibraries();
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
    /** Memory never shrinks, a compiled library stays in the function table, and a file is written in place. */
    canRewind: () =>
      module.HEAPU8.length <= MAX_REWIND_MEMORY &&
      countLibraries() === libraries &&
      changed.every(([file, time]) => file.ctime === time),
    rewind() {
      restoreProcess();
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

/** Python holds JavaScript's objects by their places in a table, and a Map finds each object's place. */
function referenceRestorer(module) {
  const table = [];
  try {
    for (;;) table.push(module.__hiwire_get(table.length));
  } catch {} // The table's end.
  const places = module._hiwire_get(module.HEAPU32[module.__deduplicate_map / 4]);
  const saved = [...places];
  return () => {
    for (const [place, object] of table.entries()) module.__hiwire_set(place, object);
    places.clear();
    for (const [object, place] of saved) places.set(object, place);
  };
}

/** The files and folders in one bucket of Emscripten's table of names. */
function chain(node) {
  return node ? [node, ...chain(node.name_next)] : [];
}
