"""All that the page knows, and every way that it can change. Nothing here needs a browser."""
