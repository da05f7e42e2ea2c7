"""A project in memory: its files, their text, and edits to them."""
