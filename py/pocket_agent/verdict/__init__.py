"""Whether a run's result can be believed."""
