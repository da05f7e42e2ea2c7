"""The browser, as the page uses it: elements and events, fetch, storage, the sandbox's frame."""
