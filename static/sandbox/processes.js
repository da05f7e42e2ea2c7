// Runs a child process in this interpreter's own memory. The parent's is put aside meanwhile, and the child
// starts from a copy that was saved before the job. Files are outside that memory, so the two share them.

const SIGSEGV = 11;

/**
 * `save` gives a function that puts the interpreter back as it is now, and `restart` is such a function.
 * `run` runs a job. This gives the exit status, or a promise of it if `run` gives a promise.
 */
export function runChild(FS, { save, restart, run }, request) {
  const { streams, currentPath } = FS;
  const resume = save();
  restart();
  FS.streams = [];
  for (const [number, fd] of JSON.parse(request).streams.entries()) FS.dupStream(streams[fd], number);

  function end(status) {
    for (const stream of FS.streams) if (stream) FS.close(stream);
    Object.assign(FS, { streams, currentPath });
    resume();
    return status;
  }
  // A child ends with `os._exit`, which throws.
  function exit(error) {
    if (error?.status !== undefined) return end(error.status & 255);
    const text = new TextEncoder().encode(`Fatal error: ${error}\n`);
    if (FS.streams[2]) FS.write(FS.streams[2], text, 0, text.length);
    return end(-SIGSEGV);
  }
  try {
    return run(request).then(exit, exit);
  } catch (error) {
    return exit(error);
  }
}
