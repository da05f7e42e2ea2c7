"""What the engine tells the model: the system prompt, the first message, and updates between steps."""
