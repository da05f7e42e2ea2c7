// Emscripten finds that a file is missing by throwing, twice. While Playwright or DevTools is attached, each
// throw records the whole stack, and looking for files that are not there is a fifth of a small test run.

const ENOENT = 44;
const O_CREAT = 64;

/** Wraps the system calls among the interpreter's imports. `getModule` gives nothing until it has started. */
export function wrapImports(calls, getModule) {
  const { __syscall_stat64: stat, __syscall_openat: open } = calls;
  const lacks = (path, module = getModule()) => module && isMissing(module.FS, module.UTF8ToString(path));
  calls.__syscall_stat64 = (path, result) => (lacks(path) ? -ENOENT : stat(path, result));
  calls.__syscall_openat = (folder, path, flags, mode) =>
    !(flags & O_CREAT) && lacks(path) ? -ENOENT : open(folder, path, flags, mode);
}

/** False where that takes more than walking down plain folders. */
function isMissing(FS, path) {
  const [root, ...names] = path.split("/");
  let node = FS.root;
  for (const name of root ? [] : names) {
    if (/^\.*$/.test(name) || node.mounted || !node.contents || FS.mayLookup(node)) return false;
    node = node.contents[name];
    if (!node) return true;
  }
  return false;
}
