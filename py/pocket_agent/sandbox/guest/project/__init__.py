"""Makes the project and its packages importable, as an install would."""
