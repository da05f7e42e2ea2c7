"""A project's dependencies: what it declares, and how they are installed."""
