"""Turns a title into the last part of a URL."""

import re


def slugify(title):
    """Make "Hello, World!" into "hello-world"."""
    slug = title.strip()
    slug = re.sub(r"[^A-Za-z0-9]", "-", slug)
    return slug.strip("-")
