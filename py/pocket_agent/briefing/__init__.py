"""What the engine tells the model: the system prompt, the opening, and news between steps."""
