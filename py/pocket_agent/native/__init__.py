"""What CPython needs in place of a page: Chromium, httpx and the disk."""
