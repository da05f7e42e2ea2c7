"""Where projects come from, and how changes leave."""
