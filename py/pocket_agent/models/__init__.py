"""Models: scripted, the mock, and one adapter per wire protocol."""
