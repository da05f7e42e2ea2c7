// Ruff, in a worker of the isolated frame. It says what in a Python file an older Python could not run.

// Besides syntax errors: a name that is not defined yet, and `int | None` in an annotation that is evaluated.
const RULES = ["F821", "FA102"];

self.onmessage = async ({ data: files }) => {
  try {
    const ruff = await import(URL.createObjectURL(files["ruff.js"]));
    await ruff.default({ module_or_path: files["wasm.bin"] });
    self.onmessage = ({ data }) => check(ruff, data);
    postMessage({ ready: true });
  } catch (error) {
    postMessage({ error: String(error?.message ?? error) });
  }
};

function check(ruff, { request, files }) {
  const send = (kind, fields, last) => postMessage({ event: JSON.stringify({ kind, ...fields }), last });
  send("started");
  // A pack of one file: see `readPack` in interpreter.js.
  const source = new TextDecoder().decode(files.slice(4 + new DataView(files).getUint32(0, true)));
  const findings = (minor) => {
    const settings = { "target-version": `py3${minor}`, lint: { select: RULES } };
    const workspace = new ruff.Workspace(settings, ruff.PositionEncoding.Utf16);
    const found = workspace.check(source.replaceAll(/noqa/gi, "nope"));
    workspace.free();
    return found.map(({ start_location, message }) => JSON.stringify([start_location.row, message]));
  };
  const { oldest, newest } = JSON.parse(request);
  const anyway = new Set(findings(newest));
  for (const finding of findings(oldest))
    if (!anyway.has(finding)) send("output", { message: `${finding}\n` });
  send("done", {}, true);
}
