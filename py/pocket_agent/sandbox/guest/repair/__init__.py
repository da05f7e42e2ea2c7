"""Finds the lines that failing tests point to, and tries small changes there. See docs/solver.md."""
