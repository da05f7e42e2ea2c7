"""Runs untrusted project code inside an isolated browser frame."""
