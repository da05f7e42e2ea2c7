"""The `pocket-agent` command, and the terminal's HTTP client and frame."""
