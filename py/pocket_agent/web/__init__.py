"""The page: one file per panel, and the browser's fetch, storage and frame."""
