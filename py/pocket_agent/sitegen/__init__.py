"""Builds the static site: vendored code, snapshots and the manual."""
