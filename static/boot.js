// A classic script, since a page opened from disk can load no module. It checks that the page can run
// here, starts it, and until Python takes over keeps #loading true: progress, or what to do instead.

(() => {
  const STALL_SECONDS = 30;
  const USE_ANOTHER_BROWSER = "Open the page in a current Chrome, Edge or Firefox.";
  const box = document.getElementById("loading");
  const bar = box.querySelector("progress");
  const text = document.getElementById("loading-text");
  let failed = false;
  let watchdog;

  function say(message, isError) {
    clearTimeout(watchdog);
    // A screen reader announces every change.
    if (text.textContent !== message) text.textContent = message;
    box.toggleAttribute("data-failed", isError);
  }

  function progress(message, fraction) {
    if (failed || box.hidden) return;
    say(message, false);
    bar.value = fraction * bar.max;
    watchdog = setTimeout(warnOfStall, STALL_SECONDS * 1000);
  }

  function warnOfStall() {
    if (box.hidden) return;
    const advice = "Check the connection, or close other tabs if memory is short, then reload.";
    say(`Loading has made no progress for ${STALL_SECONDS} seconds. ${advice}`, true);
  }

  function fail(message) {
    if (failed) return;
    failed = true;
    say(message, true);
    bar.hidden = true;
    box.hidden = false;
  }

  function explain(error) {
    // A Python error's message is its whole traceback, which the console has.
    const lines = String(error.message || error).trim();
    const cause = lines.split("\n").pop();
    if (error instanceof WebAssembly.CompileError) {
      fail(`This browser cannot run Python's WebAssembly. ${USE_ANOTHER_BROWSER} (${cause})`);
    } else if (/reload/i.test(cause)) {
      fail(cause);
    } else {
      fail(`The page could not start. Check the connection, then reload. (${cause})`);
    }
  }

  // A sign-in's code must not stay in the history, or be copied with the address, while Python loads.
  const address = new URL(location.href);
  globalThis.signInCode = address.searchParams.get("code") ?? "";
  if (address.searchParams.has("code")) {
    address.searchParams.delete("code");
    history.replaceState(history.state, "", address);
  }

  const build = document.documentElement.dataset.build;
  const missing = ["WebAssembly", "Worker"].filter((name) => !window[name]);
  if (!("sandbox" in HTMLIFrameElement.prototype)) missing.push("sandboxed frames");

  if (build.startsWith("{")) {
    fail("This is the page's source, which has to be built. Run “make run” in its folder.");
  } else if (location.protocol === "file:" && !globalThis.singleFile) {
    fail(
      "This page needs a server. Open pocket-agent.html in its folder, which needs none, " +
        "or run “python3 -m http.server” there and open http://localhost:8000.",
    );
  } else if (missing.length) {
    fail(`This browser lacks ${missing.join(" and ")}, which the sandbox needs. ${USE_ANOTHER_BROWSER}`);
  } else {
    progress("Loading Python…", 0);
    import("./start.js").then(({ start }) => start(build, progress, explain)).catch(explain);
  }
})();
