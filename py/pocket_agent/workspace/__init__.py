"""A project in memory: its files, their text, edits to them, and its test results."""
