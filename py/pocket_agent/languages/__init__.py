"""Each language, described once."""
