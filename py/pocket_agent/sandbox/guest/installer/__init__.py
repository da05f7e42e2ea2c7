"""Runs in the worker that has the network. It is a download of its own, which only an install needs."""
