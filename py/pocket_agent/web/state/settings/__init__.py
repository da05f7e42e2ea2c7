"""What the person has chosen: the model and its key, the limits, the tools and the policy."""
