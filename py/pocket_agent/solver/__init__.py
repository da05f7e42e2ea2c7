"""The model that needs no key, and its two tools: a search for small fixes. It uses only public names."""
