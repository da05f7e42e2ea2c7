"""Runs pytest, and reports what it finds."""
