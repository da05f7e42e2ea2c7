"""`make bench`: the product and its baselines, side by side. docs/performance.md has the method."""
