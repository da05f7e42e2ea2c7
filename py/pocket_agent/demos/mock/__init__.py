"""The scripted model that knows the demos."""
