"""The model that needs no key: a search for small fixes, and no language model."""
