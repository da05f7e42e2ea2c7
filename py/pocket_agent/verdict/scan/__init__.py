"""Reads what an edit adds, for signs of cheating."""
