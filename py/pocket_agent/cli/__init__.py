"""The `pocket-agent` commands and their terminal output."""
